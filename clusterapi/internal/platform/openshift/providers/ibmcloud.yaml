name: IBM Cloud VPC
match: [IBMCloudMachineProviderSpec]
source: openshift/machine-api-provider-ibmcloud 2615d13b
run: false
limits: A refusal for quota or capacity ends as a Timeout.
