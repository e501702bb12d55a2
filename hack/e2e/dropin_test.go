package e2e

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	pb "github.com/scaletx/scaletx/clusterapi/internal/autoscaler/externalgrpc"
	"github.com/scaletx/scaletx/clusterapi/internal/engine"
)

func (c core) template(g *group) corev1.Node {
	c.t.Helper()
	return c.templateUntil(g, func(corev1.Node) bool { return true })
}

func TestOptionalValueCostsOnlyItself(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	groups := map[string]*group{}
	for name, pairs := range map[string][]string{
		"disk":   {"ephemeral-disk", "50"},
		"gpus":   {"gpu-count", "2"},
		"blanks": {"maxPods", "", "gpu-type", "<no value>", "taints", "a=b"},
	} {
		groups[name] = newGroup(t, c, rig.GroupSpec{Name: name, Annotations: under(capacityKey, pairs...)})
	}
	devices := newGroup(t, c, rig.GroupSpec{Name: "devices", Annotations: under(capacityKey, "dra-driver", draDriver, "gpu-count", "2")})
	undescribed := newGroup(t, c, rig.GroupSpec{Name: "undescribed", Undescribed: true})
	blank := newGroup(t, c, rig.GroupSpec{Name: "blank", Replicas: 1, Annotations: map[string]string{"cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size": ""}})
	ca := launch(t, c).core
	for name, g := range groups {
		t.Run(name, func(t *testing.T) {
			size := core{ca.CloudProviderClient, t}.template(g).Status.Capacity
			equal(t, "the resources", slices.Sorted(maps.Keys(size)), []corev1.ResourceName{"cpu", "memory", "pods"})
			g.reports("BadConfiguration", capacityKey)
		})
	}
	t.Run("minimum", func(t *testing.T) {
		bounds := core{ca.CloudProviderClient, t}.groupOf(realNode(blank.first[0]))
		equal(t, "the bounds, which let it grow and keep its node", []int32{bounds.GetMinSize(), bounds.GetMaxSize()}, []int32{1, 10})
	})
	t.Run("undescribed", func(t *testing.T) {
		_, listed := core{ca.CloudProviderClient, t}.loop()[undescribed.ID.String()]
		equal(t, "an empty group with no template is listed", listed, false)
	})
	t.Run("devices", func(t *testing.T) {
		ca := core{ca.CloudProviderClient, t}
		slice := &resourcev1.ResourceSlice{ObjectMeta: metav1.ObjectMeta{Name: ca.template(devices).Labels["scaletx.dev/devices"]}}
		get := func(ctx context.Context) error {
			return c.Workload.Client.Get(ctx, client.ObjectKeyFromObject(slice), slice)
		}
		eventually(t, get)
		equal(t, "the devices", fmt.Sprint(slice.Spec.Driver, " ", len(slice.Spec.Devices)), draDriver+" 2")
		devices.annotate(map[string]any{capacityKey + "gpu-count": "0"})
		ca.loopUntil(devices, "the slice to go", func(seen) bool { err := get(t.Context()); return err != nil && client.IgnoreNotFound(err) == nil })
	})
}

func TestTemplateAtZeroIsTheRealNode(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	g := newGroup(t, c, rig.GroupSpec{
		Replicas: 1, Undescribed: true, Secret: []string{"team=a", "spot="},
		Taints: []string{"dedicated=db:NoSchedule"}, Resources: []string{"hugepages-2Mi=2Gi", "nvidia.com/gpu=2", "example.com/none=0"},
	})
	var old engine.Config
	old.API.Version = "v1beta1"
	ca, e := serveWith(t, c, "", old)
	ca.template(g)
	until(t, "the Node to have started", func() bool { return len(g.node(g.first[0]).Spec.Taints) == 1 })
	node := g.node(g.first[0])
	check(t, c.Workload.Patch(t.Context(), g.node(node.Name), `{"spec":{"taints":[{"key":"dedicated","value":"db","effect":"NoSchedule"},{"key":"repairs","effect":"NoSchedule"}]}}`))
	check(t, ca.delete(t.Context(), g, realNode(node.Name)))
	g.restsWith()
	e.stop()

	isTheNode := func(t *testing.T, ca core) {
		t.Helper()
		got := core{ca.CloudProviderClient, t}.template(g)
		got.Labels[corev1.LabelHostname] = node.Name
		equal(t, "the labels", got.Labels, node.Labels)
		equal(t, "the taints", got.Spec.Taints, node.Spec.Taints)
		equal(t, "the capacity", got.Status.Capacity, node.Status.Capacity)
		equal(t, "the allocatable", got.Status.Allocatable, node.Status.Allocatable)
	}
	t.Run("after a restart", func(t *testing.T) {
		ca, e := serveWith(t, c, "", old)
		isTheNode(t, ca)
		e.stop()
	})
	t.Run("after changes that cannot alter it", func(t *testing.T) {
		check(t, g.Patch(t.Context(), `{"spec":{"template":{"spec":{"minReadySeconds":5,"deletion":{"nodeDrainTimeoutSeconds":60}}}}}`))
		ca, _ := serve(t, c, "")
		isTheNode(t, ca)
	})
	t.Run("priced as the core remembers it", func(t *testing.T) {
		g.annotate(map[string]any{capacityKey + "price": "0.5"})
		ca, _ := serve(t, c, "")
		response, err := ca.PricingNodePrice(t.Context(), &pb.PricingNodePriceRequest{
			Node:           &pb.ExternalGrpcNode{Name: "template-node-for-" + g.ID.String() + "-5577006791947779410", ProviderID: node.Spec.ProviderID, Annotations: node.Annotations},
			StartTimestamp: &timestamppb.Timestamp{}, EndTimestamp: &timestamppb.Timestamp{Seconds: 3600},
		})
		check(t, err)
		equal(t, "the price", response.GetPrice(), 0.5)
	})
	g.reports("TaintLearned", "dedicated=db:NoSchedule")
}

