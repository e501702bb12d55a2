# Error texts that OpenShift's Machine API itself writes, whatever the provider. ../errorrules/clouds.yaml describes a rule.
# There are none: it reports a lost instance by a condition, which machine.go reads.
[]
