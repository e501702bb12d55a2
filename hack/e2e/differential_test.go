package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
)

var (
	firstSituation = flag.Uint64("situations.from", 1, "The seed of the first situation.")
	situationCount = flag.Uint64("situations.count", 200, "How many situations to compare with the in-tree provider.")
)

// outcome is where a situation has come to rest.
type outcome struct {
	// Placed counts, for each app, the pods that have a node.
	Placed []int
	Nodes  int
}

// worseThan says how ours falls short of the in-tree provider's, or returns "".
func (ours outcome) worseThan(inTree outcome, s situation) string {
	more := false
	for i, placed := range ours.Placed {
		if placed < inTree.Placed[i] {
			return "fewer pods have a node"
		}
		more = more || placed > inTree.Placed[i]
	}
	if !more && !s.Dropped && ours.Nodes > inTree.Nodes {
		return "the same pods took more nodes"
	}
	return ""
}

func TestNoSituationIsWorseThanInTree(t *testing.T) {
	soakOnly(t)
	stockBinary(t)
	// A control plane is slow to start, so each serves one situation after another.
	clusters := make(chan *rig.Cluster, flag.Lookup("test.parallel").Value.(flag.Getter).Get().(int))
	for range min(uint64(cap(clusters)), *situationCount) {
		c := newCluster(t, rig.Separate)
		check(t, c.Workload.Create(t.Context(), &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "cluster-autoscaler-priority-expander"},
			Data:       map[string]string{"priorities": "30: ['-a$']\n20: ['-b$']\n10: ['-c$']\n"},
		}))
		clusters <- c
	}
	for seed := *firstSituation; seed < *firstSituation+*situationCount; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			c, s := <-clusters, generateSituation(seed)
			defer func() { clusters <- c }()
			inTree, ours := play(t, c, s, seed, "in-tree"), play(t, c, s, seed, "scaletx")
			t.Logf("in-tree %+v, scaletx %+v", inTree, ours)
			if why := ours.worseThan(inTree, s); why != "" {
				text, _ := json.MarshalIndent(s, "", " ") // It is plain data.
				t.Errorf("%s in %s", why, text)
			}
		})
	}
}

// play sets a situation up in an empty cluster, runs the stock binary with one provider until nothing more happens, and empties the cluster.
func play(t *testing.T, c *rig.Cluster, s situation, seed uint64, provider string) outcome {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	var groups []*group
	defer func() { stop(); empty(t, c, groups) }()
	start := func() *rig.Autoscaler {
		access := c.Direct()
		access.Env = []string{"SCALETX_PROVIDER=" + provider}
		a, err := c.Launch(stockBinary(t), access, eagerStock(append([]string{"--kube-client-qps=1000", "--kube-client-burst=1000"}, s.Flags...)...)...)
		check(t, err)
		logOnFailure(t, a.Process)
		return a
	}

	var emptied []*group
	for _, setup := range s.Groups {
		spec := setup.Spec
		spec.Name = fmt.Sprintf("%s-%d-%s", provider, seed, spec.Name)
		// The in-tree provider remembers nothing through a restart, so it can skip that part.
		remembers := setup.HadANode && provider == "scaletx"
		if remembers {
			spec.Replicas = 1
		}
		g := newGroup(t, c, spec)
		if groups = append(groups, g); remembers {
			emptied = append(emptied, g)
		}
		if setup.Infrastructure != "" {
			check(t, g.DescribeInfrastructure(ctx, setup.Infrastructure))
		}
		go agent{devices: setup.Devices, delay: setup.StartsFor}.run(ctx, g.Group)
	}
	eventually(t, func(ctx context.Context) error { return started(ctx, groups) })
	if len(emptied) > 0 {
		a := start()
		for _, g := range emptied {
			g.learned()
		}
		a.Kill()
		for _, g := range emptied {
			check(t, g.Patch(ctx, `{"spec":{"replicas":0}}`))
		}
		eventually(t, func(ctx context.Context) error { return started(ctx, groups) })
	}

	// One app at a time, or the result would depend on which pods the scheduler gave the first new Node to.
	a := start()
	defer a.Kill()
	for i, setup := range s.Apps {
		check(t, setup.app(t, c, fmt.Sprint("app-", i)).SetPods(ctx, setup.Pods))
		comeToRest(t, a, s.Apps[:i+1], groups)
	}
	return observe(t, s.Apps, groups)
}

func (a appSetup) app(t *testing.T, c *rig.Cluster, name string) rig.App {
	t.Helper()
	app := rig.App{Cluster: c, Name: name, CPU: a.CPU, Portless: a.Portless, Selector: a.Selector, Tolerates: a.Tolerates}
	if resource, amount, found := strings.Cut(a.Resource, "="); found {
		app.Amend = requesting(corev1.ResourceName(resource), amount)
	} else if a.Device {
		app.Amend = withDevice(t, c, name)
	}
	return app
}

