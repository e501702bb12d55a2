name: OCI
match: [OCIMachine.infrastructure.cluster.x-k8s.io]
cloud: OCI
source: oracle/cluster-api-provider-oci f917d3c5
run: false
limits: If an instance fails after it was accepted, the class is Vanished, whatever the cause.
# A refused launch sets a condition that has no message. A try that works sets the provider ID.
events:
  errors: [ReconcileError]
  successes: [InstanceReady]
rules:
  - class: Vanished
    any:
      - Instance status "TERMINATED" is unexpected
      - Instance status "TERMINATING" is unexpected
