package e2e

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/groupconfig"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
)

// refusedClean runs a clean that must exit with 1, and returns what it printed.
func refusedClean(t testing.TB, c *rig.Cluster, args ...string) string {
	t.Helper()
	out, err := command(t, c, append([]string{"clean"}, args...)...).CombinedOutput()
	if err == nil || err.Error() != "exit status 1" {
		t.Fatalf("clean ended with %v, and not with exit status 1:\n%s", err, out)
	}
	return string(out)
}

var forcedClean = regexp.MustCompile(`use "scaletx (clean \S+ --force)"`)

func (g *group) metadata() client.Object {
	g.t.Helper()
	o := g.Object()
	check(g.t, g.Cluster.Management.Client.Get(g.t.Context(), client.ObjectKeyFromObject(o), o))
	return o
}

func (g *group) ping() string { return g.metadata().GetLabels()[wellknown.PingLabel] }

func hourLongClaim(id string) engine.Claim {
	return engine.Claim{ID: id, Deadline: time.Now().Add(time.Hour)}
}

func TestCleanRefusesEachGroupForWhichAScaletxRuns(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	// cluster-autoscaler selects every group, and scales only the one that has a maximum.
	unbounded := func(spec rig.GroupSpec) *group {
		spec.Light = true
		g := newGroup(t, c, spec)
		g.annotate(map[string]any{minSize: nil, maxSize: nil})
		return g
	}
	noHosts := rig.Cloud{NoHosts: true}
	autoscaled := newGroup(t, c, rig.GroupSpec{Name: "autoscaled", Light: true, Cloud: noHosts})
	claimedGroup, recovered := unbounded(rig.GroupSpec{Name: "claimed", Karpenter: true}), unbounded(rig.GroupSpec{Name: "recovered"})
	commanded, left := unbounded(rig.GroupSpec{Name: "commanded", Cloud: noHosts}), unbounded(rig.GroupSpec{Name: "left"})
	left.annotate(map[string]any{wellknown.LearnedAnnotation: "{}"})

	recovery, _ := startRecover(t, c, nil, "-l", rig.GroupLabel+"=recovered", "--leader-elect=false")
	ca, _ := serve(t, c, leastRights(t, c))
	check(t, ca.increase(autoscaled, 1))
	karpenter := lead(t, c, engine.Config{Scales: func(s groupconfig.Settings) bool { return s.Karpenter }})
	served, err := karpenter.Provision(t.Context(), claimedGroup.ID, hourLongClaim("served"))
	check(t, err)
	scale := command(t, c, "scale", commanded.ID.Name, "--replicas=1")
	check(t, scale.Start())
	commanded.until("the command's scale-up", func(s rig.State) bool { return s.Ledger.Busy() })
	until(t, "recover to lead", func() bool { return strings.Contains(recovery.Log(), "Recovering") })

	for _, run := range []struct{ flag, took string }{{"--dry-run", "would take"}, {"--dry-run=false", "took"}} {
		out := refusedClean(t, c, run.flag)
		for _, g := range []*group{autoscaled, claimedGroup, recovered, commanded} {
			check(t, says(out, g.ID.String()+" is left as it is: a scaletx is running for it"))
			equal(t, "the ping on "+g.ID.Name, g.ping(), "")
		}
		check(t, says(out, "left: "+run.took+" "+wellknown.LearnedAnnotation))
		equal(t, "the ping on the group that nobody runs for", left.ping(), "")
		_, stays := left.metadata().GetAnnotations()[wellknown.LearnedAnnotation]
		equal(t, "what was learned stays after "+run.flag, stays, run.flag == "--dry-run")
	}
	equal(t, "the claim", claimedGroup.rests(1).Machines[0].Labels[wellknown.ClaimLabel], "served")

	// Both scale-ups go on as if nothing had happened.
	autoscaled.SetCloud(rig.Cloud{})
	commanded.SetCloud(rig.Cloud{})
	check(t, scale.Wait())
	for _, g := range []*group{autoscaled, commanded} {
		g.rests(1)
		g.went(0, 1)
	}

	succeeds(t, command(t, c, "clean", claimedGroup.ID.Name, "--force"))
	m := claimedGroup.rests(1).Machines[0]
	equal(t, "the Machine and its claim after a forced clean", m.Name+m.Labels[wellknown.ClaimLabel], served.Name)
}

func TestCleanLeavesNoPingBehind(t *testing.T) {
	t.Parallel()
	g := newGroup(t, newCluster(t, rig.Shared), rig.GroupSpec{Annotations: map[string]string{wellknown.LearnedAnnotation: "{}"}})
	endWith := func(signal os.Signal) error {
		clean := command(t, g.Cluster, "clean")
		check(t, clean.Start())
		until(t, "the ping", func() bool { return g.ping() != "" })
		check(t, clean.Process.Signal(signal))
		return clean.Wait()
	}
	failsWith(t, endWith(os.Interrupt), nil, "exit status 130")
	equal(t, "the ping after Ctrl-C", g.ping(), "")
	equal(t, "what was learned", g.metadata().GetAnnotations()[wellknown.LearnedAnnotation], "{}")

	// Nothing can tidy up after a kill, so the next clean does, or the next provider.
	failsWith(t, endWith(os.Kill), nil, "killed")
	succeeds(t, command(t, g.Cluster, "clean", "--force"))
	equal(t, "the ping after the next clean", g.ping(), "")
	failsWith(t, endWith(os.Kill), nil, "killed")
	lead(t, g.Cluster, engine.Config{})
	until(t, "the provider to take the ping off", func() bool { return g.ping() == "" })
}

