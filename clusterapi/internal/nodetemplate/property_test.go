package nodetemplate_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/scaletx/scaletx/clusterapi/internal/nodetemplate"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/platformtest"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/wire"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// life is one random group, and the Nodes that it has over time.
type life struct {
	*rand.Rand
	t     *testing.T
	group *unstructured.Unstructured
	// model is what every Node of the group is, once it has started.
	model corev1.Node
	nodes []*corev1.Node
	// declared holds the labels that the owner's annotation gives.
	declared map[string]string
	// booted counts its Nodes so far, and settled is set once they are old.
	booted  int
	settled bool
}

func pick[T any](r *rand.Rand, options ...T) T { return options[r.IntN(len(options))] }

func (l *life) some(options ...string) []string {
	return slices.DeleteFunc(options, func(string) bool { return l.IntN(2) == 0 })
}

func newLife(t *testing.T, seed uint64) *life {
	l := &life{Rand: rand.New(rand.NewPCG(seed, 0)), t: t, declared: map[string]string{}}
	l.model.Labels = map[string]string{corev1.LabelOSStable: pick(l.Rand, "linux", "windows"), corev1.LabelArchStable: pick(l.Rand, "amd64", "arm64")}
	for _, key := range l.some(corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone, corev1.LabelInstanceTypeStable, "topology.cinder.csi.openstack.org/zone",
		"team", "nvidia.com/gpu.product", "feature.node.kubernetes.io/cpu-cpuid.AVX2", "cluster-api/accelerator", "node.openshift.io/os_id") {
		l.model.Labels[key] = pick(l.Rand, "a", "true", "m5.large")
	}
	for _, key := range l.some("node-role.kubernetes.io/worker", "spot") {
		l.model.Labels[key] = ""
	}
	for _, key := range l.some("dedicated", "nvidia.com/gpu", "node.kubernetes.io/role") {
		l.model.Spec.Taints = append(l.model.Spec.Taints, corev1.Taint{Key: key, Value: pick(l.Rand, "", "x"), Effect: pick[corev1.TaintEffect](l.Rand, "NoSchedule", "NoExecute", "PreferNoSchedule")})
	}
	capacity, allocatable := corev1.ResourceList{}, corev1.ResourceList{}
	add := func(name corev1.ResourceName, amount, reserved int64) {
		capacity[name], allocatable[name] = *resource.NewQuantity(amount, resource.BinarySI), *resource.NewQuantity(amount-reserved, resource.BinarySI)
	}
	add("cpu", 4, l.Int64N(2))
	add("memory", 16<<30-l.Int64N(1<<30), l.Int64N(2<<30))
	add("pods", pick[int64](l.Rand, 29, 110, 250), 0)
	add("ephemeral-storage", 80<<30, pick[int64](l.Rand, 8<<30, 80<<30))
	for _, name := range l.some("hugepages-2Mi", "hugepages-1Gi", "nvidia.com/gpu", "intel.com/sriov", "attachable-volumes-aws-ebs") {
		add(corev1.ResourceName(name), pick[int64](l.Rand, 0, 4, 1<<30), 0)
	}
	l.model.Status = corev1.NodeStatus{Capacity: capacity, Allocatable: allocatable}

	annotations := map[string]string{}
	for _, pair := range l.some("cpu=4", "memory=16Gi", "maxPods=110", "ephemeral-disk=100Gi") {
		key, value, _ := strings.Cut(pair, "=")
		annotations[capacityKey+key] = value
	}
	var items []string
	for _, key := range l.some("team", "only-declared") {
		l.declared[key], items = "declared", append(items, key+"=declared")
	}
	annotations[capacityKey+"labels"] = strings.Join(items, ",")
	l.group = platformtest.Object(t, "spec: {template: {spec: {version: v1.36.0, infrastructureRef: {apiVersion: infra/v1beta1, kind: T, name: a, namespace: ns}}}}")
	l.group.SetAnnotations(annotations)
	return l
}

