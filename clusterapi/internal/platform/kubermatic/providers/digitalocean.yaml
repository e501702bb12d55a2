name: DigitalOcean
match: [digitalocean]
cloud: DigitalOcean
source: kubermatic/machine-controller f1068332a
run: false
events:
  errors: [ReconcilingError]
  successes: [Created, InstanceFound]
