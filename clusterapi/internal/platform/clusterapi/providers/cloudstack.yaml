name: CloudStack
match: [CloudStackMachine.infrastructure.cluster.x-k8s.io]
source: kubernetes-sigs/cluster-api-provider-cloudstack 4ad583a
run: false
limits: If a VM finds no host, stops or is lost, the provider deletes the Machine itself, and scaletx sees no cause.
events:
  errors: [Creating]
  successes: [Created]
rules:
  - class: Quota
    any:
      # The provider checks the limits of the account, the domain and the project before it asks for a VM.
      - can't fulfil the requirement
      - has reached it's maximum value
      - Maximum amount of resources of Type # CloudStack's own refusal
