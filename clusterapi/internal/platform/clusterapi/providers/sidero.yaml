name: Sidero
match: [MetalMachine.infrastructure.cluster.x-k8s.io]
source: siderolabs/sidero v0.6.13
run: false
limits: A lack of servers leaves nothing in the status. A failed installation of Talos is not marked as final, so it too ends as a Timeout.
