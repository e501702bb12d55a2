name: Linode
match: [LinodeMachine.infrastructure.cluster.x-k8s.io]
source: linode/cluster-api-provider-linode 9d6f3961
run: false
limits: A lost instance leaves nothing in the status.
rules:
  # Any HTTP 400 can set the failure fields. The provider never clears them, but it tries again.
  - class: Waiting
    any: [Linode busy]
  - class: Waiting
    all: [UpdateError]
    any: ["[400]"]
  - class: Quota
    any:
      - limit for the number of active services
      - Account Limit reached
  - class: Capacity
    any: [plan you chose is not currently available]
