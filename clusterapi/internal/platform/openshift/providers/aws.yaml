name: AWS
match: [AWSMachineProviderConfig]
cloud: AWS
source: openshift/machine-api-provider-aws 10718580c
run: false
# An instance that was just launched has the same status as one that vanished before EC2 had listed it. The actuator
# writes these Events only when it has looked for the instance and not found it. EC2 may be slow to list a new
# instance, so one look is not enough.
events:
  errors: [FailedCreate]
  successes: [Create]
  repeatedFor: 30s
rules:
  - class: Vanished
    any: [Machine was already created]
  # The webhook only warns of a providerSpec that has no kind, so the provider may be unknown.
  - class: Vanished
    unmistakable: true
    all: [Instance i-, is in a terminated state]
