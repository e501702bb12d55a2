- name: a launch fails and is tried again
  source: pkg/cloudprovider/provider/equinixmetal/provider.go at f1068332a
  want: None
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: equinixmetal}}}
    - kind: Event
      type: Warning
      reason: ReconcilingError
      message: "failed to create machine at cloudprovider, due to failed to create server: context deadline exceeded"

- name: the spec cannot be parsed
  source: pkg/cloudprovider/provider/equinixmetal/provider.go at f1068332a
  want: Error
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: equinixmetal}}}
      status:
        errorReason: CreateError
        errorMessage: An error of type = InvalidConfiguration, with message = Failed to parse MachineSpec, due to unexpected end of JSON input occurred. Failed to create a machine.
