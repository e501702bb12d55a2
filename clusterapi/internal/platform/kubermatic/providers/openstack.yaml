name: OpenStack
match: [openstack]
cloud: OpenStack
source: kubermatic/machine-controller f1068332a
run: false
limits: Before v1.66, a server that fails after it was accepted ends as a Timeout.
events:
  errors: [ReconcilingError]
  successes: [Created, InstanceFound]
