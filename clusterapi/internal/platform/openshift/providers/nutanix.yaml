name: Nutanix
match: [NutanixMachineProviderConfig]
source: openshift/machine-api-provider-nutanix 246b53bf
run: false
limits: A refusal for quota or capacity ends as a Timeout.
