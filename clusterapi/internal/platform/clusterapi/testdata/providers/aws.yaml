# The Ready condition is a step counter, so only the AWSMachine has EC2's code.
- name: a launch is refused for quota
  source: controllers/awsmachine_controller.go at 2cf09d785
  want: Quota
  objects:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Machine
      spec: {infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachine}}
      status:
        conditions: [{type: InfrastructureReady, status: "False", reason: NotReady, message: "0 of 2 completed"}]
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: AWSMachine
      status:
        conditions:
          - {type: Ready, status: "False", severity: Error, reason: InstanceProvisionFailed, message: "0 of 2 completed"}
          - type: InstanceReady
            status: "False"
            severity: Error
            reason: InstanceProvisionFailed
            message: "failed to create AWSMachine instance: failed to run instance: operation error EC2: RunInstances, https response error StatusCode: 400, RequestID: 1f0c, api error VcpuLimitExceeded: You have requested more vCPU capacity than your current vCPU limit of 32 allows for the instance bucket that the specified instance type belongs to."

- name: a zone is sold out
  source: controllers/awsmachine_controller.go at 2cf09d785
  want: Capacity
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: AWSMachine
      status:
        conditions:
          - {type: Ready, status: "False", severity: Error, reason: InstanceProvisionFailed, message: "0 of 2 completed"}
          - type: InstanceReady
            status: "False"
            severity: Error
            reason: InstanceProvisionFailed
            message: "failed to create AWSMachine instance: failed to run instance: operation error EC2: RunInstances, https response error StatusCode: 500, RequestID: 1f0c, api error InsufficientInstanceCapacity: We currently do not have sufficient m5.large capacity in the Availability Zone you requested (us-east-1a)."

- name: a zone is sold out, and only the prose is left
  source: controllers/awsmachine_controller.go at 2cf09d785
  want: Capacity
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: AWSMachine
      status:
        conditions:
          - {type: Ready, status: "False", severity: Error, reason: InstanceProvisionFailed, message: "0 of 2 completed"}
          - type: InstanceReady
            status: "False"
            severity: Error
            reason: InstanceProvisionFailed
            message: "failed to create AWSMachine instance: failed to run instance: We currently do not have sufficient m5.large capacity in the Availability Zone you requested (us-east-1a)."

- name: a launch is throttled
  source: controllers/awsmachine_controller.go at 2cf09d785
  want: None
  objects:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Machine
      spec: {infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachine}}
      status:
        conditions: [{type: InfrastructureReady, status: "False", reason: NotReady, message: "0 of 2 completed"}]
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: AWSMachine
      status:
        conditions:
          - {type: Ready, status: "False", severity: Error, reason: InstanceProvisionFailed, message: "0 of 2 completed"}
          - type: InstanceReady
            status: "False"
            severity: Error
            reason: InstanceProvisionFailed
            message: "failed to create AWSMachine instance: failed to run instance: operation error EC2: RunInstances, https response error StatusCode: 503, RequestID: 1f0c, api error RequestLimitExceeded: Request limit exceeded."

- name: another cloud's word is in an error
  source: controllers/awsmachine_controller.go at 2cf09d785
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: AWSMachine
      status:
        conditions:
          - {type: Ready, status: "False", severity: Error, reason: InstanceProvisionFailed, message: "0 of 2 completed"}
          - type: InstanceReady
            status: "False"
            severity: Error
            reason: InstanceProvisionFailed
            message: "failed to create AWSMachine instance: failed to run instance: operation error EC2: RunInstances, https response error StatusCode: 400, RequestID: 1f0c, api error InvalidParameterValue: Invalid IAM Instance Profile name 'stockout-AllocationFailed'"

- name: an instance is booting
  source: controllers/awsmachine_controller.go at 2cf09d785
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: AWSMachine
      spec: {providerID: "aws:///us-east-1a/i-1"}
      status:
        instanceState: pending
        conditions:
          - {type: Ready, status: "False", severity: Warning, reason: InstanceNotReady, message: "1 of 2 completed"}
          - {type: InstanceReady, status: "False", severity: Warning, reason: InstanceNotReady}

- name: an instance is terminated
  source: controllers/awsmachine_controller.go at 2cf09d785
  want: Vanished
  objects:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Machine
      spec: {infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachine}}
      status:
        deprecated: {v1beta1: {failureReason: UpdateError}}
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: AWSMachine
      spec: {providerID: "aws:///us-east-1a/i-1"}
      status:
        instanceState: terminated
        failureReason: UpdateError
        failureMessage: EC2 instance state "terminated" is unexpected
        conditions: [{type: InstanceReady, status: "False", severity: Error, reason: InstanceTerminated}]

- name: an instance cannot be looked up
  source: controllers/awsmachine_controller.go at 2cf09d785
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: AWSMachine
      spec: {providerID: "aws:///us-east-1a/i-1"}
      status:
        conditions:
          - {type: InstanceReady, status: Unknown, reason: InstanceNotFound, message: failed to describe instance by id}
