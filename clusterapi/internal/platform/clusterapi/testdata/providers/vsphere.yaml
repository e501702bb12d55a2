# Only the older condition has the task's message.
- name: a datastore is full
  source: pkg/services/govmomi/{util,service}.go and pkg/services/vimmachine.go at 111a1ba9b
  want: Capacity
  objects:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Machine
      spec: {infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: VSphereMachine}}
      status:
        conditions: [{type: InfrastructureReady, status: "False", reason: NotReady, message: "0 of 2 completed"}]
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: VSphereMachine
      status:
        conditions: [{type: VirtualMachineProvisioned, status: "False", reason: TaskFailed}]
        deprecated:
          v1beta1:
            conditions:
              - type: VMProvisioned
                status: "False"
                severity: Info
                reason: TaskFailure
                message: Insufficient disk space on datastore 'ds1'.

- name: a task fails for another cause
  source: pkg/services/govmomi/{util,service}.go and pkg/services/vimmachine.go at 111a1ba9b
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: VSphereMachine
      status:
        conditions: [{type: VirtualMachineProvisioned, status: "False", reason: TaskFailed}]
        deprecated:
          v1beta1:
            conditions:
              - type: VMProvisioned
                status: "False"
                severity: Info
                reason: TaskFailure
                message: The operation is not allowed in the current state.

- name: a VM is being cloned
  source: pkg/services/govmomi/{util,service}.go and pkg/services/vimmachine.go at 111a1ba9b
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: VSphereMachine
      status:
        conditions: [{type: VirtualMachineProvisioned, status: "False", reason: WaitingForClone}]
        deprecated: {v1beta1: {conditions: [{type: VMProvisioned, status: "False", severity: Info, reason: Cloning}]}}

# The VM may come back, as when its storage was disconnected for a while.
- name: vCenter does not find a VM
  source: pkg/services/govmomi/{util,service}.go and pkg/services/vimmachine.go at 111a1ba9b
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: VSphereMachine
      status:
        conditions:
          - {type: VirtualMachineProvisioned, status: "False", reason: NotFoundByBIOSUUID, message: vm with bios uuid 1f0c not found}
        deprecated:
          v1beta1:
            conditions:
              - type: VMProvisioned
                status: "False"
                severity: Warning
                reason: NotFoundByBIOSUUID
                message: vm with bios uuid 1f0c not found
