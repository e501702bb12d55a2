- name: a launch is refused at the limit of the account
  source: internal/controller/vultrmachine_controller.go at v0.4.0
  want: Quota
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: VultrMachine
      status:
        ready: false
    - kind: Event
      type: Warning
      reason: InstanceCreatingError
      message: 'Failed to create instance for VultrMachine default/worker-1: Failed to create new instance: {"error":"Server add failed: You have reached the maximum monthly fee limit for this account. To deploy additional services, please request a limit increase.","status":400}'

- name: a later try has worked
  source: internal/controller/vultrmachine_controller.go at v0.4.0
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: VultrMachine
      status:
        ready: false
    - kind: Event
      type: Warning
      reason: InstanceCreatingError
      message: 'Failed to create instance for VultrMachine default/worker-1: Failed to create new instance: {"error":"Server add failed: You have reached the maximum monthly fee limit for this account. To deploy additional services, please request a limit increase.","status":400}'
    - kind: Event
      type: Normal
      reason: InstanceCreated
      message: "Created new instance instance - worker-1, payload: {}"

- name: the instance is suspended
  source: internal/controller/vultrmachine_controller.go at v0.4.0
  want: Error
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: VultrMachine
      spec:
        providerID: "vultr://cb676a46"
      status:
        failureReason: UpdateError
        failureMessage: 'Instance status "suspended" is unexpected'
