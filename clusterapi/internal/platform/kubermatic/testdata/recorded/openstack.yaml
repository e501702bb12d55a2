# Trimmed from what the tests named TestRealOpenStack... and TestRealKubermatic... log.
- name: Nova refuses a server for quota, with 403
  source: machine-controller v1.63.0
  want: Quota
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: openstack}}}
      status:
        errorReason: CreateError
        errorMessage: "An error of type = InsufficientResources, with message = failed to create server with volume. The request against the OpenStack API is forbidden: Quota exceeded for instances: Requested 1, but already used 1 of 1 instances occurred. Failed to create a machine."
    - kind: Event
      type: Warning
      reason: ReconcilingError
      message: "An error of type = InsufficientResources, with message = failed to create server with volume. The request against the OpenStack API is forbidden: Quota exceeded for instances: Requested 1, but already used 1 of 1 instances occurred"
      firstTimestamp: "2026-12-31T08:16:05Z"
      lastTimestamp: "2026-12-31T08:16:05Z"

- name: Nova refuses a server for quota, with 413
  source: machine-controller v1.63.0
  want: Quota
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: openstack}}}
      status: {}
    - kind: Event
      type: Warning
      reason: ReconcilingError
      message: |
        failed to create machine at cloudprovider, due to failed to create server with volume: Expected HTTP response code [200 202] when accessing [POST http://127.0.0.1:23341/compute/v2.1/servers], but got 413 instead
        {"overLimit":{"code":413,"message":"Quota exceeded for instances: Requested 1, but already used 1 of 1 instances"}}
      firstTimestamp: "2026-12-31T08:03:50Z"
      lastTimestamp: "2026-12-31T08:03:51Z"

- name: a later try succeeds
  source: machine-controller v1.63.0
  want: None
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: openstack}}}
      status: {}
    - kind: Event
      type: Warning
      reason: ReconcilingError
      message: |
        failed to create machine at cloudprovider, due to failed to create server with volume: Expected HTTP response code [200 202] when accessing [POST http://127.0.0.1:23341/compute/v2.1/servers], but got 413 instead
        {"overLimit":{"code":413,"message":"Quota exceeded for instances: Requested 1, but already used 1 of 1 instances"}}
      firstTimestamp: "2026-12-31T08:03:50Z"
      lastTimestamp: "2026-12-31T08:03:51Z"
    - kind: Event
      type: Normal
      reason: Created
      message: Successfully created instance
      firstTimestamp: "2026-12-31T08:03:52Z"
      lastTimestamp: "2026-12-31T08:03:52Z"

# The server's fault says VolumeSizeExceedsAvailableQuota. This release writes the same of a server that is still being built.
- name: Nova accepts a server, and leaves it in ERROR
  source: machine-controller v1.63.0
  want: None
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: openstack}}}
      status: {}
    - kind: Event
      type: Normal
      reason: Created
      message: Successfully created instance
      firstTimestamp: "2026-12-31T08:16:06Z"
      lastTimestamp: "2026-12-31T08:16:06Z"
    - kind: Event
      type: Normal
      reason: InstanceFound
      message: "Found instance at cloud provider, addresses: map[]"
      firstTimestamp: "2026-12-31T08:16:06Z"
      lastTimestamp: "2026-12-31T08:16:06Z"
