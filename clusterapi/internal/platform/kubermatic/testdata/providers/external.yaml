- name: a Machine waits for its host to join
  source: pkg/cloudprovider/provider/external/provider.go at f1068332a
  want: None
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: external}}}
