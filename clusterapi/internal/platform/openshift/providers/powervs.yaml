name: IBM Power Virtual Server
match: [PowerVSMachineProviderConfig]
source: openshift/machine-api-provider-powervs bc7c3eec
run: false
limits: A refusal for quota or capacity ends as a Timeout.
