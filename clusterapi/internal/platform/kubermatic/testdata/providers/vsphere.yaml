- name: a datastore is full
  source: pkg/cloudprovider/provider/vsphere/provider.go at f1068332a
  want: Capacity
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: vsphere}}}
      status:
        errorReason: CreateError
        errorMessage: "An error of type = InvalidConfiguration, with message = failed to create cloned vm: 'error when waiting for result of clone task: Insufficient disk space on datastore 'ds1'.' occurred. Failed to create a machine."
