name: AWS
match: [AWSMachineProviderConfig]
cloud: AWS
source: openshift/machine-api-provider-aws 10718580c
run: true
limits: An instance that EC2 takes over 80 s to list is taken to have vanished.
# An instance that was just launched has the same status as one that vanished before EC2 had listed it. The actuator
# writes these Events only when it has looked for the instance and not found it. EC2 may be slow to list a new
# instance, so one look is not enough. In a burst the looks come about 1, 2, 5, 10, 20, 40 and 80 s after the launch, and
# otherwise after 20, 40 and 80 s. In both cases, the look after 80 s is the first by which the Events span a minute.
events:
  errors: [FailedCreate]
  successes: [Create]
  repeatedFor: 1m
rules:
  - class: Vanished
    any: [Machine was already created]
  # The webhook only warns of a providerSpec that has no kind, so the provider may be unknown.
  - class: Vanished
    unmistakable: true
    all: [Instance i-, is in a terminated state]
