name: Virtink
match: [VirtinkMachine.infrastructure.cluster.x-k8s.io]
source: smartxworks/cluster-api-provider-virtink v0.7.0
run: false
limits: A VM that is refused or finds no node leaves nothing in the status, so it ends as a Timeout.
