name: Docker
match: [DockerMachine.infrastructure.cluster.x-k8s.io, DevMachine.infrastructure.cluster.x-k8s.io]
source: kubernetes-sigs/cluster-api v1.14.0
run: false
limits: A container that cannot be created leaves nothing in the status.
rules:
  # The container has stopped or is gone, and the provider does not start it again.
  - class: Error
    any: [is not running anymore]
  # A bootstrap command has failed, and the provider does not run it again.
  - class: Error
    all: ["Failed: ", "STDOUT:"]
    any: ["STDERR:"]
