- name: no machine is free
  source: internal/controller/metalstackmachine_controller.go at 9f72ff9
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
      kind: MetalStackMachine
      status:
        conditions:
          - type: MachineCreated
            status: "False"
            reason: InternalError
            message: 'failed to allocate machine: [POST /v1/machine/allocate][422] allocateMachine default {"message":"no machine available","statuscode":422}'

- name: a launch is refused for quota
  source: internal/controller/metalstackmachine_controller.go at 9f72ff9
  want: Quota
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
      kind: MetalStackMachine
      status:
        conditions:
          - type: MachineCreated
            status: "False"
            reason: InternalError
            message: 'failed to allocate machine: [POST /v1/machine/allocate][422] allocateMachine default {"message":"project quota for machines reached max:10","statuscode":422}'

- name: the machine was freed
  source: internal/controller/metalstackmachine_controller.go at 9f72ff9
  want: Vanished
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
      kind: MetalStackMachine
      spec:
        providerID: "metal://partition/1111"
      status:
        failureReason: UpdateError
        failureMessage: machine has been deleted externally
