name: Proxmox
match: [ProxmoxMachine.infrastructure.cluster.x-k8s.io]
source: ionos-cloud/cluster-api-provider-proxmox 38e3ded
run: false
limits: A clone that fails, or bootstrap data that cannot be attached, ends as a Timeout.
rules:
  # v0.7 tries again after this error, and later releases give up. Both call it VMProvisionFailed.
  - class: Waiting
    all: [VMProvisionFailed, unable to inject]
  - class: Capacity
    all: [cannot reserve, B of memory]
  # From v0.8 this reason stops the provider, and there is no failureReason.
  - class: Error
    any: [VMProvisionFailed]
