name: vCluster
match: [VNodeMachine.infrastructure.cluster.x-k8s.io]
source: loft-sh/cluster-api-provider-vcluster v0.3.0-alpha.2
run: false
limits: A pod that is refused or finds no node leaves no cause in the status, so it ends as a Timeout.
