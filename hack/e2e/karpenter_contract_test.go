package e2e

import (
	"context"
	"fmt"
	"maps"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	karpv1alpha1 "sigs.k8s.io/karpenter/pkg/apis/v1alpha1"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
)

func TestKarpenterContract(t *testing.T) {
	cases := map[string]func(*testing.T, *rig.Cluster){
		"reserved": reservedCapacityIsUsedFirst, "volume": volumeWakesItsZone, "classcopy": memberLabelInTheMachineTemplate, "hugepages": hugePagesCountOnce,
		"devices": devicesWakeTheirGroup, "zoneless": podsMoveWithoutAZone, "fallback": fallbackNodeHasItsOwnPrice,
		"bootlabels": nodesTeachLabelsAndTaints, "oddbounds": oddBoundsEndNoProcess,
		"daemonset": daemonSetOfOneGroupCountsThere, "gpuprice": priceOverlayLeavesTheGPUs, "latelabel": lateLabelBuysOneNode,
	}
	underOneKarpenter(t, sampleOf(t, cases, "reserved", "hugepages", "devices", "daemonset", "gpuprice"), "--feature-gates=NodeOverlay=true")
}

// These cases share no cluster. The core counts every pending pod when it considers a node, so another case's pod
// would make it spend the claim's one Event on "Can't remove without creating 2 candidates".
func TestKarpenterFindsNoCheaperNode(t *testing.T) {
	soakOnly(t)
	t.Parallel()
	for name, run := range map[string]func(*testing.T, *rig.Cluster){"unpriced": guessReplacesNoNode, "overlay": overlayOutlivesARename} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := karpenterCluster(t)
			startKarpenter(t, c, c.Direct(), "--feature-gates=NodeOverlay=true")
			run(t, c)
		})
	}
}

func consolidating(changes ...func(*karpv1.NodePoolSpec)) func(*karpv1.NodePoolSpec) {
	return func(spec *karpv1.NodePoolSpec) {
		spec.Disruption.ConsolidationPolicy, spec.Disruption.ConsolidateAfter = karpv1.ConsolidationPolicyWhenEmptyOrUnderutilized, karpv1.MustParseNillableDuration("0s")
		for _, change := range changes {
			change(spec)
		}
	}
}

// consolidatingLater waits for staysThroughConsolidation. The core gives a claim only one Event on why it stays.
func consolidatingLater(spec *karpv1.NodePoolSpec) {
	consolidating()(spec)
	spec.Disruption.ConsolidateAfter = karpv1.MustParseNillableDuration("1h")
}

// staysThroughConsolidation has the core consider the group's one node, and find nothing cheaper. The group must have had just these sizes.
func (g *group) staysThroughConsolidation(sizes ...int32) {
	g.t.Helper()
	claim := g.agrees(1)[0]
	// A change of the NodePool has the core look once. If the claim is not Consolidatable yet by then, the
	// next look is 5 minutes later. So the NodePool is changed again once it is.
	g.patchPool(`{"spec":{"disruption":{"consolidateAfter":"1s"}}}`)
	until(g.t, "the claim to be Consolidatable", func() bool {
		check(g.t, g.Cluster.Workload.Client.Get(g.t.Context(), client.ObjectKeyFromObject(&claim), &claim))
		return claim.StatusConditions().IsTrue(karpv1.ConditionTypeConsolidatable)
	})
	g.patchPool(`{"spec":{"disruption":{"consolidateAfter":"0s"}}}`)
	coreReports(g.t, g.Cluster, claim.Name, "Can't replace with a cheaper node")
	g.went(sizes...)
}

func requesting(name corev1.ResourceName, amount string) func(*corev1.PodSpec) {
	return func(pod *corev1.PodSpec) {
		r := &pod.Containers[0].Resources
		r.Requests[name], r.Limits = resource.MustParse(amount), corev1.ResourceList{name: resource.MustParse(amount)}
	}
}

func both(a, b map[string]string) map[string]string {
	maps.Copy(a, b)
	return a
}

func reservedCapacityIsUsedFirst(t *testing.T, c *rig.Cluster) {
	reserved := member(t, c, rig.GroupSpec{Max: 1, Labels: []string{karpv1.CapacityTypeLabelKey + "=reserved"}, Annotations: price("0.5")})
	cheaper := member(t, c, rig.GroupSpec{Name: "-more", Annotations: price("0.1")})
	app := reserved.pool(nil, cheaper)
	equal(t, "the first pod's node", run(t, app, 1), reserved.rests(1).Joined())
	run(t, app, 2)
	equal(t, "the capacity type", reserved.agrees(1)[0].Labels[karpv1.CapacityTypeLabelKey], "reserved")
	cheaper.went(0, 1)
}

