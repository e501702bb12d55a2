- name: a launch is refused for quota
  source: pkg/cloudprovider/provider/scaleway/provider.go at f1068332a
  want: Quota
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: scaleway}}}
      status:
        errorReason: CreateError
        errorMessage: An error of type = InsufficientResources, with message = A request has been rejected due to insufficient quotas occurred. Failed to create a machine.

- name: a type is out of stock
  source: pkg/cloudprovider/provider/scaleway/provider.go at f1068332a
  want: Capacity
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: scaleway}}}
      status:
        errorReason: CreateError
        errorMessage: An error of type = InsufficientResources, with message = A request has been rejected due to out of stocks occurred. Failed to create a machine.
