name: Harvester
match: [HarvesterMachine.infrastructure.cluster.x-k8s.io]
source: rancher-sandbox/cluster-api-provider-harvester e9cb1f8
run: false
limits: A VM that cannot be created or scheduled ends as a Timeout.
rules:
  # "All configured IP pools exhausted" is not enough: the provider also says that when it cannot read a pool.
  - class: Capacity
    all: [failed to allocate from pool, failed to allocate new IP]
