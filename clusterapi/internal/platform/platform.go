package platform

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// The API groups that scaletx knows.
const (
	clusterAPIGroup = "cluster.x-k8s.io"
	kubermaticGroup = "cluster.k8s.io"
	openShiftGroup  = "machine.openshift.io"
)

// platform is what sets one machine API apart from the others.
type platform struct {
	// kinds are those that it has beside MachineSets and Machines.
	kinds []machineapi.Kind
	// clusterLabel names the cluster of a group that has no spec.clusterName.
	clusterLabel string
	// markKeys are the annotations that put a Machine first in line for deletion.
	// An empty value counts only with emptyMarks.
	markKeys   []string
	emptyMarks bool
	// ranking returns how a MachineSet with this spec.deletePolicy picks its victims.
	ranking func(deletePolicy string) ranking
	// countsDeleting is set if a Machine that is deleting still takes up a replica.
	countsDeleting bool
	// revisionKey orders the MachineSets of a MachineDeployment.
	revisionKey string
	// keepsCopies is set if a MachineSet keeps the annotations that its
	// MachineDeployment has dropped, and logs each change in historyKey.
	keepsCopies bool
	historyKey  string
	// rewritesTemplates is set if admission can change the template on any update.
	rewritesTemplates bool
	// machine fills in what the platform's own fields say of a Machine.
	machine func(m *Machine, u *unstructured.Unstructured, wire wireMachine) []cloudError
}

// platformOf takes an unknown group for Cluster API under another name.
func platformOf(group string) platform {
	p := platform{clusterLabel: group + "/cluster-name", markKeys: []string{group + "/delete-machine"}}
	switch group {
	case kubermaticGroup:
		p.kinds, p.machine = []machineapi.Kind{machineapi.MachineDeployment}, kubermaticMachine
		p.ranking = kubermaticRanking
		p.revisionKey = "machinedeployment.clusters.k8s.io/revision"
		p.keepsCopies, p.historyKey, p.rewritesTemplates = true, p.revisionKey+"-history", true
	case openShiftGroup:
		p.kinds, p.machine = []machineapi.Kind{healthCheckKind}, openShiftMachine
		p.ranking = openShiftRanking
		p.clusterLabel = group + "/cluster-api-cluster"
		p.markKeys = append(p.markKeys, group+"/cluster-api-delete-machine")
	default:
		p.kinds, p.machine = []machineapi.Kind{machineapi.MachineDeployment, machineapi.MachinePool, clusterKind, healthCheckKind}, clusterAPIMachine
		p.revisionKey, p.emptyMarks, p.countsDeleting = "machinedeployment.clusters.x-k8s.io/revision", true, true
		p.ranking = clusterAPIRanking
	}
	return p
}

func (p platform) has(kind machineapi.Kind) bool {
	return kind == machineapi.MachineSet || kind == machineKind || slices.Contains(p.kinds, kind)
}

// marked reports whether the platform takes this annotation for a delete mark.
func (p platform) marked(annotations map[string]string, key string) bool {
	value, present := annotations[key]
	return value != "" || present && p.emptyMarks
}

// Platform is one machine API.
type Platform interface{}
