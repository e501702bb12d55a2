name: Azure
match: [azure]
cloud: Azure
source: kubermatic/machine-controller f1068332a
run: false
limits: If Azure accepts a VM and then fails to allocate it, the provider takes it for a working one, and it ends as a Timeout.
events:
  errors: [ReconcilingError]
  successes: [Created, InstanceFound]
