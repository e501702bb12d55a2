name: Vultr
match: [VultrMachine.infrastructure.cluster.x-k8s.io]
source: vultr/cluster-api-provider-vultr v0.4.0
run: false
limits: scaletx knows no text for a plan that is sold out.
events:
  errors: [InstanceCreatingError]
  successes: [InstanceCreated]
rules:
  - class: Quota
    any:
      - reached the maximum monthly fee limit
      - reached the maximum number of active
