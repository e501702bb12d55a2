# Error texts that Cluster API itself writes, whatever the provider. ../errorrules/clouds.yaml describes a rule.

# Someone has deleted the InfraMachine of a Machine that was provisioned.
- class: Vanished
  any: [has been deleted while the Machine still exists]
