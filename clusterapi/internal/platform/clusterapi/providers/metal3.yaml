name: Metal3
match: [Metal3Machine.infrastructure.cluster.x-k8s.io]
source: metal3-io/cluster-api-provider-metal3 2f6d76b8
run: false
limits: A wait for a free host ends as a Timeout.
rules:
  - class: Waiting
    unmistakable: true
    any: [AssociateBareMetalHostFailed, AssociateBMHFailed, no available host]