// A provider that is stopped answers no ping, like one that is restarting or of an older release.
func TestCleanRollsBackALaunchAndKeepsANodeThatServesAClaim(t *testing.T) {
	g, e := oneGroup(t, rig.GroupSpec{Karpenter: true, Light: true})
	served, err := e.Provision(t.Context(), g.ID, hourLongClaim("served"))
	check(t, err)
	g.SetCloud(rig.Cloud{NoHosts: true})
	go func() { _, _ = e.Provision(t.Context(), g.ID, hourLongClaim("launching")) }()
	g.until("both claims", func(s rig.State) bool { return len(claimed(s)) == 2 })
	e.stop()

	abandon := holdKarpenterLease(t, g.Cluster)
	check(t, says(refusedClean(t, g.Cluster), "a Karpenter holds the Lease "+g.Cluster.Name+"/karpenter-leader-election"))
	abandon()
	out := refusedClean(t, g.Cluster)
	check(t, says(out, "test has a scale-up open"))
	equal(t, "claimed Machines", len(claimed(g.state())), 2)

	succeeds(t, command(t, g.Cluster, strings.Fields(submatches(t, forcedClean.String(), out)[0])...))
	left := g.rests(1).Machines[0]
	equal(t, "the Machine, its claim and its claimant", left.Name+left.Labels[wellknown.ClaimLabel]+left.Annotations[wellknown.ClaimantAnnotation], served.Name)
	g.went(0, 1, 2, 1)
}

// holdKarpenterLease renews the Lease as Karpenter's core does, until abandon is called.
func holdKarpenterLease(t *testing.T, c *rig.Cluster) (abandon func()) {
	lease := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.Name, Name: "karpenter-leader-election"},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: ptr.To("karpenter")},
	}
	check(t, c.Workload.Create(t.Context(), lease))
	ctx, cancel := context.WithCancel(t.Context())
	var renewing sync.WaitGroup
	renewing.Go(func() {
		wait.Until(func() {
			// A renewal that fails is made up for by the next.
			_ = c.Workload.Patch(t.Context(), lease, fmt.Sprintf(`{"spec":{"renewTime":%q}}`, time.Now().UTC().Format(metav1.RFC3339Micro)))
		}, 2*time.Second, ctx.Done())
	})
	return func() { cancel(); renewing.Wait() }
}

func TestCleanKeepsANodeThatJoinedBeforeItsClaimWasBound(t *testing.T) {
	g, e := oneGroup(t, rig.GroupSpec{Karpenter: true, Light: true})
	release := make(chan struct{})
	defer close(release)
	binding := e.proxy.Inject(rig.Fault{Match: g.machineWrite, Hold: release})
	go func() { _, _ = e.Provision(t.Context(), g.ID, hourLongClaim("unbound")) }()
	hit(t, binding)
	e.stop()
	joined := g.until("the Machine to join", func(s rig.State) bool { return len(s.Joined()) == 1 }).Joined()

	out, err := command(t, g.Cluster, "clean").CombinedOutput()
	if advised := forcedClean.FindSubmatch(out); advised != nil {
		err = command(t, g.Cluster, strings.Fields(string(advised[1]))...).Run()
	}
	check(t, err)
	equal(t, "the replicas", g.state().Replicas, 1)
	g.restsWith(joined...)
}

func TestCleanKeepsAMarkThatThePlatformHasYetToActOn(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	g := newGroup(t, c, rig.GroupSpec{Replicas: 2, Light: true})
	allow := refuseDeletions(t, g)
	// This is what a scale-down leaves whose ledger was wiped just after its decrement.
	check(t, c.Management.Patch(t.Context(), g.machine(g.first[1]),
		fmt.Sprintf(`{"metadata":{"annotations":{%q:"tx-down",%q:"tx-down"}}}`, deleteMark, wellknown.MarkAnnotation)))
	check(t, g.Patch(t.Context(), `{"spec":{"replicas":1}}`))

	check(t, says(refusedClean(t, c), "without the mark on Machine "+g.first[1]))
	equal(t, "marked Machines", marked(g.state()), g.first[1:])
	allow()
	g.restsWith(g.first[0])
}

// refuseDeletions keeps the MachineSet controller from deleting a Machine in the group's namespace, until allow is called.
func refuseDeletions(t *testing.T, g *group) (allow func()) {
	c, name := g.Cluster, metav1.ObjectMeta{Name: g.Cluster.Name}
	policy := &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: name, Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: admissionv1.RuleWithOperations{
			Operations: []admissionv1.OperationType{admissionv1.Delete},
			Rule:       admissionv1.Rule{APIGroups: []string{string(c.Platform)}, APIVersions: []string{"*"}, Resources: []string{"machines"}},
		}}}},
		Validations: []admissionv1.Validation{{Expression: fmt.Sprintf("request.namespace != %q", c.Name)}},
	}}
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: name, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: c.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
	}}
	check(t, c.Management.Create(t.Context(), policy, binding))
	until(t, "the policy to take effect", func() bool {
		err := c.Management.Client.Delete(t.Context(), g.machine(g.first[0]), client.DryRunAll)
		return err != nil && strings.Contains(err.Error(), "denied request")
	})
	return func() { check(t, c.Management.Client.Delete(t.Context(), binding)) }
}
