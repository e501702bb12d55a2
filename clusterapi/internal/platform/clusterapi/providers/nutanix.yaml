name: Nutanix
match: [NutanixMachine.infrastructure.cluster.x-k8s.io]
source: nutanix-cloud-native/cluster-api-provider-nutanix 946f0db3
run: false
limits: A failed task, such as a power-on that finds no host, is retried and leaves nothing in the status. Nor does a lost VM.
rules:
  - class: Capacity
    any: [no available GPUs found]
