name: IBM Cloud VPC
match: [IBMVPCMachine.infrastructure.cluster.x-k8s.io]
source: kubernetes-sigs/cluster-api-provider-ibmcloud 290ac1e5
run: false
limits: An instance that fails for lack of capacity is an Error, because the provider drops the cause.
events:
  errors: [FailedCreateInstance]
  successes: [SuccessfulCreateInstance]
rules:
  - class: Quota
    any: [will put the user over quota]
