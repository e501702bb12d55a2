name: IBM PowerVS
match: [IBMPowerVSMachine.infrastructure.cluster.x-k8s.io]
source: kubernetes-sigs/cluster-api-provider-ibmcloud 290ac1e5
run: false
limits: A refused launch shows in the status, but scaletx knows none of this cloud's texts for it.
rules:
  # The instance is in the state ERROR, and the provider makes no other. Up to v0.14 it also sets the failure fields.
  - class: Error
    any: [InstanceErrored]
