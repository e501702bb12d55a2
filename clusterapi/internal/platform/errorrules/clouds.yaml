# Error texts that the clouds themselves write, whichever provider passes them on. They apply to the Machines of
# each provider whose file, such as ../clusterapi/providers/aws.yaml, names the cloud.
#
# A rule matches an error whose reason and message together hold one of the texts in "any" and all of those in "all",
# in any letter case. If rules of several classes match, the order is Waiting, Quota, Capacity, Vanished, Error.
#
# The texts of an unmistakable rule mean the same whoever writes them, so they also apply to a provider that
# scaletx does not know. A class gets a Machine deleted, so no rule may match a rate limit or a passing fault.

- name: AWS
  rules:
    - class: Quota
      unmistakable: true
      any:
        - VcpuLimitExceeded
        - InstanceLimitExceeded
        - MaxSpotInstanceCountExceeded
        # The same errors in prose, for a provider that drops the code.
        - your current vCPU limit
        - your current instance limit
        - max spot instance count exceeded
    - class: Quota
      any: [VolumeLimitExceeded]
    - class: Capacity
      unmistakable: true
      any:
        - InsufficientInstanceCapacity
        - UnfulfillableCapacity
        - InsufficientFreeAddressesInSubnet
        - ReservationCapacityExceeded
        - InsufficientCapacityOnHost
    - class: Capacity
      any: [we currently do not have sufficient]
    # Providers make this reason from EC2's name for the state. InstanceNotFound is not here, since Cluster API's
    # provider gives it to any failure to look an instance up.
    - class: Vanished
      unmistakable: true
      any: [InstanceTerminated]

- name: Azure
  rules:
    # Azure uses this code for much else, such as a VM that is locked.
    - class: Quota
      all: [OperationNotAllowed]
      any: [exceeding approved, cores quota]
    # The first text is also the end of ZonalAllocationFailed.
    - class: Capacity
      any: [AllocationFailed, SkuNotAvailable]

- name: DigitalOcean
  rules:
    - class: Quota
      unmistakable: true
      any: [will exceed your droplet limit]
    # DigitalOcean says this both of a size that has sold out and of one that the region never had.
    - class: Capacity
      any: [size is not available in this region]

- name: GCP
  rules:
    # A bare "Quota exceeded" is how Google's APIs begin a rate limit.
    - class: Quota
      any: [QUOTA_EXCEEDED]
    - class: Quota
      all: ["Quota '", "' exceeded"]
    - class: Capacity
      unmistakable: true
      any: [ZONE_RESOURCE_POOL_EXHAUSTED]
    - class: Capacity
      any: [STOCKOUT, does not have enough resources]

- name: Hetzner
  rules:
    - class: Quota
      any: [resource_limit_exceeded]
    - class: Capacity
      any: [resource_unavailable, error during placement]

- name: OCI
  rules:
    - class: Quota
      any:
        - the following service limits were exceeded
        - the following compartment quotas were exceeded
    - class: Capacity
      any: [out of host capacity]

- name: OpenStack
  rules:
    - class: Quota
      unmistakable: true
      any:
        - quota exceeded for cores
        - quota exceeded for instances
        - quota exceeded for ram
        - quota exceeded for volumes
        - quota exceeded for gigabytes
        - quota exceeded for resources
        - VolumeSizeExceedsAvailableQuota
    - class: Quota
      any:
        - quota exceeded
        - VolumeLimitExceeded
        - OverQuota
    - class: Capacity
      unmistakable: true
      any: [NoValidHost, no valid host was found]
    - class: Capacity
      any: [exhausted all hosts]

- name: vSphere
  rules:
    # vCenter words its errors in the session's language. These are the English ones.
    - class: Capacity
      any: [insufficient disk space on datastore, insufficient resources]