func volumeWakesItsZone(t *testing.T, c *rig.Cluster) {
	const key = "topology.cinder.csi.openstack.org/zone"
	none := member(t, c, rig.GroupSpec{Annotations: price("0.1")})
	wrong := member(t, c, rig.GroupSpec{Name: "-a", Labels: []string{key + "=a"}, Annotations: price("0.2")})
	right := member(t, c, rig.GroupSpec{Name: "-b", Labels: []string{key + "=b"}, Annotations: price("0.3")})
	size, modes := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}, []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	claim := &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "data", Annotations: map[string]string{"pv.kubernetes.io/bind-completed": "yes"}},
		Spec:       corev1.PersistentVolumeClaimSpec{VolumeName: "data", AccessModes: modes, Resources: corev1.VolumeResourceRequirements{Requests: size}},
	}
	check(t, c.Workload.Create(t.Context(), claim, &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "data"}, Spec: corev1.PersistentVolumeSpec{
		Capacity: size, AccessModes: modes,
		PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "cinder.csi.openstack.org", VolumeHandle: "data"}},
		NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{"b"}}},
		}}}},
	}}))
	plain := none.pool(nil, wrong, right)
	app := plain
	app.Name, app.Amend = "volume-user", func(pod *corev1.PodSpec) {
		pod.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}}}
	}
	equal(t, "the node of the pod with the volume", []string{scheduled(t, app)}, right.rests(1).Joined())
	node := run(t, plain, 1)
	equal(t, "the node of a pod without", node, none.rests(1).Joined())
	equal(t, "that node's label", none.node(node[0]).Labels[key], "")
	wrong.went(0)
}

func memberLabelInTheMachineTemplate(t *testing.T, c *rig.Cluster) {
	g := member(t, c, rig.GroupSpec{})
	check(t, g.Patch(t.Context(), `{"spec":{"template":{"metadata":{"labels":{"`+wellknown.MemberLabel+`":""}}}}}`))
	app := g.pool(nil)
	run(t, app, 1)
	g.agrees(1)
	run(t, app, 0)
	g.went(0, 1, 0)
}

func hugePagesCountOnce(t *testing.T, c *rig.Cluster) {
	g := member(t, c, rig.GroupSpec{CPUs: 1, Resources: []string{"hugepages-2Mi=2Gi"}})
	app := g.pool(nil)
	app.CPU, app.Amend = "100m", requesting(corev1.ResourceMemory, "1Gi")
	run(t, app, 1)
	g.learned()
	run(t, app, 2)
	g.went(0, 1, 2)
}

func devicesWakeTheirGroup(t *testing.T, c *rig.Cluster) {
	// Both have one instance type, so only the claim's driver tells them apart.
	large := []string{corev1.LabelInstanceTypeStable + "=large"}
	plain := member(t, c, rig.GroupSpec{Labels: large, Annotations: price("0.1")})
	g := member(t, c, rig.GroupSpec{Name: "-gpu", Labels: large, Taints: []string{"readiness.k8s.io/agent=:NoSchedule"},
		Annotations: both(price("1"), under(capacityKey, "dra-driver", draDriver, "gpu-count", "2"))})
	go agent{devices: 2}.run(t.Context(), g.Group)
	app := plain.pool(nil, g)
	priceOverlay(t, c, plain, "2", karpv1.NodePoolLabelKey, plain.ID.Name)
	app.Amend = withDevice(t, c, "gpu")
	equal(t, "the pod's node", []string{scheduled(t, app)}, g.rests(1).Joined())
	g.agrees(1)
	g.went(0, 1)
	plain.went(0)
}

func priceOverlayLeavesTheGPUs(t *testing.T, c *rig.Cluster) {
	large := []string{corev1.LabelInstanceTypeStable + "=large"}
	plain := member(t, c, rig.GroupSpec{Labels: large})
	g := member(t, c, rig.GroupSpec{Name: "-gpu", Labels: large, Resources: []string{"nvidia.com/gpu=1"}, Annotations: under(capacityKey, "gpu-type", "nvidia.com/gpu", "gpu-count", "1")})
	app := plain.pool(nil, g)
	priceOverlay(t, c, plain, "2", karpv1.NodePoolLabelKey, plain.ID.Name)
	app.Amend = requesting("nvidia.com/gpu", "1")
	equal(t, "the pod's node", run(t, app, 1), g.rests(1).Joined())
}

