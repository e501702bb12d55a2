- name: the account has too few CPUs left
  source: controllers/cloudstackmachine_controller.go and pkg/cloud/instance.go at 4ad583a
  want: Quota
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta3
      kind: CloudStackMachine
      status:
        ready: false
    - kind: Event
      type: Warning
      reason: Creating
      message: "Creating CloudStack machine failed: CPU available (1) in account can't fulfil the requirement: 2"

- name: CloudStack refuses a launch at the limit of the account
  source: controllers/cloudstackmachine_controller.go and pkg/cloud/instance.go at 4ad583a
  want: Quota
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta3
      kind: CloudStackMachine
      status:
        ready: false
    - kind: Event
      type: Warning
      reason: Creating
      message: "Creating CloudStack machine failed: CloudStack API error 535 (CSExceptionErrorCode: 9999): Maximum amount of resources of Type = 'user_vm' for Account Name = team in Domain Id = 2 is exceeded: Account Resource Limit = 1, Current Account Resource Amount = 1, Requested Resource Amount = 1."

- name: the domain has no VMs left
  source: controllers/cloudstackmachine_controller.go and pkg/cloud/instance.go at 4ad583a
  want: Quota
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta3
      kind: CloudStackMachine
      status:
        ready: false
    - kind: Event
      type: Warning
      reason: Creating
      message: "Creating CloudStack machine failed: VM Limit in domain has reached it's maximum value"

- name: a later try has worked
  source: controllers/cloudstackmachine_controller.go and pkg/cloud/instance.go at 4ad583a
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta3
      kind: CloudStackMachine
      status:
        ready: false
    - kind: Event
      type: Warning
      reason: Creating
      message: "Creating CloudStack machine failed: VM Limit in domain has reached it's maximum value"
    - kind: Event
      type: Normal
      reason: Created
      message: CloudStack instance Created
