name: metal-stack
match: [MetalStackMachine.infrastructure.cluster.x-k8s.io]
source: metal-stack/cluster-api-provider-metal-stack 9f72ff9
run: false
limits: A lack of machines and a machine in a crash loop both end as a Timeout.
rules:
  - class: Waiting
    any: [no machine available]
  - class: Quota
    any: [project quota for machines reached]
  - class: Vanished
    any: [machine has been deleted externally]
