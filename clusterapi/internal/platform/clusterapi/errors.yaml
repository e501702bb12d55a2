# Error texts that Cluster API or one of its infrastructure providers writes.
# A text of the cloud itself goes in ../errorrules/clouds.yaml, which also describes the format.

# A wait for a bare-metal host is not a failure, however it is worded.
- class: Waiting
  any:
    - no available host # Metal3, Hetzner
    - NoAvailableHost # Hetzner
    - AssociateBareMetalHostFailed # Metal3
    - AssociateBMHFailed
    - unassigned instance not found # KubeKey

- class: Vanished
  any:
    - InstanceTerminated # AWS
    - InstanceNotFound # AWS, OpenStack
    - InstanceDeleted # OpenStack
    - has been deleted while the Machine still exists # Cluster API, of the InfraMachine

# The provider has stopped trying, and gives no cause that a rule of another class knows.
- class: Error
  any:
    - InstanceStateError # OpenStack
    - ServerCreateFailedIrrecoverableError # Hetzner
    - CreationFailedIrrecoverably
