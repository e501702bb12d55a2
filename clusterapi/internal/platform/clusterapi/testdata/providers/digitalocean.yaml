# The status errored is not terminal: the provider tries again.
- name: a launch is refused, and no Event is read
  source: internal/controller/domachine_controller.go at d5a8016b
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: DOMachine
      status:
        instanceStatus: errored

- name: a launch is refused for the droplet limit
  source: internal/controller/domachine_controller.go at d5a8016b
  want: Quota
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: DOMachine
      status:
        instanceStatus: errored
    - kind: Event
      type: Warning
      reason: InstanceCreatingError
      message: 'Failed to create droplet instance for DOMachine ns/m: failed to create new droplet: POST https://api.digitalocean.com/v2/droplets: 422 (request "1f0c") creating this/these droplet(s) will exceed your droplet limit'

- name: a size is not available
  source: internal/controller/domachine_controller.go at d5a8016b
  want: Capacity
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: DOMachine
      status:
        instanceStatus: errored
    - kind: Event
      type: Warning
      reason: InstanceCreatingError
      message: 'Failed to create droplet instance for DOMachine ns/m: failed to create new droplet: POST https://api.digitalocean.com/v2/droplets: 422 (request "1f0c") Size is not available in this region.'

- name: a launch is throttled
  source: internal/controller/domachine_controller.go at d5a8016b
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: DOMachine
      status:
        instanceStatus: errored
    - kind: Event
      type: Warning
      reason: InstanceCreatingError
      message: 'Failed to create droplet instance for DOMachine ns/m: failed to create new droplet: POST https://api.digitalocean.com/v2/droplets: 429 (request "1f0c") Too many requests'

- name: a later try has worked, and the status is yet to show it
  source: internal/controller/domachine_controller.go at d5a8016b
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: DOMachine
      status:
        instanceStatus: errored
    - kind: Event
      type: Warning
      reason: InstanceCreatingError
      message: 'Failed to create droplet instance for DOMachine ns/m: failed to create new droplet: POST https://api.digitalocean.com/v2/droplets: 422 (request "1f0c") creating this/these droplet(s) will exceed your droplet limit'
    - kind: Event
      type: Normal
      reason: InstanceCreated
      message: Created new droplet instance - m

- name: a later try has worked, and its Event is lost
  source: internal/controller/domachine_controller.go at d5a8016b
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: DOMachine
      spec: {providerID: "digitalocean://1"}
      status:
        instanceStatus: new
    - kind: Event
      type: Warning
      reason: InstanceCreatingError
      message: 'Failed to create droplet instance for DOMachine ns/m: failed to create new droplet: POST https://api.digitalocean.com/v2/droplets: 422 (request "1f0c") creating this/these droplet(s) will exceed your droplet limit'

- name: a droplet is off before it was ready
  source: internal/controller/domachine_controller.go at d5a8016b
  want: Error
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: DOMachine
      spec: {providerID: "digitalocean://1"}
      status:
        instanceStatus: off
        failureReason: UpdateError
        failureMessage: Instance status "off" is unexpected