func podsMoveWithoutAZone(t *testing.T, c *rig.Cluster) {
	web := []string{"tier=web"}
	dear := member(t, c, rig.GroupSpec{Labels: web, Annotations: price("1.00")})
	class, pool := dear.NodePool()
	class.Spec.ScalableResourceSelector.MatchExpressions[0].Values = []string{dear.ID.Name, dear.ID.Name + "-cheap"}
	consolidating(require("tier", "web"))(&pool.Spec)
	check(t, c.Workload.Create(t.Context(), class, pool))
	app := rig.App{Cluster: c, Name: pool.Name, Selector: map[string]string{karpv1.NodePoolLabelKey: pool.Name}}
	run(t, app, 1)
	cheap := member(t, c, rig.GroupSpec{Name: "-cheap", Labels: web, Annotations: price("0.10")})
	dear.went(0, 1, 0)
	equal(t, "the pod's node", appRuns(t, app, 1), cheap.rests(1).Joined())
}

func guessReplacesNoNode(t *testing.T, c *rig.Cluster) {
	large, small := member(t, c, rig.GroupSpec{CPUs: 8}), member(t, c, rig.GroupSpec{Name: "-small", Annotations: map[string]string{maxSize: "0"}})
	app := large.pool(consolidatingLater, small)
	run(t, app, 1)
	small.annotate(map[string]any{maxSize: "5"})
	// A second pod shows that the small group is in use, and that the estimate still picks the node to buy.
	second := app
	second.Name += "-second"
	run(t, second, 1)
	small.went(0, 1)
	large.staysThroughConsolidation(0, 1)
}

func fallbackNodeHasItsOwnPrice(t *testing.T, c *rig.Cluster) {
	large := []string{corev1.LabelInstanceTypeStable + "=large"}
	cheap := member(t, c, rig.GroupSpec{Labels: large, Cloud: rig.Cloud{Quota: new(0)}, Annotations: both(price("0.1"), waits("shortage-wait", "1s", "backoff-initial", "1h", "backoff-max", "1h"))})
	dear := member(t, c, rig.GroupSpec{Name: "-dear", Labels: large, Annotations: price("1")})
	app := cheap.pool(consolidating(), dear)
	equal(t, "the pod's node", run(t, app, 1), dear.rests(1).Joined())
	cheap.restsWith()
	cheap.SetCloud(rig.Cloud{})
	check(t, cheap.Patch(t.Context(), `{"metadata":{"annotations":{"`+wellknown.LedgerAnnotation+`":null}}}`))
	cheap.patchPool(`{"spec":{"weight":2}}`) // The core looks again after a change of the pool.
	dear.went(0, 1, 0)
	equal(t, "the pod's node once the quota is back", appRuns(t, app, 1), cheap.rests(1).Joined())
}

// priceOverlay makes an overlay that is named after a group, and waits for the core to accept it.
func priceOverlay(t *testing.T, c *rig.Cluster, g *group, price, key, value string) {
	t.Helper()
	overlay := &karpv1alpha1.NodeOverlay{ObjectMeta: metav1.ObjectMeta{Name: g.ID.Name}, Spec: karpv1alpha1.NodeOverlaySpec{
		Price: &price, Requirements: []karpv1alpha1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}}},
	}}
	check(t, c.Workload.Create(t.Context(), overlay))
	eventually(t, func(ctx context.Context) error {
		check(t, c.Workload.Client.Get(ctx, client.ObjectKeyFromObject(overlay), overlay))
		return says(fmt.Sprint(overlay.Status.Conditions), "Ready True")
	})
}

func overlayOutlivesARename(t *testing.T, c *rig.Cluster) {
	// The first Node of the large group shows its real instance type, and its GPUs.
	large := member(t, c, rig.GroupSpec{CPUs: 6, Secret: []string{corev1.LabelInstanceTypeStable + "=real"}, Resources: []string{"nvidia.com/gpu=1"}, Annotations: price("0.9")})
	small := member(t, c, rig.GroupSpec{Name: "-small", Annotations: both(price("0.5"), map[string]string{maxSize: "0"})})
	app := large.pool(consolidatingLater, small)
	priceOverlay(t, c, large, "0.1", corev1.LabelInstanceTypeStable, "shape-6cpu-24gib")
	run(t, app, 1)
	large.learned()
	// If the core looks at the first Node before its type is learned, it spends the claim's one Event on saying so. A second claim has its Event left.
	first := large.agrees(1)[0]
	check(t, app.SetPods(t.Context(), 0))
	check(t, c.Workload.Client.Delete(t.Context(), &karpv1.NodeClaim{ObjectMeta: metav1.ObjectMeta{Name: first.Name}}))
	large.agrees(0)
	run(t, app, 1)
	small.annotate(map[string]any{maxSize: "5"})
	large.staysThroughConsolidation(0, 1, 0, 1)
	// The overlay's price also decides which group a new claim takes.
	run(t, app, 2)
	small.went(0)
}