func TestOnlyThePreviousProvidersMarkComesOff(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	left, person := newGroup(t, c, rig.GroupSpec{Name: "left", Replicas: 2}), newGroup(t, c, rig.GroupSpec{Name: "person", Replicas: 1})
	for g, value := range map[*group]string{left: time.Now().String(), person: time.Now().Format(time.RFC3339)} {
		g.markByHand(g.first[0], value)
	}
	ca, _ := serve(t, c, "")
	busy, idle := left.first[0], realNode(left.first[1])
	ca.loopUntil(left, "the idle node to be removable", func(seen) bool { return ca.groupOf(idle).GetMinSize() == 0 })
	left.reports("LeftoverRemoved", busy)
	check(t, ca.delete(t.Context(), left, idle))
	left.restsWith(busy)
	equal(t, "a person's mark is there", person.state().Machines[0].Annotations[deleteMark] != "", true)
}

func TestInfrastructureTemplateIsReadAgainAfterAnError(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	ca, e := serve(t, c, "")
	fault := e.proxy.Inject(rig.Fault{Times: 1, Refuse: http.StatusServiceUnavailable, Match: func(r rig.Request) bool { return r.Resource == "hollowmachinetemplates" }})
	g := newGroup(t, c, rig.GroupSpec{Undescribed: true})
	check(t, g.DescribeInfrastructure(t.Context(), `{"capacity":{"cpu":"8","memory":"16Gi"}}`))
	template := ca.template(g)
	equal(t, "the CPUs, and the errors", []int64{template.Status.Capacity.Cpu().Value(), int64(fault.Hits())}, []int64{8, 1})
}

func TestLivenessProbeIsAnsweredWhileTheCachesFill(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	proxy, release, address := newProxy(t, c.Management, ""), make(chan struct{}), "127.0.0.1:"+rig.Port()
	fault := proxy.Inject(rig.Fault{Hold: release, Match: func(r rig.Request) bool { return r.Resource == "machines" }})
	a, err := c.Launch(writeFakeStock(t), rig.Access{Management: proxy.Kubeconfig, Workload: c.Workload.Kubeconfig}, "--address", address)
	check(t, err)
	logOnFailure(t, a.Process)
	hit(t, fault)
	_, err = rig.Fetch(t.Context(), "http://"+address+"/health-check")
	close(release)
	check(t, err)
	childOf(t, a.Process)
	_, err = rig.Fetch(t.Context(), "http://"+address+"/health-check")
	failsWith(t, err, nil, "connection refused") // The port is free for the core.
}

func TestNodeThatIsBeingDrainedIsNotExpectedBack(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	g := newGroup(t, c, rig.GroupSpec{Replicas: 2, Max: 3})
	ca, _ := serve(t, c, "")
	check(t, c.Workload.Patch(t.Context(), g.node(g.first[0]), `{"spec":{"taints":[{"key":"ToBeDeletedByClusterAutoscaler","effect":"NoSchedule"}]}}`))
	ca.loopUntil(g, "the target to leave it out", func(s seen) bool { return s.target == 1 })
	other := ca.groupOf(realNode(g.first[1]))
	equal(t, "the bounds, which leave the same room as before", []int32{other.GetMinSize(), other.GetMaxSize()}, []int32{-1, 2})
	check(t, ca.delete(t.Context(), g, realNode(g.first[0])))
	equal(t, "the target after the drain", ca.loop()[g.ID.String()].target, 1)
	g.restsWith(g.first[1])
}

func TestMissingRightToPublishDevicesIsReported(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	g := newGroup(t, c, rig.GroupSpec{Annotations: under(capacityKey, "dra-driver", draDriver, "gpu-count", "2")})
	workload := newProxy(t, c.Workload, "")
	workload.Inject(rig.Fault{Refuse: http.StatusForbidden, Match: func(r rig.Request) bool { return r.Resource == "resourceslices" && r.IsWrite() }})
	a, err := c.Launch(writeFakeStock(t), rig.Access{Management: c.Management.Kubeconfig, Workload: workload.Kubeconfig})
	check(t, err)
	logOnFailure(t, a.Process)
	childOf(t, a.Process)
	dial(t, socketOf(t, a.Process)).template(g)
	g.reports("BadConfiguration", "create and delete on resourceslices")
}
