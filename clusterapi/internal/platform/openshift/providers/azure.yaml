name: Azure
match: [AzureMachineProviderSpec]
cloud: Azure
source: openshift/machine-api-provider-azure 4ff6c6b8
run: false
limits: If Azure accepts a VM and then fails to allocate it, the cause is lost and the class is Error.
