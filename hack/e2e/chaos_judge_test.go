package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
)

// stockTaint is what cluster-autoscaler puts on a Node that it has chosen to remove.
const stockTaint = "ToBeDeletedByClusterAutoscaler"

// decrementTakesEffect is how long after a decrement a deletion may still be put down to it.
const decrementTakesEffect = time.Minute

// verdict is what a cluster's history shows. It rests on nothing that scaletx says of itself.
// On the rig a Machine and its Node have the same name.
type verdict struct {
	breaches                   []string
	scalings, deleted, drained int

	replicas map[string]int32
	machines map[string]*clusterv1.Machine
	nodes    map[string]*corev1.Node
	pods     map[string]*corev1.Pod
	// givenUp is when the replicas of a Node's group were last lowered while the Node was chosen and drained. An
	// autoscaler that got no answer may put that Node back in service, but the decrement cannot be taken back.
	givenUp map[string]time.Time
}

// replay goes through the changes, and judges each by the state of the cluster at that moment.
func replay(changes []rig.Change, limits map[string]bounds) *verdict {
	v := &verdict{
		replicas: map[string]int32{}, machines: map[string]*clusterv1.Machine{}, nodes: map[string]*corev1.Node{},
		pods: map[string]*corev1.Pod{}, givenUp: map[string]time.Time{},
	}
	for _, change := range changes {
		switch o := change.Object.(type) {
		case *clusterv1.MachineDeployment:
			v.scale(o.Name, *o.Spec.Replicas, limits[o.Name], change.Seen)
		case *clusterv1.Machine:
			if old := v.machines[o.Name]; old != nil && old.DeletionTimestamp == nil && (change.Gone || o.DeletionTimestamp != nil) {
				v.deletion(o.Name, change.Seen)
			}
			store(v.machines, o, change.Gone)
		case *corev1.Node:
			store(v.nodes, o, change.Gone)
		case *corev1.Pod:
			store(v.pods, o, change.Gone)
		}
	}
	return v
}

func store[T client.Object](objects map[string]T, o T, gone bool) {
	if objects[o.GetName()] = o; gone {
		delete(objects, o.GetName())
	}
}

func (v *verdict) scale(group string, replicas int32, limit bounds, at time.Time) {
	old, known := v.replicas[group]
	if known && replicas == old {
		return
	}
	if v.replicas[group] = replicas; known {
		v.scalings++
	}
	if replicas < limit.min || replicas > limit.max {
		v.breach(at, fmt.Sprintf("%s has %d replicas, outside %d to %d", group, replicas, limit.min, limit.max))
	}
	for name, node := range v.nodes {
		if replicas < old && node.Labels[rig.GroupLabel] == group && v.chosenAndDrained(node) {
			v.givenUp[name] = at
		}
	}
}

func (v *verdict) deletion(machine string, at time.Time) {
	v.deleted++
	node := v.nodes[machine]
	switch {
	case node == nil:
	case v.chosenAndDrained(node), at.Sub(v.givenUp[machine]) < decrementTakesEffect:
		v.drained++
	case nodeIsReady(node) && len(v.runningOn(node)) > 0:
		v.breach(at, fmt.Sprintf("%s was deleted while its Node was Ready and ran %s", machine, v.runningOn(node)))
	}
}

func (v *verdict) breach(at time.Time, text string) {
	v.breaches = append(v.breaches, at.Format(chaosTime)+" "+text)
}

func (v *verdict) chosenAndDrained(node *corev1.Node) bool {
	chosen := slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == stockTaint || t.Key == karpv1.DisruptedTaintKey })
	return chosen && len(v.runningOn(node)) == 0
}

func (v *verdict) runningOn(node *corev1.Node) (pods []string) {
	for name, pod := range v.pods {
		if pod.Spec.NodeName == node.Name && pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil {
			pods = append(pods, name)
		}
	}
	slices.Sort(pods)
	return pods
}

// A chaos run that passes means something only if the judge can fail it.
func TestChaosJudge(t *testing.T) {
	t.Parallel()
	named := metav1.ObjectMeta{Name: "m", Labels: map[string]string{rig.GroupLabel: "g"}}
	replicas := func(n int32) rig.Change {
		return rig.Change{Object: &clusterv1.MachineDeployment{ObjectMeta: metav1.ObjectMeta{Name: "g"}, Spec: clusterv1.MachineDeploymentSpec{Replicas: &n}}}
	}
	node := func(ready corev1.ConditionStatus, taint string) rig.Change {
		return rig.Change{Object: &corev1.Node{
			ObjectMeta: named, Spec: corev1.NodeSpec{Taints: []corev1.Taint{{Key: taint}}},
			Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready}}},
		}}
	}
	machine := rig.Change{Object: &clusterv1.Machine{ObjectMeta: named}}
	deleting := rig.Change{Object: &clusterv1.Machine{ObjectMeta: metav1.ObjectMeta{Name: "m", DeletionTimestamp: new(metav1.Now())}}}
	pod := rig.Change{Object: &corev1.Pod{Spec: corev1.PodSpec{NodeName: "m"}, Status: corev1.PodStatus{Phase: corev1.PodRunning}}}
	evicted := rig.Change{Object: pod.Object, Gone: true}
	inService, chosen := node(corev1.ConditionTrue, "other"), node(corev1.ConditionTrue, stockTaint)
	// Each change takes ten seconds.
	aWhile := slices.Repeat([]rig.Change{inService}, 6)

	for name, tc := range map[string]struct {
		changes  []rig.Change
		breaches int
	}{
		"a busy node":                  {[]rig.Change{replicas(1), deleting, evicted, deleting}, 1},
		"a busy node with no warning":  {[]rig.Change{{Object: machine.Object, Gone: true}}, 1},
		"chosen but not drained":       {[]rig.Change{chosen, replicas(1), deleting}, 1},
		"chosen and drained":           {[]rig.Change{chosen, evicted, replicas(1), deleting}, 0},
		"not Ready":                    {[]rig.Change{node(corev1.ConditionUnknown, "other"), deleting}, 0},
		"back before the decrement":    {[]rig.Change{chosen, evicted, inService, pod, replicas(1), deleting}, 1},
		"back after the decrement":     {[]rig.Change{chosen, evicted, replicas(1), inService, pod, deleting}, 0},
		"back long after a decrement":  {slices.Concat([]rig.Change{chosen, evicted, replicas(1), pod}, aWhile, []rig.Change{deleting}), 1},
		"above and below their bounds": {[]rig.Change{replicas(3), replicas(4), replicas(4), replicas(0)}, 2},
	} {
		changes := append([]rig.Change{replicas(2), machine, inService, pod}, tc.changes...)
		for i := range changes {
			changes[i].Seen = time.Unix(int64(10*i), 0)
		}
		equal(t, "breaches for "+name, len(replay(changes, map[string]bounds{"g": {1, 3}}).breaches), tc.breaches)
	}
}
