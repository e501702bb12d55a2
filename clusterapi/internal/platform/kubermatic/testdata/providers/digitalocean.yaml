# The provider does not call this terminal, so only an Event has it.
- name: a launch is refused for the droplet limit
  source: pkg/cloudprovider/provider/digitalocean/provider.go at f1068332a
  want: Quota
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: digitalocean}}}
    - kind: Event
      type: Warning
      reason: ReconcilingError
      message: 'failed to create machine at cloudprovider, due to POST https://api.digitalocean.com/v2/droplets: 422 (request "1f0c") creating this/these droplet(s) will exceed your droplet limit'

- name: a size is not available
  source: pkg/cloudprovider/provider/digitalocean/provider.go at f1068332a
  want: Capacity
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: digitalocean}}}
    - kind: Event
      type: Warning
      reason: ReconcilingError
      message: 'failed to create machine at cloudprovider, due to POST https://api.digitalocean.com/v2/droplets: 422 (request "1f0c") Size is not available in this region.'

- name: a launch is throttled
  source: pkg/cloudprovider/provider/digitalocean/provider.go at f1068332a
  want: None
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: digitalocean}}}
    - kind: Event
      type: Warning
      reason: ReconcilingError
      message: 'failed to create machine at cloudprovider, due to POST https://api.digitalocean.com/v2/droplets: 429 (request "1f0c") Too many requests'

- name: a later try has worked
  source: pkg/cloudprovider/provider/digitalocean/provider.go at f1068332a
  want: None
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: digitalocean}}}
    - kind: Event
      type: Warning
      reason: ReconcilingError
      message: 'failed to create machine at cloudprovider, due to POST https://api.digitalocean.com/v2/droplets: 422 (request "1f0c") creating this/these droplet(s) will exceed your droplet limit'
    - kind: Event
      type: Normal
      reason: Created
      message: Successfully created instance
