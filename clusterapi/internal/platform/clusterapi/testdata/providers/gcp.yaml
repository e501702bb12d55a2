# A refused launch leaves nothing in the status.
- name: a launch is refused for quota
  source: controllers/gcpmachine_controller.go at 5e0bb3b2
  want: Quota
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: GCPMachine
    - kind: Event
      type: Warning
      reason: GCPMachineReconcile
      message: "Reconcile error - googleapi: Error 403: QUOTA_EXCEEDED - Quota 'N2_CPUS' exceeded. Limit: 24.0 in region us-central1."

- name: a launch is refused for quota, with no code
  source: controllers/gcpmachine_controller.go at 5e0bb3b2
  want: Quota
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: GCPMachine
    - kind: Event
      type: Warning
      reason: GCPMachineReconcile
      message: "Reconcile error - googleapi: Error 403: Quota 'N2_CPUS' exceeded. Limit: 24.0 in region us-central1., quotaExceeded"

- name: a zone is sold out
  source: controllers/gcpmachine_controller.go at 5e0bb3b2
  want: Capacity
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: GCPMachine
    - kind: Event
      type: Warning
      reason: GCPMachineReconcile
      message: "Reconcile error - googleapi: Error 503: ZONE_RESOURCE_POOL_EXHAUSTED - The zone 'projects/p/zones/us-central1-a' does not have enough resources available to fulfill the request."

# Google words a rate limit as "Quota exceeded". The provider tries again.
- name: a rate limit names a quota group
  source: controllers/gcpmachine_controller.go at 5e0bb3b2
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: GCPMachine
    - kind: Event
      type: Warning
      reason: GCPMachineReconcile
      message: "Reconcile error - googleapi: Error 403: Quota exceeded for quota group 'ReadGroup' and limit 'Read requests per 100 seconds' of service 'compute.googleapis.com' for consumer 'project_number:1'., rateLimitExceeded"

- name: a rate limit names a quota metric
  source: controllers/gcpmachine_controller.go at 5e0bb3b2
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: GCPMachine
    - kind: Event
      type: Warning
      reason: GCPMachineReconcile
      message: "Reconcile error - googleapi: Error 403: Quota exceeded for quota metric 'Queries' and limit 'Queries per minute' of service 'compute.googleapis.com' for consumer 'project_number:1'., rateLimitExceeded"

- name: a later try has worked
  source: controllers/gcpmachine_controller.go at 5e0bb3b2
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: GCPMachine
      spec: {providerID: "gce://p/us-central1-a/m"}
      status:
        instanceState: STAGING
        addresses: [{type: InternalIP, address: "192.0.2.1"}]
    - kind: Event
      type: Warning
      reason: GCPMachineReconcile
      message: "Reconcile error - googleapi: Error 403: QUOTA_EXCEEDED - Quota 'N2_CPUS' exceeded. Limit: 24.0 in region us-central1."
    - kind: Event
      type: Normal
      reason: GCPMachineReconcile
      message: "GCPMachine instance is pending - instance-id: m"

# The status keeps what it said before the instance was deleted.
- name: a deleted instance is being created again
  source: cloud/services/compute/instances/reconcile.go at 5e0bb3b2
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: GCPMachine
      spec: {providerID: "gce://p/us-central1-a/m"}
      status:
        ready: true
        instanceState: RUNNING
        addresses: [{type: InternalIP, address: "192.0.2.1"}]

# On GCE, a TERMINATED instance is stopped and still exists.
- name: an instance has stopped
  source: controllers/gcpmachine_controller.go at 5e0bb3b2
  want: Error
  objects:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Machine
      spec: {infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: GCPMachine}}
      status:
        conditions: [{type: InfrastructureReady, status: "False", reason: NotReady, message: "0 of 2 completed"}]
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: GCPMachine
      spec: {providerID: "gce://p/us-central1-a/m"}
      status:
        instanceState: TERMINATED
        failureReason: UpdateError
        failureMessage: GCPMachine instance state TERMINATED is unexpected
