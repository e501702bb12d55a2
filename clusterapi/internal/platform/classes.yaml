# How the errors that clouds report map to failure classes. The first rule that
# matches wins. A rule matches an error whose reason and message together hold
# one of the texts in "any" and all of those in "all", in any letter case.
# Rules in the file that SCALETX_FAILURE_CLASSES names come before these.

# A wait for a bare-metal host is not a failure, however it is worded.
- class: Waiting
  any:
    - no available host # Metal3, Hetzner
    - NoAvailableHost # Hetzner
    - AssociateBareMetalHostFailed # Metal3
    - AssociateBMHFailed
    - unassigned instance not found # KubeKey

- class: Quota
  any:
    - VcpuLimitExceeded # AWS
    - InstanceLimitExceeded
    - MaxSpotInstanceCountExceeded
    - your current vCPU limit # AWS on OpenShift, which drops the code
    - your current instance limit
    - max spot instance count exceeded
    - reached the AWS quota # Kubermatic
    - VolumeLimitExceeded # AWS, OpenStack
    - quota exceeded # OpenStack
    - VolumeSizeExceedsAvailableQuota
    - OverQuota
    - overLimit
    - QUOTA_EXCEEDED # GCP
    - resource_limit_exceeded # Hetzner
- class: Quota # Azure
  all: [OperationNotAllowed]
  any: [exceeding approved, cores quota]
- class: Quota # GCP
  all: ["Quota '"]
  any: ["' exceeded"]

- class: Capacity
  any:
    - InsufficientInstanceCapacity # AWS
    - do not have sufficient
    - UnfulfillableCapacity
    - InsufficientFreeAddressesInSubnet
    - ReservationCapacityExceeded
    - InsufficientCapacityOnHost
    - no valid host was found # OpenStack
    - NoValidHost
    - exhausted all hosts
    - AllocationFailed # Azure
    - SkuNotAvailable
    - ZONE_RESOURCE_POOL_EXHAUSTED # GCP
    - STOCKOUT
    - does not have enough resources
    - insufficient disk space on datastore # vSphere
    - insufficient resources
    - type = InsufficientResources # Kubermatic
    - resource_unavailable # Hetzner
    - error during placement

- class: Vanished
  any:
    - InstanceTerminated # AWS
    - is in a terminated state # AWS on OpenShift
    - InstanceNotFound # AWS, OpenStack
    - InstanceDeleted # OpenStack
    - has been deleted while the Machine still exists # Cluster API, of the InfraMachine

# The provider has stopped trying, and gives no cause that a rule above knows.
- class: Error
  any:
    - InstanceStateError # OpenStack
    - ServerCreateFailedIrrecoverableError # Hetzner
    - CreationFailedIrrecoverably
