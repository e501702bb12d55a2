name: GCP
match: [GCPMachineProviderSpec]
cloud: GCP
source: openshift/machine-api-provider-gcp 065e2b60
run: false
limits: If an insert fails after it was accepted, the cause is lost.
rules:
  # The provider checks the quota for GPUs itself, before it asks for an instance.
  - class: Quota
    any: ["Quota exceeded. Metric:"]
