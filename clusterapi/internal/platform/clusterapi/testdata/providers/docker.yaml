- name: the container has stopped
  source: test/infrastructure/docker/internal/controllers/backends/docker/dockermachine_backend.go at v1.14.0
  want: Error
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: DockerMachine
      spec:
        providerID: "docker:////worker-1"
      status:
        conditions:
          - type: ContainerProvisioned
            status: "False"
            reason: NotProvisioned
            message: Container worker-1 is not running anymore

- name: a bootstrap command has failed
  source: test/infrastructure/docker/internal/controllers/backends/docker/dockermachine_backend.go at v1.14.0
  want: Error
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: DevMachine
      spec:
        providerID: "docker:////worker-1"
      status:
        conditions:
          - type: BootstrapCompleted
            status: "False"
            reason: Failed
            message: "Run kubeadm join\nERROR: exit status 1\nSTDOUT: \nSTDERR: error execution phase preflight"

- name: the container is being created
  source: test/infrastructure/docker/internal/controllers/backends/docker/dockermachine_backend.go at v1.14.0
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: DockerMachine
      status:
        conditions:
          - type: ContainerProvisioned
            status: "False"
            reason: NotProvisioned
            message: Creating container worker-1
