name: vSphere
match: [VSphereMachineProviderSpec]
cloud: vSphere
source: openshift/machine-api-operator 951196122
run: false
limits: An error that is not in English ends as a Timeout.
