name: OpenNebula
match: [ONEMachine.infrastructure.cluster.x-k8s.io]
source: OpenNebula/cluster-api-provider-opennebula b0d7bc1
run: false
limits: It writes no error to the machine, so every failed launch ends as a Timeout.
