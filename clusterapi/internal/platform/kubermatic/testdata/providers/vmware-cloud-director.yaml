- name: a launch fails and is tried again
  source: pkg/cloudprovider/provider/vmwareclouddirector/provider.go at f1068332a
  want: None
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: vmware-cloud-director}}}
    - kind: Event
      type: Warning
      reason: ReconcilingError
      message: "failed to create machine at cloudprovider, due to failed to create VM: context deadline exceeded"
