- name: AWS
  rules:
    - {class: Quota, unmistakable: true, any: [VcpuLimitExceeded, your current vCPU limit]}
    - {class: Capacity, unmistakable: true, any: [InsufficientInstanceCapacity]}
- name: OpenStack
  rules:
    - {class: Quota, any: [quota exceeded, overLimit]}
    - {class: Quota, unmistakable: true, any: [quota exceeded for cores, quota exceeded for instances, quota exceeded for ram, quota exceeded for volumes, VolumeSizeExceedsAvailableQuota]}
    - {class: Capacity, unmistakable: true, any: [no valid host was found, NoValidHost]}
