- name: an IP pool is used up
  source: internal/controller/harvestermachine_controller.go at e9cb1f8
  want: Capacity
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: HarvesterMachine
      status:
        conditions:
          - type: VMIPAllocated
            status: "False"
            reason: VMIPAllocationFailed
            message: "Failed to allocate VM IP: all configured IP pools exhausted: failed to allocate from pool p: failed to allocate new IP from pool: no IP addresses available in range set: 192.0.2.1-192.0.2.9"

# The reason holds Azure's code AllocationFailed, and the message speaks of exhausted pools.
- name: an IP pool cannot be read
  source: internal/controller/harvestermachine_controller.go at e9cb1f8
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: HarvesterMachine
      status:
        conditions:
          - type: VMIPAllocated
            status: "False"
            reason: VMIPAllocationFailed
            message: "Failed to allocate VM IP: all configured IP pools exhausted: failed to get VM IP pool p: context deadline exceeded"

- name: an IP pool cannot be updated
  source: internal/controller/harvestermachine_controller.go at e9cb1f8
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: HarvesterMachine
      status:
        conditions:
          - type: VMIPAllocated
            status: "False"
            reason: VMIPAllocationFailed
            message: "Failed to allocate VM IP: failed to update VM IP pool p after allocation: the object has been modified"

# The provider creates it again.
- name: a VM is not found
  source: internal/controller/harvestermachine_controller.go at e9cb1f8
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: HarvesterMachine
      status:
        conditions: [{type: MachineCreated, status: "False", reason: MachineNotFound, message: VM not found in Harvester}]
