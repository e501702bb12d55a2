name: AWS
match: [aws]
cloud: AWS
source: kubermatic/machine-controller f1068332a
run: false
events:
  errors: [ReconcilingError]
  successes: [Created, InstanceFound]
rules:
  # The provider puts this in place of EC2's InstanceLimitExceeded.
  - class: Quota
    any: [reached the AWS quota]
