# Only unmistakable texts apply to a provider that scaletx does not know.
- name: OpenStack's quota
  source: hack/rig/cloud.go
  want: Quota
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1
      kind: HollowMachine
      status:
        conditions:
          - {type: Ready, status: "False", reason: InstanceStateError, message: "Quota exceeded for volumes: 1 of 1 in use"}

- name: AWS's code for a zone that is sold out
  source: hack/rig/cloud.go
  want: Capacity
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1
      kind: HollowMachine
      status:
        conditions:
          - type: Ready
            status: "False"
            reason: InstanceProvisionFailed
            message: "InsufficientInstanceCapacity: none is left in this zone"

- name: a terminated instance
  source: hack/rig/cloud.go
  want: Vanished
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1
      kind: HollowMachine
      status:
        conditions: [{type: Ready, status: "False", reason: InstanceTerminated, message: the instance ended after launch}]

- name: a wait for a host
  source: hack/rig/cloud.go
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1
      kind: HollowMachine
      status:
        conditions: [{type: Ready, status: "False", reason: AssociateBareMetalHostFailed, message: no available host found}]

- name: a booting instance
  source: hack/rig/cloud.go
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1
      kind: HollowMachine
      status:
        conditions: [{type: Ready, status: "False", reason: InstanceNotReady, message: the instance is booting}]

- name: a step counter
  source: hack/rig/cloud.go
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1
      kind: HollowMachine
      status:
        conditions: [{type: Ready, status: "False", reason: NotReady, message: "1 of 2 completed"}]

- name: AWS's code for quota
  source: made up
  want: Quota
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1
      kind: HollowMachine
      status:
        conditions:
          - {type: Ready, status: "False", reason: Failed, message: "api error VcpuLimitExceeded: You have requested more vCPU capacity"}

- name: GCP's code for a zone that is sold out
  source: made up
  want: Capacity
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1
      kind: HollowMachine
      status:
        conditions: [{type: Ready, status: "False", reason: Failed, message: ZONE_RESOURCE_POOL_EXHAUSTED}]

- name: Nova's words for no host
  source: made up
  want: Capacity
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1
      kind: HollowMachine
      status:
        conditions:
          - {type: Ready, status: "False", reason: Failed, message: No valid host was found. There are not enough hosts available.}

- name: an instance in an error state
  source: made up
  want: Error
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1
      kind: HollowMachine
      status:
        conditions: [{type: Ready, status: "False", reason: InstanceStateError}]

- name: a failure field
  source: made up
  want: Error
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1
      kind: HollowMachine
      status:
        failureReason: CreateError
        failureMessage: no such image

- name: a wait for a host beats a failure field
  source: made up
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1
      kind: HollowMachine
      status:
        failureReason: Insufficient resources
        conditions: [{type: Ready, status: "False", message: no available host found}]

- name: AWS's rate limit
  source: made up
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1
      kind: HollowMachine
      status:
        conditions: [{type: Ready, status: "False", reason: Failed, message: "RequestLimitExceeded: slow down"}]

- name: Google's rate limit
  source: made up
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1
      kind: HollowMachine
      status:
        conditions:
          - type: Ready
            status: "False"
            reason: Failed
            message: "googleapi: Error 403: Quota exceeded for quota group 'ReadGroup' and limit 'Read requests per 100 seconds' of service 'compute.googleapis.com' for consumer 'project_number:1'., rateLimitExceeded"

- name: a reason that ends in Azure's code
  source: made up
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1
      kind: HollowMachine
      status:
        conditions: [{type: Ready, status: "False", reason: AddressAllocationFailed}]

# Another provider may say this before it has created the instance.
- name: an instance that is not found
  source: made up
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1
      kind: HollowMachine
      status:
        conditions: [{type: Ready, status: "False", reason: InstanceNotFound}]

- name: vSphere's words for a shortage
  source: made up
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1
      kind: HollowMachine
      status:
        conditions: [{type: Ready, status: "False", reason: Pending, message: insufficient resources}]

# No Event counts, since nothing tells which of them shows that a later try has worked.
- name: an Event
  source: made up
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1
      kind: HollowMachine
    - kind: Event
      type: Warning
      reason: FailedCreate
      message: VcpuLimitExceeded

- name: the InfraMachine has been deleted
  source: core/reconcilers/machine/machine_controller_status.go of Cluster API at ae7ff047db
  want: Vanished
  objects:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Machine
      spec: {infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: HollowMachine}}
      status:
        conditions:
          - type: InfrastructureReady
            status: "False"
            reason: Deleted
            message: HollowMachine has been deleted while the Machine still exists
