name: Hetzner Cloud
match: [hetzner]
cloud: Hetzner
source: kubermatic/machine-controller f1068332a
run: false
events:
  errors: [ReconcilingError]
  successes: [Created, InstanceFound]
