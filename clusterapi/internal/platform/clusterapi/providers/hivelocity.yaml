name: Hivelocity
match: [HivelocityMachine.infrastructure.cluster.x-k8s.io]
source: hivelocity/cluster-api-provider-hivelocity 5c192f52
run: false
limits: A lack of devices and a refusal to provision one are both retried, and end as a Timeout.
rules:
  - class: Waiting
    any: [NoAvailableDevice]
  - class: Vanished
    any: [DeviceNotFound]
