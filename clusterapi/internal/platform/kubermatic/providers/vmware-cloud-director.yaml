name: VMware Cloud Director
match: [vmware-cloud-director]
source: kubermatic/machine-controller f1068332a
run: false
limits: A refusal for quota or capacity ends as a Timeout.
