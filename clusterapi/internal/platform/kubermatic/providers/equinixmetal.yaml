name: Equinix Metal
match: [equinixmetal, packet]
source: kubermatic/machine-controller f1068332a
run: false
limits: A refusal for quota or capacity ends as a Timeout.
