name: Outscale
match: [OscMachine.infrastructure.cluster.x-k8s.io]
source: outscale/cluster-api-provider-outscale 503aa57
run: false
limits: A lost VM gets no class.
rules:
  # Only the steps of a launch count. The same codes can refuse a tag on a VM that is running.
  - class: Quota
    all: [TooManyResources]
    any: [cannot create vm, allocate IP]
  - class: Capacity
    all: [InsufficientCapacity]
    any: [cannot create vm, start vm]
