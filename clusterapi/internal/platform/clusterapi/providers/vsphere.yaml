name: vSphere
match: [VSphereMachine.infrastructure.cluster.x-k8s.io]
cloud: vSphere
source: kubernetes-sigs/cluster-api-provider-vsphere 111a1ba9b
run: false
limits: A VM that vCenter no longer finds ends as a Timeout, since it may come back with its storage. So does an error that is not in English.
