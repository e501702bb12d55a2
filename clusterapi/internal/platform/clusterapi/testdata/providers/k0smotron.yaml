- name: no host in the pool is free
  source: internal/controller/infrastructure/remote_machine_controller.go at 3897bbe6
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: RemoteMachine
      status:
        deprecated:
          v1beta1:
            failureReason: ProvisionFailed
            failureMessage: free pooled machine not found

- name: the host does not answer yet
  source: internal/controller/infrastructure/remote_machine_controller.go at v1.10.0
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: RemoteMachine
      status:
        failureReason: ProvisionFailed
        failureMessage: "failed to connect to host: dial tcp 192.0.2.7:22: connect: connection refused"

- name: the spec names neither a pool nor a host
  source: internal/controller/infrastructure/remote_machine_controller.go at v1.10.0
  want: Error
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: RemoteMachine
      status:
        failureReason: MissingFields
        failureMessage: "If pool is empty, following fields are required: address, sshKeyRef"
