- name: the pod of the VM finds no node
  source: controllers/kubevirtmachine_controller.go and pkg/kubevirt/machine.go at 0eadfed
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
      kind: KubevirtMachine
      status:
        conditions:
          - type: VMProvisioned
            status: "False"
            reason: Unschedulable
            message: "0/3 nodes are available: 3 Insufficient memory."

- name: the host of the VM is being drained
  source: controllers/kubevirtmachine_controller.go and pkg/kubevirt/machine.go at 0eadfed
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
      kind: KubevirtMachine
      spec:
        providerID: "kubevirt://worker-1"
      status:
        ready: true
        failureReason: UpdateError
        failureMessage: "The Machine's VM pod is marked for eviction due to infra node drain."

- name: a ResourceQuota refuses the VM
  source: controllers/kubevirtmachine_controller.go and pkg/kubevirt/machine.go at 0eadfed
  want: Quota
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
      kind: KubevirtMachine
      status:
        conditions:
          - type: VMProvisioned
            status: "False"
            reason: VMCreateFailed
            message: 'Failed vm creation: virtualmachines.kubevirt.io "worker-1" is forbidden: exceeded quota: vms, requested: count/virtualmachines.kubevirt.io=1, used: count/virtualmachines.kubevirt.io=5, limited: count/virtualmachines.kubevirt.io=5'

- name: the VM has stopped for good
  source: controllers/kubevirtmachine_controller.go and pkg/kubevirt/machine.go at 0eadfed
  want: Error
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
      kind: KubevirtMachine
      spec:
        providerID: "kubevirt://worker-1"
      status:
        failureReason: UpdateError
        failureMessage: VMI has reached a permanent finalized state
