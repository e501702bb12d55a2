# Every error of an insert reaches the status.
- name: a launch is refused for quota
  source: pkg/cloudprovider/provider/gce/provider.go at f1068332a
  want: Quota
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: gce}}}
      status:
        errorReason: CreateError
        errorMessage: "An error of type = InvalidConfiguration, with message = Failed to insert instance: GCE operation failed: {QUOTA_EXCEEDED []  Quota 'N2_CPUS' exceeded. Limit: 24.0 in region us-central1. [] []} occurred. Failed to create a machine."

- name: a zone is sold out
  source: pkg/cloudprovider/provider/gce/provider.go at f1068332a
  want: Capacity
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: gce}}}
      status:
        errorReason: CreateError
        errorMessage: "An error of type = InvalidConfiguration, with message = Failed to insert instance: GCE operation failed: {ZONE_RESOURCE_POOL_EXHAUSTED []  The zone 'projects/p/zones/us-central1-a' does not have enough resources available to fulfill the request. [] []} occurred. Failed to create a machine."

# The controller tries again, and clears the error if that works.
- name: a launch is throttled
  source: pkg/cloudprovider/provider/gce/provider.go at f1068332a
  want: None
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: gce}}}
      status:
        errorReason: CreateError
        errorMessage: "An error of type = InvalidConfiguration, with message = Failed to insert instance: googleapi: Error 403: Quota exceeded for quota group 'ReadGroup' and limit 'Read requests per 100 seconds' of service 'compute.googleapis.com' for consumer 'project_number:1'., rateLimitExceeded occurred. Failed to create a machine."

- name: an image does not exist
  source: pkg/cloudprovider/provider/gce/provider.go at f1068332a
  want: Error
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: gce}}}
      status:
        errorReason: CreateError
        errorMessage: "An error of type = InvalidConfiguration, with message = Failed to insert instance: googleapi: Error 404: The resource 'projects/p/global/images/i' was not found, notFound occurred. Failed to create a machine."
