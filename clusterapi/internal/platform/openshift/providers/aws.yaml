name: AWS
match: [AWSMachineProviderConfig]
cloud: AWS
source: openshift/machine-api-provider-aws 10718580c
events: {errors: [FailedCreate], successes: [Create], repeatedFor: 30s}
rules:
  - {class: Vanished, any: [Machine was already created]}
