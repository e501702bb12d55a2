- name: a launch is refused for quota
  source: controllers/oscmachine_controller.go and oscmachine_vm.go at 503aa57
  want: Quota
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: OscMachine
      status:
        conditions:
          - type: VmReady
            status: "False"
            severity: Warning
            reason: VmNotReady
            message: "cannot create vm: [10029] TooManyResources (QuotaExceded)"

- name: a launch is refused for capacity
  source: controllers/oscmachine_controller.go and oscmachine_vm.go at 503aa57
  want: Capacity
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: OscMachine
      status:
        conditions:
          - type: VmReady
            status: "False"
            severity: Warning
            reason: VmNotReady
            message: "cannot create vm: [10001] InsufficientCapacity"

- name: a running VM has too many tags
  source: controllers/oscmachine_controller.go and oscmachine_vm.go at 503aa57
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: OscMachine
      spec:
        providerID: "aws:///eu-west-2a/i-1234"
      status:
        conditions:
          - type: VmReady
            status: "False"
            severity: Warning
            reason: VmNotReady
            message: "cannot add ccm tag: [10021] TooManyResources (QuotaExceded)"
        ready: true
