package compatibility

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// The keys are spelled out in these tests, so that a change to the product's constants fails them.

func TestEveryStoredGroupOpensWhole(t *testing.T) {
	forEachFixture(t, func(t *testing.T, f fixture) {
		group := f.view.Group
		if group.Unusable.Holds() || group.Misconfigured.Holds() || group.RestoredBy != "" || len(f.group.Settings.Problems) > 0 {
			t.Errorf("the group is refused: %+v, with the problems %q", group, f.group.Settings.Problems)
		}
		ledger, err := f.view.Ledger.Encode()
		check(t, err)
		equal(t, "the ledger, written back", ledger, f.stored.GetAnnotations()["scaletx.dev/ledger"])
		equal(t, "the enrolment, written back", f.group.Enrolment(), f.stored.GetAnnotations()["scaletx.dev/enrolled"])
	})
}

// The Machine that a group had before Karpenter came is not one that a claim may take. Those made since are.
func TestStoredEnrolmentTellsOldMachinesFromNew(t *testing.T) {
	for name, wantNew := range map[string]bool{"claim-adopted": false, "claim-raised": true} {
		f := openV010(t, name)
		equal(t, name+": the group is enrolled", f.view.Group.Enrolled, true)
		equal(t, name+": its Machine is new", f.view.Group.SinceEnrolment.Includes(&f.view.Machines[0]), wantNew)
	}
}

// Only the parts that are on the group and the Machine can be read here.
// TestUpgradeOfKarpenter in hack/e2e has Karpenter itself take up such NodeClaims.
func TestStoredClaimsKeepTheirMachinesAndDoNotDrift(t *testing.T) {
	for _, name := range []string{"adopted", "deployment", "drifted", "labelled", "later", "raised", "set"} {
		t.Run(name, func(t *testing.T) {
			f := openV010(t, "claim-"+name)
			annotations, machine := f.nodeClaim.GetAnnotations(), f.view.Machines[0]
			equal(t, "the claim's group", annotations["scaletx.dev/group"], f.group.ID().String())
			// If today's code hashed a template differently, Karpenter would replace every Machine of a MachineSet.
			equal(t, "the template has changed", annotations["scaletx.dev/revision"] != f.group.Revision, name == "drifted")
			if name == "raised" {
				equal(t, "the claim on a Machine that was not yet labelled", machine.Claim, "")
				return
			}
			equal(t, "the claim's Machine", annotations["scaletx.dev/machine"], f.group.Namespace+"/"+machine.Name)
			equal(t, "the Machine's claim", machine.Claim, string(f.nodeClaim.GetUID()))
			equal(t, "the Machine's claimant", machine.Claimant, "karpenter/fcb5850d-fe9a-4f4c-b367-ac35e929dc2b")
			equal(t, "the Machine is taken for the previous provider's", machine.ClaimedByPreviousProvider, false)
		})
	}
}

// The group is at zero, and no annotation describes its Nodes. The two that it had were in different zones.
func TestStoredLearningGivesTheTemplate(t *testing.T) {
	template := openV010(t, "learned").group.Template(nil, "")
	equal(t, "the CPUs", template.Allocatable.Cpu().String(), "8")
	equal(t, "the memory", template.Allocatable.Memory().String(), "32Gi")
	equal(t, "the instance type", template.Labels[corev1.LabelInstanceTypeStable], "large")
	equal(t, "the zone", template.Labels[corev1.LabelTopologyZone], "")

	equal(t, "a group with annotations is measured", openV010(t, "claim-set").group.Template(nil, "").Measured, true)
	equal(t, "a group whose template has changed is measured", openV010(t, "claim-drifted").group.Template(nil, "").Measured, false)
}

func TestStoredSettingsKeepTheirMeaning(t *testing.T) {
	f := openV010(t, "settings")
	equal(t, "the waits", f.group.Settings.Waits, planner.Policy{
		JoinTimeout: 21 * time.Minute, ShortageWait: 22 * time.Second, RetryWait: 23 * time.Second, VanishedWait: 24 * time.Second, ErrorWait: 25 * time.Second,
		HoldGrace: 26 * time.Minute, ResumeGrace: 27 * time.Second, BackoffInitial: 28 * time.Second, BackoffMax: 29 * time.Minute,
	})
	equal(t, "the group's recovery", f.group.Settings.Recovery, txn.DryRun)
	equal(t, "the Machine is kept from recovery", f.view.Machines[0].Exempt.Holds(), true)

	// Each of the other two settings lifts a refusal, which is back when the setting is taken off.
	without := func(key string) planner.Group {
		objects := readObjects(t, v010("settings"))
		annotations := objects[0].GetAnnotations()
		delete(annotations, key)
		objects[0].SetAnnotations(annotations)
		return parse(t, ownedByFlux(objects)).view.Group
	}
	with := parse(t, ownedByFlux(readObjects(t, v010("settings")))).view.Group
	equal(t, "scale-down is refused, with its setting and without", []bool{with.NoScaleDown.Holds(), without("scaletx.dev/scale-down").NoScaleDown.Holds()}, []bool{false, true})
	equal(t, "Flux keeps scaletx out, with its setting and without",
		[]bool{with.Misconfigured.Holds(), without("scaletx.dev/ignore-replica-owner").Misconfigured.Holds()}, []bool{false, true})
}

// ownedByFlux makes Flux the only field manager of the group's replicas.
func ownedByFlux(objects []*unstructured.Unstructured) []*unstructured.Unstructured {
	objects[0].SetManagedFields([]metav1.ManagedFieldsEntry{{
		Manager: "kustomize-controller", Operation: metav1.ManagedFieldsOperationApply, FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:replicas":{}}}`),
	}})
	return objects
}
