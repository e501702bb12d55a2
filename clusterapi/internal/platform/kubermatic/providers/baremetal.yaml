name: Bare metal
match: [baremetal]
source: kubermatic/machine-controller f1068332a
run: false
limits: A host that cannot be provisioned ends as a Timeout.
