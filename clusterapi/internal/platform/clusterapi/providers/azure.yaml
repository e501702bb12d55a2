name: Azure
match: [AzureMachine.infrastructure.cluster.x-k8s.io]
cloud: Azure
source: kubernetes-sigs/cluster-api-provider-azure 69ec3a40a
run: false
rules:
  - class: Vanished
    all: [VM with provider id, has been deleted]
