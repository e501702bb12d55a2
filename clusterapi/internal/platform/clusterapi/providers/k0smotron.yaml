name: k0smotron
match: [RemoteMachine.infrastructure.cluster.x-k8s.io]
source: k0sproject/k0smotron 3897bbe6
run: false
limits: An empty pool and a host that cannot be provisioned are both retried, and end as a Timeout.
rules:
  # The provider puts every error in the failure fields, tries again, and clears them when a try works.
  - class: Waiting
    any: [ProvisionFailed]