// started returns an error until each replica is a Node that has no passing taint, and there is no other Node.
func started(ctx context.Context, groups []*group) error {
	replicas := 0
	for _, g := range groups {
		s, err := g.State(ctx)
		if err == nil {
			err = s.AtRest(int(s.Replicas))
		}
		if replicas += int(s.Replicas); err != nil {
			return err
		}
	}
	var nodes corev1.NodeList
	if err := groups[0].Cluster.Workload.Client.List(ctx, &nodes); err != nil || len(nodes.Items) != replicas {
		return errors.Join(err, fmt.Errorf("there are %d Nodes for %d replicas", len(nodes.Items), replicas))
	}
	for i := range nodes.Items {
		for _, taint := range nodes.Items[i].Spec.Taints {
			if taint.Key != "dedicated" && taint.Effect != corev1.TaintEffectPreferNoSchedule {
				return fmt.Errorf("node %s has the taint %s", nodes.Items[i].Name, taint.Key)
			}
		}
	}
	return nil
}

func observe(t *testing.T, apps []appSetup, groups []*group) outcome {
	t.Helper()
	o := outcome{Placed: make([]int, len(apps))}
	for i := range apps {
		var pods corev1.PodList
		check(t, groups[0].Cluster.Workload.Client.List(t.Context(), &pods, client.MatchingLabels{"app": fmt.Sprint("app-", i)}))
		for j := range pods.Items {
			// A hollow kubelet has no DRA driver, so a pod with a device gets no further than its node.
			if pod := &pods.Items[j]; pod.Status.Phase == corev1.PodRunning || apps[i].Device && pod.Spec.NodeName != "" {
				o.Placed[i]++
			}
		}
	}
	for _, g := range groups {
		o.Nodes += int(g.state().Replicas)
	}
	return o
}

// comeToRest waits until every pod has a node, or until the core's loops have changed nothing for a while.
func comeToRest(t *testing.T, a *rig.Autoscaler, apps []appSetup, groups []*group) {
	t.Helper()
	// The core buys nothing for pods that are under 2 s old, or under 30 s if they ask for a GPU.
	// Pods that have waited so long are at the scheduler's longest backoff, so a new Node can stay empty for another 10 s.
	podsAreOld, backoff := time.Now(), time.Duration(0)
	if strings.HasPrefix(apps[len(apps)-1].Resource, "nvidia.com/gpu") {
		podsAreOld, backoff = podsAreOld.Add(30*time.Second), 10*time.Second
	}
	for before := ""; ; {
		eventually(t, func(ctx context.Context) error { return started(ctx, groups) })
		now, waiting := observe(t, apps, groups), false
		for i, placed := range now.Placed {
			waiting = waiting || placed < int(apps[i].Pods)
		}
		if !waiting || fmt.Sprint(now) == before {
			return
		}
		before = fmt.Sprint(now)
		// The in-tree provider's loops can take seconds, so they are counted too. One begins once the pods are old enough, and ends before the last begins.
		for _, wait := range []time.Duration{4*time.Second + max(backoff, time.Until(podsAreOld)), 0, 0} {
			loopsFor(t, a, wait, func() bool { return fmt.Sprint(observe(t, apps, groups)) != before })
		}
	}
}

func empty(t *testing.T, c *rig.Cluster, groups []*group) {
	t.Helper()
	api, inDefault := c.Workload.Client, client.InNamespace(metav1.NamespaceDefault)
	for _, g := range groups {
		check(t, c.Management.Client.Delete(t.Context(), g.Object()))
	}
	eventually(t, func(ctx context.Context) error {
		var nodes corev1.NodeList
		var pods corev1.PodList
		var claims resourcev1.ResourceClaimList
		err := errors.Join(
			api.DeleteAllOf(ctx, &appsv1.Deployment{}, inDefault), api.DeleteAllOf(ctx, &appsv1.ReplicaSet{}, inDefault), api.DeleteAllOf(ctx, &corev1.Pod{}, inDefault, client.GracePeriodSeconds(0)),
			api.DeleteAllOf(ctx, &resourcev1.ResourceClaim{}, inDefault), api.DeleteAllOf(ctx, &resourcev1.ResourceSlice{}),
			api.List(ctx, &nodes), api.List(ctx, &pods), api.List(ctx, &claims))
		for i := range claims.Items {
			// The controller that would release it does not run on the rig.
			err = errors.Join(err, client.IgnoreNotFound(c.Workload.Patch(ctx, &claims.Items[i], `{"metadata":{"finalizers":null}}`)))
		}
		if left := len(nodes.Items) + len(pods.Items) + len(claims.Items); left > 0 {
			err = errors.Join(err, fmt.Errorf("%d objects are left", left))
		}
		return err
	})
}
