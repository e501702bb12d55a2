# The provider does not call this terminal, so only an Event has it.
- name: a launch is refused for quota
  source: pkg/cloudprovider/provider/azure/provider.go at f1068332a
  want: Quota
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: azure}}}
    - kind: Event
      type: Warning
      reason: ReconcilingError
      message: 'failed to create machine at cloudprovider, due to trying to create a VM: compute.VirtualMachinesClient#CreateOrUpdate: Failure sending request: StatusCode=0 -- Original Error: autorest/azure: Service returned an error. Status=<nil> Code="OperationNotAllowed" Message="Operation could not be completed as it results in exceeding approved Total Regional Cores quota."'

- name: a size is not available
  source: pkg/cloudprovider/provider/azure/provider.go at f1068332a
  want: Capacity
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: azure}}}
    - kind: Event
      type: Warning
      reason: ReconcilingError
      message: 'failed to create machine at cloudprovider, due to trying to create a VM: compute.VirtualMachinesClient#CreateOrUpdate: Failure sending request: StatusCode=0 -- Original Error: autorest/azure: Service returned an error. Status=<nil> Code="SkuNotAvailable" Message="The requested size is currently not available in location westeurope."'

- name: an operation is not allowed, for another cause than quota
  source: pkg/cloudprovider/provider/azure/provider.go at f1068332a
  want: None
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: azure}}}
    - kind: Event
      type: Warning
      reason: ReconcilingError
      message: 'failed to create machine at cloudprovider, due to trying to create a VM: compute.VirtualMachinesClient#CreateOrUpdate: Failure sending request: StatusCode=0 -- Original Error: autorest/azure: Service returned an error. Status=<nil> Code="OperationNotAllowed" Message="the VM is locked"'

- name: a zone is sold out
  source: pkg/cloudprovider/provider/azure/provider.go at f1068332a
  want: Capacity
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: azure}}}
    - kind: Event
      type: Warning
      reason: ReconcilingError
      message: 'failed to create machine at cloudprovider, due to waiting for operation returned: Code="ZonalAllocationFailed" Message="Allocation failed. We do not have sufficient capacity for the requested VM size in this zone."'

# Nothing tells this VM from one that a later try has made.
- name: the controller then finds the VM that Azure failed to allocate
  source: pkg/cloudprovider/provider/azure/provider.go at f1068332a
  want: None
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: azure}}}
      status:
        addresses: [{type: InternalIP, address: "192.0.2.1"}]
    - kind: Event
      type: Warning
      reason: ReconcilingError
      message: 'failed to create machine at cloudprovider, due to waiting for operation returned: Code="ZonalAllocationFailed" Message="Allocation failed. We do not have sufficient capacity for the requested VM size in this zone."'
    - kind: Event
      type: Normal
      reason: InstanceFound
      message: "Found instance at cloud provider, addresses: map[192.0.2.1:InternalIP]"
