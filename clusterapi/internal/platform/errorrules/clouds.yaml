# Error texts that the clouds themselves write, whichever platform passes them on.
# A text that a platform's own code writes goes in that platform's errors.yaml,
# such as ../clusterapi/errors.yaml.
#
# A rule matches an error whose reason and message together hold one of the texts
# in "any" and all of those in "all", in any letter case. If rules of several
# classes match, Waiting wins, and then the class that comes first in the table in
# ../../planner/classes.go, whichever file has the rule. Rules in the file that
# SCALETX_FAILURE_CLASSES names come before all of these.

- class: Quota
  any:
    - VcpuLimitExceeded # AWS
    - InstanceLimitExceeded
    - MaxSpotInstanceCountExceeded
    - your current vCPU limit # AWS, for a platform that drops the code
    - your current instance limit
    - max spot instance count exceeded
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
    - resource_unavailable # Hetzner
    - error during placement
