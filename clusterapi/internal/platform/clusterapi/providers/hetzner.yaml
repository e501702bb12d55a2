name: Hetzner Cloud
match: [HCloudMachine.infrastructure.cluster.x-k8s.io]
cloud: Hetzner
source: syself/cluster-api-provider-hetzner v1.1.8
run: false
limits: When a server takes too long to boot, the provider asks a MachineHealthCheck to remediate it. Without one, that ends as a Timeout.
rules:
  # From v1.1.0. Earlier releases create another server.
  - class: Vanished
    all: [hcloud server (, no longer available]
  # The provider stops until someone deletes the Machine.
  - class: Error
    any: [ServerCreateFailedIrrecoverableError, CreationFailedIrrecoverably]
