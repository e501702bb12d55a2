name: Edge and external
match: [edge, external]
source: kubermatic/machine-controller f1068332a
run: false
limits: These providers create no instance, so a Machine that no host joins ends as a Timeout.
