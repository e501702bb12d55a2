- name: a launch fails and is tried again
  source: pkg/cloudprovider/provider/nutanix/provider.go at f1068332a
  want: None
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: nutanix}}}
    - kind: Event
      type: Warning
      reason: ReconcilingError
      message: failed to create machine at cloudprovider, due to context deadline exceeded

- name: the spec cannot be parsed
  source: pkg/cloudprovider/provider/nutanix/provider.go at f1068332a
  want: Error
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: nutanix}}}
      status:
        errorReason: CreateError
        errorMessage: "An error of type = InvalidConfiguration, with message = failed to parse machineSpec: unexpected end of JSON input occurred. Failed to create a machine."
