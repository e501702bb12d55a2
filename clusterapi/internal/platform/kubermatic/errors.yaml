# Error texts that Kubermatic's machine-controller writes.
# A text of the cloud itself goes in ../errorrules/clouds.yaml, which also describes the format.

- class: Quota
  any:
    - reached the AWS quota

- class: Capacity
  any:
    - type = InsufficientResources