func nodesTeachLabelsAndTaints(t *testing.T, c *rig.Cluster) {
	tainted := member(t, c, rig.GroupSpec{Replicas: 1, Secret: []string{"role=db"}, Taints: []string{"dedicated=db:NoSchedule"}, Annotations: price("0.1")})
	plain := member(t, c, rig.GroupSpec{Name: "-plain", Annotations: price("0.2")})
	fast := member(t, c, rig.GroupSpec{Name: "-fast", Secret: []string{"disk=nvme"}, Annotations: price("0.3")})
	// Another pool, with a label and a taint of its own, gives the last group its first Node.
	first := fast.pool(func(spec *karpv1.NodePoolSpec) {
		spec.Template.Labels, spec.Template.Spec.Taints = map[string]string{"owner": "first"}, []corev1.Taint{{Key: "first", Effect: corev1.TaintEffectNoSchedule}}
	})
	first.Tolerates = []string{"first"}
	run(t, first, 1)
	fast.learned()
	tainted.learned()
	app := tainted.pool(func(spec *karpv1.NodePoolSpec) { spec.Template.Labels = map[string]string{"owner": "second"} }, plain, fast)
	run(t, app, 1)
	app.Name, app.Selector["disk"] = app.Name+"-picky", "nvme"
	run(t, app, 1)
	tainted.went(1)
	plain.went(0, 1)
	fast.went(0, 1, 2)

	// The pool does not have the taint, and a pod that tolerates it and fits nowhere else still gets such a node.
	app.Name, app.Tolerates, app.Selector = app.Name+"-db", []string{"dedicated"}, map[string]string{karpv1.NodePoolLabelKey: tainted.ID.Name, "role": "db"}
	run(t, app, 1)
	claim := tainted.agrees(1)[0]
	var pool karpv1.NodePool
	check(t, c.Workload.Client.Get(t.Context(), client.ObjectKey{Name: tainted.ID.Name}, &pool))
	equal(t, "the claim's hash and taints", fmt.Sprint(claim.Annotations[karpv1.NodePoolHashAnnotationKey], claim.Spec.Taints), fmt.Sprint(pool.Hash(), []corev1.Taint{}))
}

func daemonSetOfOneGroupCountsThere(t *testing.T, c *rig.Cluster) {
	cheap := member(t, c, rig.GroupSpec{Labels: []string{"agent=heavy"}, Annotations: price("0.1")})
	plain := member(t, c, rig.GroupSpec{Name: "-plain", Annotations: price("0.2")})
	app, labels := cheap.pool(nil, plain), map[string]string{"app": "heavy"}
	check(t, c.Workload.Create(t.Context(), &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "heavy"}, Spec: appsv1.DaemonSetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: rig.App{CPU: "2", Portless: true, Selector: map[string]string{"agent": "heavy"}}.PodSpec()},
	}}))
	equal(t, "the pod's node", run(t, app, 1), plain.rests(1).Joined())
	cheap.went(0)
}

func lateLabelBuysOneNode(t *testing.T, c *rig.Cluster) {
	g := member(t, c, rig.GroupSpec{Replicas: 1})
	label := func(node string) {
		check(t, c.Workload.Patch(t.Context(), g.node(node), `{"metadata":{"labels":{"driver":"ready"}}}`))
	}
	label(g.first[0])
	app := g.pool(nil)
	g.enrolled()
	app.Selector["driver"] = "ready"
	check(t, app.SetPods(t.Context(), 1))
	node := g.agrees(1)[0].Status.NodeName
	equal(t, "the label before its agent sets it", g.node(node).Labels["driver"], "")
	// By the time that a pod of another pool has a node, the core has looked at the first pod again.
	run(t, member(t, c, rig.GroupSpec{Name: "-other"}).pool(nil), 1)
	label(node)
	equal(t, "the pod's node", appRuns(t, app, 1), []string{node})
	g.went(1, 2)
}

func oddBoundsEndNoProcess(t *testing.T, c *rig.Cluster) {
	g := member(t, c, rig.GroupSpec{})
	app := g.pool(func(spec *karpv1.NodePoolSpec) {
		spec.Template.Spec.Requirements = append(spec.Template.Spec.Requirements, karpv1.NodeSelectorRequirementWithMinValues{Key: "shelf", Operator: corev1.NodeSelectorOpExists})
	})
	app.CPU, app.Portless = "1", true // So both pods would share a claim.
	odd := app
	odd.Name, odd.Amend = app.Name+"-odd", func(pod *corev1.PodSpec) {
		pod.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "shelf", Operator: corev1.NodeSelectorOpLt, Values: []string{"0"}}},
		}}}}}
	}
	check(t, odd.SetPods(t.Context(), 1))
	run(t, app, 1)
	run(t, odd, 0)
}
