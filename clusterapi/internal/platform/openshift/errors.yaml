# Error texts that OpenShift's Machine API or one of its providers writes.
# A text of the cloud itself goes in ../errorrules/clouds.yaml, which also describes the format.

- class: Vanished
  any:
    - is in a terminated state # AWS
