name: vSphere
match: [vsphere]
cloud: vSphere
source: kubermatic/machine-controller f1068332a
run: false
limits: A VM that is cloned but cannot be powered on ends as a Timeout.
