package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
)

func TestChartHasAnAdmissionPolicyOnlyWhereItHelps(t *testing.T) {
	t.Parallel()
	const policies, machines = "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy", "cluster.k8s.io/v1alpha1,machine.openshift.io/v1beta1,cluster.x-k8s.io/v1beta2"
	const both = policies + "," + machines
	for _, tc := range []struct {
		values, served string
		want           bool
	}{
		{"platform=kubermatic", both, true},
		{"platform=openshift,cluster=management,rightsOnly=true", both, true},
		{"platform=kubermatic,admissionPolicy=null", both, true},
		{"platform=kubermatic,admissionPolicy=false", both, false},
		{"platform=kubermatic,cluster=workload,rightsOnly=true", both, false},
		{"platform=kubermatic", policies, false},
		{"platform=kubermatic", machines, false},
		{"platform=cluster-api", both, false},
	} {
		text := succeeds(t, helm(t, "template", chart, "--api-versions="+tc.served, "--set=mode=recover,image.repository=a,"+tc.values))
		equal(t, fmt.Sprint("a policy with ", tc), strings.Contains(text, "kind: ValidatingAdmissionPolicy"), tc.want)
	}
}

const someController = "system:serviceaccount:kube-system:some-controller"

// guarded is a group under the chart's admission policy.
type guarded struct {
	*group
	// mark is the platform's delete mark.
	mark string
}

// set writes a Machine's label and delete mark, each as JSON.
func (g guarded) set(machine, label, mark string) {
	g.t.Helper()
	check(g.t, g.Cluster.Management.Patch(g.t.Context(), g.machine(machine),
		fmt.Sprintf(`{"metadata":{"labels":{"scaletx.dev/leaving":%s},"annotations":{%q:%s}}}`, label, g.mark, mark)))
}

// tryDelete is a dry run by a user who has every right.
func (g guarded) tryDelete(ctx context.Context, user, machine string) error {
	config := rest.CopyConfig(g.Cluster.Management.Config)
	config.Impersonate = rest.ImpersonationConfig{UserName: user, Groups: []string{"system:masters"}}
	api, err := client.New(config, client.Options{Mapper: g.Cluster.Management.Client.RESTMapper()})
	check(g.t, err)
	return api.Delete(ctx, g.machine(machine), client.DryRunAll)
}

// refuses and admits wait, because the API server reads the marked Machines from a cache.
func (g guarded) refuses(machine, marked string) {
	g.t.Helper()
	var refusal error
	until(g.t, "a refusal to delete "+machine, func() bool {
		refusal = g.tryDelete(g.t.Context(), someController, machine)
		return refusal != nil
	})
	failsWith(g.t, refusal, nil, "Machine "+machine+" works", "passes once "+marked+" is being deleted")
	equal(g.t, "the refusal looks like a missing right", apierrors.IsForbidden(refusal), false)
}

func (g guarded) admits(machine string) {
	g.t.Helper()
	eventually(g.t, func(ctx context.Context) error { return g.tryDelete(ctx, someController, machine) })
}

func TestChartKeepsAControllerFromDeletingTheWrongMachine(t *testing.T) {
	t.Parallel()
	for platform, marks := range map[rig.Platform][]string{
		rig.Kubermatic: {"cluster.k8s.io/delete-machine"},
		rig.OpenShift:  {"machine.openshift.io/cluster-api-delete-machine", "machine.openshift.io/delete-machine"},
	} {
		t.Run(platformValues[platform], func(t *testing.T) {
			t.Parallel()
			c := clusterOn(t, platform)
			install(t, c, c.Management, "mode=recover", "cluster=management", "rightsOnly=true")
			g := guarded{group: newGroup(t, c, rig.GroupSpec{Replicas: 3, Light: true})}
			// Helm refuses to install an object that another release has.
			succeeds(t, helm(t, "install", "scaletx", chart, "--kubeconfig="+c.Management.Kubeconfig, "--namespace="+c.Name,
				"--set=mode=recover,cluster=management,rightsOnly=true,groups.namespace="+c.Name+",platform="+platformValues[platform]))
			var policies registrationv1.ValidatingAdmissionPolicyList
			check(t, c.Management.Client.List(t.Context(), &policies))
			ours := slices.DeleteFunc(policies.Items, func(p registrationv1.ValidatingAdmissionPolicy) bool { return !strings.HasPrefix(p.Name, c.Name) })
			equal(t, "the policies of two releases", len(ours), 2)

			for _, g.mark = range marks {
				g.needsTheLabelAndTheMark()
			}
			g.turnsTheControllerToTheMarkedMachine()
			g.letsAllElseThrough()
		})
	}
}

func (g guarded) needsTheLabelAndTheMark() {
	victim, bystander := g.first[0], g.first[1]
	for _, half := range [][2]string{{`""`, "null"}, {`""`, `""`}, {"null", `"tx"`}, {"null", "null"}} {
		g.set(victim, `""`, `"tx"`)
		g.refuses(bystander, victim)
		g.set(victim, half[0], half[1])
		g.admits(bystander)
	}
}

