# The provider does not call this terminal, so only an Event has it.
- name: a launch is refused for a limit
  source: pkg/cloudprovider/provider/hetzner/provider.go at f1068332a
  want: Quota
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: hetzner}}}
    - kind: Event
      type: Warning
      reason: ReconcilingError
      message: failed to create machine at cloudprovider, due to failed to create server, due to server limit reached (resource_limit_exceeded, 1f0c)

- name: a location is sold out
  source: pkg/cloudprovider/provider/hetzner/provider.go at f1068332a
  want: Capacity
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: hetzner}}}
    - kind: Event
      type: Warning
      reason: ReconcilingError
      message: failed to create machine at cloudprovider, due to failed to create server, due to error during placement (resource_unavailable, 1f0c)

- name: a launch is throttled
  source: pkg/cloudprovider/provider/hetzner/provider.go at f1068332a
  want: None
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: hetzner}}}
    - kind: Event
      type: Warning
      reason: ReconcilingError
      message: failed to create machine at cloudprovider, due to failed to create server, due to limit of 3600 requests per hour reached (rate_limit_exceeded, 1f0c)

- name: a later try has worked
  source: pkg/cloudprovider/provider/hetzner/provider.go at f1068332a
  want: None
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: hetzner}}}
    - kind: Event
      type: Warning
      reason: ReconcilingError
      message: failed to create machine at cloudprovider, due to failed to create server, due to error during placement (resource_unavailable, 1f0c)
    - kind: Event
      type: Normal
      reason: Created
      message: Successfully created instance
