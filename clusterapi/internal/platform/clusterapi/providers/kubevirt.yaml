name: KubeVirt
match: [KubevirtMachine.infrastructure.cluster.x-k8s.io]
source: kubernetes-sigs/cluster-api-provider-kubevirt 0eadfed
run: false
limits: A VM whose pod finds no node, or is refused by a ResourceQuota, ends as a Timeout.
rules:
  - class: Waiting
    any:
      - Unschedulable # The cluster that hosts the VMs may be about to grow.
      # This comes in the failure fields, but the provider drains the Node and the VM starts again on another host.
      - marked for eviction due to infra node drain
  # A ResourceQuota limits the number of VirtualMachines.
  - class: Quota
    all: [Failed vm creation]
    any: ["exceeded quota:"]
