name: Scaleway
match: [ScalewayMachine.infrastructure.cluster.x-k8s.io]
source: scaleway/cluster-api-provider-scaleway 453691a
run: false
rules:
  - class: Quota
    any: ["scaleway-sdk-go: quota exceeded"]
  - class: Capacity
    any: [is out of stock]
  - class: Vanished
    any: [but no existing server was found]
