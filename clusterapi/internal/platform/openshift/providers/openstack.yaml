name: OpenStack
match: [OpenstackProviderSpec]
cloud: OpenStack
source: openshift/machine-api-provider-openstack 6b30092b
run: false
limits: The provider only logs a refused launch, so that ends as a Timeout, as does a server in ERROR.