// turnsTheControllerToTheMarkedMachine has the real controller pick a Machine without having seen the mark, as one
// with a lagging cache does. A webhook holds its request until another Machine is marked.
func (g guarded) turnsTheControllerToTheMarkedMachine() {
	picked, release := g.holdFirstDeletion()
	check(g.t, g.Patch(g.t.Context(), `{"spec":{"replicas":2}}`))
	until(g.t, "the controller to pick a Machine", func() bool { return picked.Load() != nil })
	bystander := *picked.Load()
	victim := g.first[(slices.Index(g.first, bystander)+1)%len(g.first)]
	g.set(victim, `""`, `"tx"`)
	g.refuses(bystander, victim)
	release()
	s := g.until("a Machine to go", func(s rig.State) bool { return len(s.Machines) == 2 })
	equal(g.t, "the Machines that are left", s.Joined(), slices.DeleteFunc(slices.Clone(g.first), func(name string) bool { return name == victim }))
}

// holdFirstDeletion uses a mutating webhook, which runs before any policy.
func (g guarded) holdFirstDeletion() (machine *atomic.Pointer[string], release func()) {
	t, c := g.t, g.Cluster
	machine = new(atomic.Pointer[string])
	held, release := context.WithCancel(t.Context())
	var inForce atomic.Bool
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			t.Error(err)
			return
		}
		if inForce.Store(true); !*review.Request.DryRun && machine.CompareAndSwap(nil, &review.Request.Name) {
			<-held.Done()
		}
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
		_ = json.NewEncoder(w).Encode(review)
	}))
	t.Cleanup(server.Close)
	bundle, err := cert.EncodeCertificates(server.Certificate())
	check(t, err)
	check(t, c.Management.Create(t.Context(), &registrationv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: c.Name},
		Webhooks: []registrationv1.MutatingWebhook{{
			Name: "hold.scaletx.dev", ClientConfig: registrationv1.WebhookClientConfig{URL: &server.URL, CABundle: bundle},
			SideEffects: new(registrationv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
			// Only the policy may refuse the request.
			FailurePolicy: new(registrationv1.Ignore), TimeoutSeconds: new(int32(30)),
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"kubernetes.io/metadata.name": c.Name}},
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Delete},
				Rule:       registrationv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: []string{"machines"}},
			}},
		}},
	}))
	until(t, "the webhook to be in force", func() bool { return g.tryDelete(t.Context(), "alice", g.first[0]) == nil && inForce.Load() })
	return machine, release
}

func (g guarded) letsAllElseThrough() {
	t, api := g.t, g.Cluster.Management.Client
	other := newGroup(t, g.Cluster, rig.GroupSpec{Name: "others", Replicas: 1, Light: true})
	check(t, g.Patch(t.Context(), `{"spec":{"replicas":3}}`))
	joined := g.rests(3).Joined()
	victim, bystander, deleting := joined[0], joined[1], joined[2]
	g.SetCloud(rig.Cloud{NoHosts: true, Linger: true})
	check(t, api.Delete(t.Context(), g.machine(deleting)))
	// The controller replaces that one with a Machine that gets no Node.
	var booting string
	for _, m := range g.until("a replacement", func(s rig.State) bool { return len(s.Machines) == 4 }).Machines {
		if !slices.Contains(joined, m.Name) {
			booting = m.Name
		}
	}
	g.set(victim, `""`, `"tx"`)
	g.refuses(bystander, victim)

	for _, user := range []string{"alice", "system:serviceaccount:kube-system:generic-garbage-collector", "system:serviceaccount:kube-system:namespace-controller"} {
		check(t, g.tryDelete(t.Context(), user, bystander))
	}
	for _, machine := range []string{victim, deleting, booting, other.first[0]} {
		check(t, g.tryDelete(t.Context(), someController, machine))
	}
	// Someone else's delete mark comes without the label.
	g.set(bystander, "null", `"yes"`)
	g.admits(bystander)
	g.set(bystander, "null", "null")
	setStatus := func(ctx context.Context, field, value string) error {
		patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"status":{%q:%s}}`, field, value))
		if g.Cluster.Platform == rig.OpenShift {
			return api.Status().Patch(ctx, g.machine(bystander), patch)
		}
		return api.Patch(ctx, g.machine(bystander), patch)
	}
	for _, field := range []string{"errorReason", "errorMessage"} {
		g.refuses(bystander, victim)
		// The Machine controller may clear the error at any time.
		eventually(t, func(ctx context.Context) error {
			return errors.Join(setStatus(ctx, field, `"UpdateError"`), g.tryDelete(ctx, someController, bystander))
		})
		check(t, setStatus(t.Context(), field, "null"))
	}

	g.refuses(bystander, victim)
	check(t, api.Delete(t.Context(), g.machine(victim)))
	g.admits(bystander)
	// The marked Machine is still there.
	check(t, api.Get(t.Context(), client.ObjectKeyFromObject(g.machine(victim)), g.machine(victim)))
}
