name: Oxide
match: [OxideMachine.infrastructure.cluster.x-k8s.io]
source: oxidecomputer/cluster-api-provider-oxide fe3be55c
run: false
limits: A refused launch and a lost instance leave nothing in the status.
