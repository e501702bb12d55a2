- name: a launch is refused for quota
  source: controllers/azuremachine_controller.go and azure/scope/machine.go at 69ec3a40a
  want: Quota
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: AzureMachine
      status:
        conditions:
          - type: VMRunning
            status: "False"
            severity: Error
            reason: Failed
            message: "virtualmachine failed to create or update. err: failed to create or update resource g/m (service: virtualmachine): PUT https://management.azure.com/subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/virtualMachines/m\nRESPONSE 409: 409 Conflict\nERROR CODE: OperationNotAllowed\n{\"error\": {\"code\": \"OperationNotAllowed\", \"message\": \"Operation could not be completed as it results in exceeding approved Total Regional Cores quota.\"}}"

- name: a zone is sold out
  source: controllers/azuremachine_controller.go and azure/scope/machine.go at 69ec3a40a
  want: Capacity
  objects:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Machine
      spec: {infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AzureMachine}}
      status:
        conditions: [{type: InfrastructureReady, status: "False", reason: NotReady, message: "0 of 2 completed"}]
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: AzureMachine
      status:
        conditions:
          - type: VMRunning
            status: "False"
            severity: Error
            reason: Failed
            message: "virtualmachine failed to create or update. err: failed to create or update resource g/m (service: virtualmachine): PUT https://management.azure.com/subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/virtualMachines/m\nRESPONSE 200: 200 OK\nERROR CODE: ZonalAllocationFailed\n{\"error\": {\"code\": \"ZonalAllocationFailed\", \"message\": \"Allocation failed. We do not have sufficient capacity for the requested VM size in this zone.\"}}"

- name: an operation is not allowed, for another cause than quota
  source: controllers/azuremachine_controller.go and azure/scope/machine.go at 69ec3a40a
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: AzureMachine
      status:
        conditions:
          - type: VMRunning
            status: "False"
            severity: Error
            reason: Failed
            message: "virtualmachine failed to create or update. err: failed to create or update resource g/m (service: virtualmachine): PUT https://management.azure.com/subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/virtualMachines/m\nRESPONSE 409: 409 Conflict\nERROR CODE: OperationNotAllowed\n{\"error\": {\"code\": \"OperationNotAllowed\", \"message\": \"the VM is locked\"}}"

- name: a launch is throttled
  source: controllers/azuremachine_controller.go and azure/scope/machine.go at 69ec3a40a
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: AzureMachine
      status:
        conditions:
          - type: VMRunning
            status: "False"
            severity: Error
            reason: Failed
            message: "virtualmachine failed to create or update. err: failed to create or update resource g/m (service: virtualmachine): PUT https://management.azure.com/subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/virtualMachines/m\nRESPONSE 429: 429 Too Many Requests\nERROR CODE: OperationNotAllowed\n{\"error\": {\"code\": \"OperationNotAllowed\", \"message\": \"The server rejected the request because too many requests have been received for this subscription.\"}}"

- name: a VM is being created
  source: controllers/azuremachine_controller.go and azure/scope/machine.go at 69ec3a40a
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: AzureMachine
      status:
        conditions:
          - {type: VMRunning, status: "False", severity: Info, reason: Creating, message: virtualmachine creating or updating}

# The provider does not create the VM again.
- name: a VM has been deleted
  source: controllers/azuremachine_controller.go and azure/scope/machine.go at 69ec3a40a
  want: Vanished
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: AzureMachine
      spec: {providerID: "azure:///subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/virtualMachines/m"}
      status:
        vmState: Deleted
        failureReason: UpdateError
        failureMessage: 'failed to reconcile AzureMachine service virtualmachine: failed to get desired parameters for resource g/m (service: virtualmachine): VM with provider id "azure:///subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/virtualMachines/m" has been deleted'

- name: a VM's identities are missing
  source: controllers/azuremachine_controller.go and azure/scope/machine.go at 69ec3a40a
  want: Error
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: AzureMachine
      spec: {providerID: "azure:///subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/virtualMachines/m"}
      status:
        failureReason: UnsupportedChange
        failureMessage: VM identities are not ready
