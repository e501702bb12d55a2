- name: no IP address is free
  source: pkg/cloudprovider/provider/anexia/network_provisioning.go at f1068332a
  want: Capacity
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: anexia}}}
      status:
        errorReason: CreateError
        errorMessage: An error of type = InsufficientResources, with message = no ip address is available for this machine occurred. Failed to create a machine.
