# Only unmistakable texts apply to a provider that scaletx does not know.
- name: OpenStack's quota
  source: hack/platforms/kubermatic/machines.go
  want: Quota
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: hollow}}}
      status:
        errorReason: CreateError
        errorMessage: "instance entered ERROR state: Quota exceeded for volumes: 1 of 1 in use"

- name: any other error
  source: hack/platforms/kubermatic/machines.go
  want: Error
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: hollow}}}
      status:
        errorReason: CreateError
        errorMessage: no such image

- name: a terminated instance
  source: clusterapi/internal/simulator/platform.go
  want: Vanished
  objects:
    - apiVersion: cluster.k8s.io/v1alpha1
      kind: Machine
      spec: {providerSpec: {value: {cloudProvider: hollow}}}
      status: {errorReason: CreateError, errorMessage: InstanceTerminated}
