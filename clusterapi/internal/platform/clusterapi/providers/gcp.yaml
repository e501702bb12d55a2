name: GCP
match: [GCPMachine.infrastructure.cluster.x-k8s.io]
cloud: GCP
source: kubernetes-sigs/cluster-api-provider-gcp 5e0bb3b2
run: false
limits: The provider creates a deleted instance again, and reports nothing.
# Normal Events have this reason too. A try that works sets the provider ID.
events:
  errors: [GCPMachineReconcile]
