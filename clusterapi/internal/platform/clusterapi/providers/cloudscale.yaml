name: cloudscale.ch
match: [CloudscaleMachine.infrastructure.cluster.x-k8s.io]
source: cloudscale-ch/cluster-api-provider-cloudscale 48024c88
run: false
limits: A refused launch shows in the status, but scaletx knows none of this cloud's texts for it.
rules:
  - class: Vanished
    any: [ServerDeletedExternally]
