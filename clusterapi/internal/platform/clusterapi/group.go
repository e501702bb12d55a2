package clusterapi

import (
	"cmp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/wire"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/internal/util/safetext"
)

var managedByOther = cause.Define("annotation " + clusterv1.ReplicasManagedByAnnotation + " is %q, so another scaler manages it; " +
	"to have scaletx scale it instead, stop that scaler, wait until spec.replicas equals the number of its nodes, and only then take that annotation off")

func readGroup(g wire.Group) platform.GroupReport {
	report := platform.GroupReport{
		CreateBlocked:  createBlocked(&g.Status.Status),
		CreatesNothing: g.Annotations[clusterv1.DisableMachineCreateAnnotation] == "true",
		OnDelete:       g.Strategy == string(clusterv1.OnDeleteMachineDeploymentStrategyType),
		// From Cluster API 1.11 on, a reconcile that ends in an error sets the conditions, and leaves status.observedGeneration as it was.
		Attempted: g.Status.ConditionsObserved(clusterv1.ScalingUpCondition, clusterv1.ScalingDownCondition),
	}
	if scaler, set := g.Annotations[clusterv1.ReplicasManagedByAnnotation]; set && scaler != "false" {
		// While the annotation is there, spec.replicas only follows the cloud, and may be behind it.
		report.OtherScaler = managedByOther.With(safetext.Abridge(scaler))
	}
	readRancherPool(&g, &report)
	return report
}

// createBlocked returns the controller's message on why it makes no Machine, or "".
func createBlocked(status *wire.Status) string {
	if refused := status.Conditions(string(clusterv1.MachinesCreatedV1Beta1Condition), metav1.ConditionFalse); len(refused) > 0 {
		return safetext.Clean(cmp.Or(refused[0].Message, refused[0].Reason))
	}
	if scaling := status.Conditions(clusterv1.ScalingUpCondition, metav1.ConditionTrue); len(scaling) > 0 {
		return safetext.Clean(scaling[0].Message)
	}
	return ""
}

func (clusterAPI) ReadCluster(status wire.Status) (connected, disconnected bool) {
	const probe = clusterv1.ClusterRemoteConnectionProbeCondition
	return status.Is(probe, metav1.ConditionTrue), status.Is(probe, metav1.ConditionFalse)
}

var noPausedCondition = cause.New("scaletx cannot tell whether its Cluster is paused, as Cluster API before 1.9 sets no Paused condition; grant list and watch on clusters")

func (clusterAPI) HidesPause(version string, status wire.Status) cause.Cause {
	if version != "v1beta1" || hasPausedCondition(&status) {
		return cause.Cause{}
	}
	return noPausedCondition
}

// hasPausedCondition holds of every group that Cluster API 1.9 or later has reconciled, and of none before.
func hasPausedCondition(status *wire.Status) bool {
	return status.Is(clusterv1.PausedCondition, metav1.ConditionTrue) || status.Is(clusterv1.PausedCondition, metav1.ConditionFalse)
}

var unhealthyTies = cause.Define("Cluster API before 1.9 ranks a Machine that is booting or unhealthy with the marked ones; " +
	`wait until it is healthy, or give MachineSet %s the deletePolicy "Oldest" or "Newest", through its MachineDeployment if it has one`)

// Ranking allows for Cluster API 1.7 and 1.8, whose policy Random gives a mark no more weight than a missing or unhealthy Node.
// Every release puts a Machine that has no Node before a working one, under every policy.
func (clusterAPI) Ranking(set *wire.Group) platform.Ranking {
	status := &set.Status
	before19 := strings.HasSuffix(set.APIVersion, "/v1beta1") && status.ObservedGeneration > 0 && !hasPausedCondition(&status.Status)
	if random := set.DeletePolicy == "" || set.DeletePolicy == string(clusterv1.RandomMachineSetDeletionOrder); before19 && random {
		return platform.Ranking{UnhealthyTie: true, Tie: unhealthyTies}
	}
	return platform.Ranking{}
}
