name: Bare metal
match: [BareMetalMachineProviderSpec]
source: openshift/cluster-api-provider-baremetal f2b0db19
run: false
limits: A wait for a free host ends as a Timeout.