// learn shows the group its Nodes until it has nothing more to write. Each time is after a restart, so only the annotation carries over.
func (l *life) learn() {
	l.t.Helper()
	for writes := 0; ; writes++ {
		f := platform.GroupObjects{Group: platformtest.Group(l.t, machineapi.MachineDeployment, l.group)}
		nodes := map[*platform.Machine]*corev1.Node{}
		for _, n := range l.nodes {
			f.Machines = append(f.Machines, &platform.Machine{State: planner.Machine{Created: n.CreationTimestamp.Time}})
			nodes[f.Machines[len(f.Machines)-1]] = n
		}
		record := f.Learn(func(m *platform.Machine) (nodetemplate.Sample, bool) {
			return nodetemplate.Sample{NodeTraits: nodetemplate.TraitsOf(nodes[m]), Name: nodes[m].Name, Created: nodes[m].CreationTimestamp.Time, Settled: l.settled}, true
		})
		if record == "" {
			return
		}
		if writes > 0 {
			l.t.Fatalf("the same Nodes cause a second write: %s", record)
		}
		annotations := l.group.GetAnnotations()
		annotations[wellknown.LearnedAnnotation] = record
		l.group.SetAnnotations(annotations)
	}
}

// boot adds a Node that at first has startup taints, and lacks the labels and devices that agents add.
func (l *life) boot(name string) {
	n := l.model.DeepCopy()
	n.Name, n.Spec.ProviderID = name, "aws:///zone/i-"+name
	l.booted++
	n.CreationTimestamp.Time, n.Labels[corev1.LabelHostname] = storedTime.AddDate(0, 0, l.booted), name
	for _, key := range l.some("topology.topolvm.io/node", "k3s.io/name", "machine-controller/owned-by") {
		n.Labels[key] = name
	}
	young := n.DeepCopy()
	for _, key := range l.some("topology.cinder.csi.openstack.org/zone", "nvidia.com/gpu.product", "feature.node.kubernetes.io/cpu-cpuid.AVX2") {
		delete(young.Labels, key)
	}
	for _, key := range l.some("node.cilium.io/agent-not-ready", "example.com/warming-up", "node.cloudprovider.kubernetes.io/uninitialized") {
		young.Spec.Taints = append(young.Spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
	}
	delete(young.Status.Capacity, "nvidia.com/gpu")
	delete(young.Status.Allocatable, "nvidia.com/gpu")
	l.nodes = append(l.nodes, young)
	l.learn()
	l.nodes[len(l.nodes)-1] = n
	l.learn()
}

// disturb does to one Node what people and controllers do, none of which says anything of the next Node.
func (l *life) disturb(n *corev1.Node) {
	switch l.IntN(5) {
	case 0:
		n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: "repairs-" + n.Name, Effect: corev1.TaintEffectNoSchedule})
	case 1:
		n.Labels["ingress-"+n.Name] = "true"
	case 2:
		n.Labels["by-hand"] = "true"
		n.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: "kubectl-label", FieldsV1: metav1.NewFieldsV1(`{"f:metadata":{"f:labels":{"f:by-hand":{}}}}`)}}
	case 3:
		for _, other := range l.nodes {
			other.Labels["upgrading"] = "true"
		}
		l.learn()
		for _, other := range l.nodes {
			delete(other.Labels, "upgrading")
		}
	}
	l.learn()
}

// editHarmlessly changes the group in ways that cannot change its Nodes.
func (l *life) editHarmlessly() {
	spec := wire.FieldsOf(l.group).Object("spec").Object("template").Object("spec").Map()
	for _, edit := range l.some("drain", "ready", "version", "annotation") {
		switch edit {
		case "drain":
			spec["deletion"] = map[string]any{"nodeDrainTimeoutSeconds": int64(60)}
		case "ready":
			spec["minReadySeconds"] = int64(5)
		case "version":
			spec["infrastructureRef"] = map[string]any{"apiGroup": "infra", "kind": "T", "name": "a"}
		case "annotation":
			annotations := l.group.GetAnnotations()
			annotations[capacityKey+"taints"] = ""
			l.group.SetAnnotations(annotations)
		}
	}
}

