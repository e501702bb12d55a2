- name: a launch is refused at the limit of the account
  source: internal/controller/linodemachine_controller.go at 9d6f3961
  want: Quota
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1alpha2
      kind: LinodeMachine
      status:
        conditions:
          - type: PreflightCreated
            status: "False"
            reason: CreateError
            message: "[400] You've reached a limit for the number of active services on your account. Please contact Support to request an increase and provide the total number of services you may need."

- name: the plan is sold out
  source: internal/controller/linodemachine_controller.go at 9d6f3961
  want: Capacity
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1alpha2
      kind: LinodeMachine
      status:
        conditions:
          - type: PreflightCreated
            status: "False"
            reason: CreateError
            message: "[403] The Linode plan you chose is not currently available in the selected region. Please select another region or plan type, or contact Support for assistance."

- name: a boot is tried again while the instance is busy
  source: internal/controller/linodemachine_controller.go at 9d6f3961
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1alpha2
      kind: LinodeMachine
      spec:
        providerID: "linode://123"
      status:
        failureReason: CreateError
        failureMessage: "[400] Linode busy."
        conditions:
          - type: PreflightBootTriggered
            status: "False"
            reason: CreateError
            message: "[400] Linode busy."
          - type: Ready
            status: "False"
            reason: CreateError
            message: "[400] Linode busy."

- name: a firewall update on a running instance was once refused
  source: internal/controller/linodemachine_controller.go at 9d6f3961
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1alpha2
      kind: LinodeMachine
      spec:
        providerID: "linode://123"
      status:
        ready: true
        instanceState: running
        failureReason: UpdateError
        failureMessage: "[400] Bad Request"
