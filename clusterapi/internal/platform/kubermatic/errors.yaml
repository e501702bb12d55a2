# Error texts that machine-controller itself writes, whatever the provider. ../errorrules/clouds.yaml describes a rule.

# status.errorReason is CreateError whatever went wrong. The provider's own reason shows only in the message.
- class: Capacity
  any: [type = InsufficientResources]