func TestTemplateAtZeroIsTheNode(t *testing.T) {
	for seed := range uint64(500) {
		l := newLife(t, seed)
		for i := range 1 + l.IntN(3) {
			l.boot(fmt.Sprint("node-", i))
		}
		l.settled = true
		for _, n := range l.nodes {
			l.disturb(n)
		}
		for len(l.nodes) > 0 {
			i := l.IntN(len(l.nodes))
			l.nodes[i].Spec.Taints = append(l.nodes[i].Spec.Taints, corev1.Taint{Key: "ToBeDeletedByClusterAutoscaler", Effect: corev1.TaintEffectNoSchedule})
			l.learn()
			l.nodes = slices.Delete(l.nodes, i, i+1)
			l.learn()
		}
		l.editHarmlessly()

		template := l.template()
		got := corev1.Node{Spec: corev1.NodeSpec{Taints: template.Taints}, Status: corev1.NodeStatus{Capacity: template.Capacity, Allocatable: template.Allocatable}}
		got.Labels = template.Labels
		maps.Copy(l.model.Labels, l.declared)
		if diff := cmp.Diff(l.model, got, cmpopts.SortSlices(func(a, b corev1.Taint) bool { return a.Key < b.Key })); diff != "" {
			t.Fatalf("seed %d (-Node +template):\n%s", seed, diff)
		}
	}
}

func TestLearnedRecordIsBounded(t *testing.T) {
	l := newLife(t, 1)
	long := strings.Repeat("x", 50)
	for generation := range 5 {
		n := l.model.DeepCopy()
		n.Name = fmt.Sprint("node-", generation)
		for i := range 2000 {
			key := fmt.Sprintf("%[1]s.%[1]s.%[1]s/%[1]s-%d-%d", long, generation, i)
			n.Labels[key], n.Status.Capacity[corev1.ResourceName(key)], n.Status.Allocatable[corev1.ResourceName(key)] = long, resource.MustParse("1"), resource.MustParse("1")
			n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: key, Value: long, Effect: corev1.TaintEffectNoSchedule})
		}
		l.nodes = []*corev1.Node{n}
		l.learn()
		if size := len(l.group.GetAnnotations()[wellknown.LearnedAnnotation]); size > 64<<10 {
			t.Fatalf("the record has %d bytes", size)
		}
	}
	if got := l.template(); got.Capacity == nil || got.Labels[corev1.LabelArchStable] != l.model.Labels[corev1.LabelArchStable] {
		t.Errorf("what matters most was crowded out: %v", got.Allocatable.Memory())
	}
}

func TestOwnerWinsOverWhatWasLearned(t *testing.T) {
	l := newLife(t, 1)
	l.model.Spec.Taints = []corev1.Taint{{Key: "a", Value: "seen", Effect: "NoSchedule"}, {Key: "of-the-template", Effect: "NoSchedule"}}
	l.model.Labels["node-role.kubernetes.io/db"] = ""
	l.group = platformtest.Object(t, `
metadata: {annotations: {`+capacityKey+`memory: 16Gi}}
spec: {template: {metadata: {labels: {node-role.kubernetes.io/db: ""}}, spec: {taints: [{key: of-the-template, effect: NoSchedule}]}}}`)
	l.boot("node")
	edited := platformtest.Object(t, "spec: {template: {spec: {}}}")
	edited.SetAnnotations(map[string]string{
		capacityKey + "memory": "32Gi", capacityKey + "taints": "a=declared:NoSchedule", wellknown.LearnedAnnotation: l.group.GetAnnotations()[wellknown.LearnedAnnotation],
	})
	got := platformtest.Group(t, machineapi.MachineDeployment, edited).Template(nil, "")
	_, role := got.Labels["node-role.kubernetes.io/db"]
	if got.Allocatable.Memory().String() != "32Gi" || got.Capacity.Cpu().Value() != 4 || role || len(got.Taints) != 1 || got.Taints[0].Value != "declared" {
		t.Errorf("got %+v", got)
	}
}

