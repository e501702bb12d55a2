name: OpenStack
match: [OpenStackMachine.infrastructure.cluster.x-k8s.io]
cloud: OpenStack
source: kubernetes-sigs/cluster-api-provider-openstack v0.14.7
alsoRead: OpenStackServer
rules:
  - {class: Error, on: OpenStackServer, any: [InstanceCreateFailed]}
