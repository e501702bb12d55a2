name: OpenStack
match: [openstack]
cloud: OpenStack
source: kubermatic/machine-controller v1.63.0
events: {errors: [ReconcilingError], successes: [Created]}