func TestWhatANodePoolGivesIsNotLearned(t *testing.T) {
	l := newLife(t, 1)
	l.model.Spec.Taints = []corev1.Taint{{Key: "both", Effect: "NoSchedule"}}
	inPool := l.model.DeepCopy()
	inPool.Name, inPool.Annotations = "first", map[string]string{wellknown.PoolTaintsAnnotation: "both:NoSchedule,pool:NoSchedule"}
	inPool.Labels["karpenter.sh/nodepool"], inPool.Labels["of-the-pool"] = "a", "a"
	inPool.Spec.Taints = append(inPool.Spec.Taints, corev1.Taint{Key: "pool", Effect: "NoSchedule"})
	inPool.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: "karpenter", FieldsV1: metav1.NewFieldsV1(`{"f:metadata":{"f:labels":{".":{},"f:of-the-pool":{}}}}`)}}
	l.model.CreationTimestamp.Time = storedTime
	for taints, n := range []*corev1.Node{inPool, &l.model} {
		l.nodes = []*corev1.Node{n}
		l.learn()
		if got := l.template(); len(got.Taints) != taints || got.Labels["of-the-pool"]+got.Labels["karpenter.sh/nodepool"] != "" {
			t.Errorf("after Node %q: got %v and %v", n.Name, got.Taints, got.Labels)
		}
	}
}

func (l *life) template() nodetemplate.Template {
	return platformtest.Group(l.t, machineapi.MachineDeployment, l.group).Template(nil, "")
}

func (l *life) declare(key, value string) {
	annotations := l.group.GetAnnotations()
	annotations[capacityKey+key] = value
	l.group.SetAnnotations(annotations)
	l.learn()
}

func TestNewSizeOutlastsTheOldNodes(t *testing.T) {
	l := newLife(t, 1)
	l.declare("cpu", "4")
	l.boot("old-node")
	l.declare("cpu", "16")
	if got := l.template().Allocatable["cpu"]; got.Value() != 16 {
		t.Errorf("beside the old Node: got %s", &got)
	}
	l.model.Status.Capacity["cpu"], l.model.Status.Allocatable["cpu"] = resource.MustParse("16"), resource.MustParse("15")
	l.boot("new-node")
	if got := l.template().Allocatable["cpu"]; got.Value() != 15 {
		t.Errorf("beside both: got %s", &got)
	}
}

func TestDoubtedTaintNeedsANewNode(t *testing.T) {
	for name, firstNode := range map[string]func(*life){
		"withdrawn": func(l *life) {
			l.declare("taints", "a:NoSchedule")
			l.boot("first-node")
			l.declare("taints", "")
		},
		"on an old Node": func(l *life) {
			l.settled = true
			l.boot("first-node")
		},
		"by hand": func(l *life) {
			l.model.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: "kubectl-taint"}}
			l.boot("first-node")
			l.model.ManagedFields, l.nodes[0].ManagedFields = nil, nil // The next writer takes the list over.
			l.learn()
		},
	} {
		l := newLife(t, 1)
		l.model.Spec.Taints = []corev1.Taint{{Key: "a", Effect: "NoSchedule"}}
		firstNode(l)
		before := l.template().Taints
		l.settled = false
		if l.boot("second-node"); len(before) != 0 || len(l.template().Taints) != 1 {
			t.Errorf("%s: got %v, and then %v", name, before, l.template().Taints)
		}
	}
}
