name: Cox Edge
match: [CoxMachine.infrastructure.cluster.x-k8s.io]
source: coxedge/cluster-api-provider-coxedge ff7bb5c
run: false
limits: A refused launch shows in the status, but scaletx knows none of this cloud's texts for it.
rules:
  # The task that was to create the workload has failed, and the provider starts no other.
  - class: Error
    any: [provisioning of workload failed]
