name: Anexia
match: [anexia]
source: kubermatic/machine-controller f1068332a
run: false
limits: A shortage of anything but IP addresses ends as a Timeout.
