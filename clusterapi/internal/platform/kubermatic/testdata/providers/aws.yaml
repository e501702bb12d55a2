# This is the only shortage that reaches the status.
- name: a launch is refused for the instance limit
  source: pkg/cloudprovider/provider/aws/provider.go at f1068332a
  want: Quota
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: aws}}}
      status:
        errorReason: CreateError
        errorMessage: An error of type = InsufficientResources, with message = You've reached the AWS quota for number of instances of this type occurred. Failed to create a machine.

# The provider does not call this terminal, so only an Event has it.
- name: a launch is refused for the vCPU limit
  source: pkg/cloudprovider/provider/aws/provider.go at f1068332a
  want: Quota
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: aws}}}
    - kind: Event
      type: Warning
      reason: ReconcilingError
      message: "failed to create machine at cloudprovider, due to failed create instance at aws, due to operation error EC2: RunInstances, https response error StatusCode: 400, RequestID: 1f0c, api error VcpuLimitExceeded: You have requested more vCPU capacity than your current vCPU limit of 32 allows for the instance bucket that the specified instance type belongs to."

- name: a zone is sold out
  source: pkg/cloudprovider/provider/aws/provider.go at f1068332a
  want: Capacity
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: aws}}}
    - kind: Event
      type: Warning
      reason: ReconcilingError
      message: "failed to create machine at cloudprovider, due to failed create instance at aws, due to operation error EC2: RunInstances, https response error StatusCode: 500, RequestID: 1f0c, api error InsufficientInstanceCapacity: We currently do not have sufficient m5.large capacity in the Availability Zone you requested (us-east-1a)."

# Each message has another request ID, so from the tenth on they share one Event.
- name: the recorder has combined the refusals
  source: pkg/cloudprovider/provider/aws/provider.go at f1068332a
  want: Quota
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: aws}}}
    - kind: Event
      type: Warning
      reason: ReconcilingError
      message: "(combined from similar events): failed to create machine at cloudprovider, due to failed create instance at aws, due to operation error EC2: RunInstances, https response error StatusCode: 400, RequestID: 1f0c, api error VcpuLimitExceeded: You have requested more vCPU capacity than your current vCPU limit of 32 allows for the instance bucket that the specified instance type belongs to."

- name: a launch is throttled
  source: pkg/cloudprovider/provider/aws/provider.go at f1068332a
  want: None
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: aws}}}
    - kind: Event
      type: Warning
      reason: ReconcilingError
      message: "failed to create machine at cloudprovider, due to failed create instance at aws, due to operation error EC2: RunInstances, https response error StatusCode: 503, RequestID: 1f0c, api error RequestLimitExceeded: Request limit exceeded."

- name: a refusal is followed by another error
  source: pkg/cloudprovider/provider/aws/provider.go at f1068332a
  want: None
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: aws}}}
    - kind: Event
      type: Warning
      reason: ReconcilingError
      message: "failed to create machine at cloudprovider, due to failed create instance at aws, due to operation error EC2: RunInstances, https response error StatusCode: 400, RequestID: 1f0c, api error VcpuLimitExceeded: You have requested more vCPU capacity than your current vCPU limit of 32 allows for the instance bucket that the specified instance type belongs to."
    - kind: Event
      type: Warning
      reason: ReconcilingError
      message: "failed to create machine at cloudprovider, due to failed create instance at aws, due to operation error EC2: RunInstances, https response error StatusCode: 503, RequestID: 1f0c, api error RequestLimitExceeded: Request limit exceeded."

- name: a later try has worked
  source: pkg/cloudprovider/provider/aws/provider.go at f1068332a
  want: None
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: aws}}}
    - kind: Event
      type: Warning
      reason: ReconcilingError
      message: "failed to create machine at cloudprovider, due to failed create instance at aws, due to operation error EC2: RunInstances, https response error StatusCode: 400, RequestID: 1f0c, api error VcpuLimitExceeded: You have requested more vCPU capacity than your current vCPU limit of 32 allows for the instance bucket that the specified instance type belongs to."
    - kind: Event
      type: Normal
      reason: Created
      message: Successfully created instance

- name: a later try has worked, and its Events are lost
  source: pkg/cloudprovider/provider/aws/provider.go at f1068332a
  want: None
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: aws}}}
      status:
        addresses: [{type: InternalIP, address: "192.0.2.1"}]
    - kind: Event
      type: Warning
      reason: ReconcilingError
      message: "failed to create machine at cloudprovider, due to failed create instance at aws, due to operation error EC2: RunInstances, https response error StatusCode: 400, RequestID: 1f0c, api error VcpuLimitExceeded: You have requested more vCPU capacity than your current vCPU limit of 32 allows for the instance bucket that the specified instance type belongs to."

- name: the bootstrap data is not ready
  source: pkg/cloudprovider/provider/aws/provider.go at f1068332a
  want: None
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: aws}}}
    - kind: Event
      type: Warning
      reason: ReconcilingError
      message: 'cloud-init configuration: cloud config "bootstrap" is not ready yet'

- name: the credentials are refused
  source: pkg/cloudprovider/provider/aws/provider.go at f1068332a
  want: Error
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: aws}}}
      status:
        errorReason: CreateError
        errorMessage: An error of type = InvalidConfiguration, with message = A request has been rejected due to invalid credentials which were taken from the MachineSpec occurred. Failed to create a machine.
