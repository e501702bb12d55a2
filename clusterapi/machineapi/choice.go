package machineapi

// Choice names a machine API by its API group and version, such as "machine.openshift.io" and "v1beta1". What is left empty is detected.
type Choice struct {
	Group   string
	Version string
}
