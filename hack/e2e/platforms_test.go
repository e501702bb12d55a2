package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	pb "github.com/scaletx/scaletx/clusterapi/internal/autoscaler/externalgrpc"
	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

var platforms = map[string]rig.Platform{"ClusterAPI": rig.ClusterAPI, "Kubermatic": rig.Kubermatic, "OpenShift": rig.OpenShift}

func onEachPlatform(t *testing.T, test func(*testing.T, *rig.Cluster)) {
	t.Parallel()
	for name, platform := range platforms {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, clusterOn(t, platform))
		})
	}
}

// Each step checks exactly which Machines are left, so the loss of a healthy one fails it.
func TestScalingOnEachPlatform(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, c *rig.Cluster) {
		g := newGroup(t, c, rig.GroupSpec{Replicas: 2, Annotations: waits("shortage-wait", "1s", "backoff-max", "1s")})
		e := lead(t, c, engine.Config{Recovery: txn.Off})
		grow := func() (id string) {
			eventually(t, func(ctx context.Context) (err error) {
				id, err = e.Grow(ctx, g.ID, 1)
				return err
			})
			return id
		}

		t.Log("a scale-up whose reply is lost")
		e.proxy.Inject(rig.Fault{Match: func(r rig.Request) bool { return g.writeOf(3)(r) && !r.DryRun }, Times: 1, LoseReply: true})
		grow()
		machines := g.rests(3).Joined()

		t.Log("the rollback of a Machine that shows no error")
		g.SetCloud(rig.Cloud{NoHosts: true})
		check(t, e.RollBack(t.Context(), g.ID, grow()))
		g.restsWith(machines...)

		t.Log("the rollback of a failed Machine")
		g.SetCloud(rig.Cloud{Quota: new(3)})
		grow()
		g.restsWith(machines...)
		g.reports(txn.ScaleUpFailed, "Quota")

		t.Log("a scale-down through the gRPC server whose reply is lost, repeated while the Machine is deleting")
		e.stop()
		ca, e := serve(t, c, "")
		g.SetCloud(rig.Cloud{Linger: true})
		equal(t, "running instances", len(ca.loop()[g.ID.String()].in(pb.InstanceStatus_instanceRunning)), 3)
		fault := e.proxy.Inject(rig.Fault{Match: g.writeOf(2), Times: 1, LoseReply: true})
		check(t, ca.delete(t.Context(), g, realNode(machines[1])))
		g.until("the decrement to close", func(s rig.State) bool { return !s.Ledger.Busy() })
		check(t, ca.delete(t.Context(), g, realNode(machines[1])))
		g.SetCloud(rig.Cloud{})
		g.restsWith(machines[0], machines[2])
		equal(t, "replies lost", fault.Hits(), 1)
		g.went(2, 3, 4, 3, 4, 3, 2)
	})
}

func TestScaleDownBesideAFailedMachineOnEachPlatform(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, c *rig.Cluster) {
		g := newGroup(t, c, rig.GroupSpec{Replicas: 2, Cloud: rig.Cloud{Quota: new(2)}, Annotations: waits("retry-wait", "1s")})
		e := lead(t, c, engine.Config{Recovery: txn.Off})
		check(t, g.Patch(t.Context(), `{"spec":{"replicas":3}}`))
		g.reports("NotReplaced", "Quota")

		// On two platforms the failed Machine ties with the mark, and may go instead.
		check(t, e.shrink(t.Context(), g, g.first[1]))
		g.until("the victim to go, and no other working Machine", func(s rig.State) bool {
			return !s.Ledger.Busy() && len(s.Machines) == 2 && slices.Contains(s.Joined(), g.first[0]) && !slices.Contains(s.Joined(), g.first[1])
		})
		g.went(2, 3, 2)
	})
}

func TestWorkingMachineWithAnErrorBlocksAScaleDown(t *testing.T) {
	t.Parallel()
	c := clusterOn(t, rig.Kubermatic)
	g := newGroup(t, c, rig.GroupSpec{Replicas: 2})
	e := lead(t, c, engine.Config{})
	check(t, c.Management.Patch(t.Context(), g.machine(g.first[0]), `{"status":{"errorReason":"UpdateError"}}`))
	g.reports("Blocked", g.first[0])
	failsWith(t, e.shrink(t.Context(), g, g.first[1]), txn.ErrVictim, g.first[0], "has an error")
	g.restsWith(g.first...)
}

func TestKubermaticMachineSetIsKeptTidy(t *testing.T) {
	t.Parallel()
	const history = "machinedeployment.clusters.k8s.io/revision-history"
	c := clusterOn(t, rig.Kubermatic)
	g := newGroup(t, c, rig.GroupSpec{Cloud: rig.Cloud{NoHosts: true}})
	setHas := func(what string, holds func(map[string]string) bool) (set *unstructured.Unstructured) {
		until(t, what, func() bool {
			sets := c.List("MachineSet")
			check(t, c.Management.Client.List(t.Context(), sets, client.InNamespace(c.Name)))
			if len(sets.Items) == 0 {
				return false
			}
			set = &sets.Items[0]
			return holds(set.GetAnnotations())
		})
		return set
	}
	lead(t, c, engine.Config{}).grow(g, 1)
	set := setHas("the ledger's copy", func(a map[string]string) bool { return a[wellknown.LedgerAnnotation] != "" })
	check(t, c.Management.Patch(t.Context(), set, fmt.Sprintf(`{"metadata":{"annotations":{%q:"0%s"}}}`, history, strings.Repeat(",1", 100_000))))
	setHas("a short history", func(a map[string]string) bool { return a[history] == "0,1" })
	g.SetCloud(rig.Cloud{})
	g.rests(1)
	setHas("the copy to go", func(a map[string]string) bool { return a[wellknown.LedgerAnnotation] == "" })
}

// admit puts a webhook before updates of the cluster's MachineDeployments by scaletx.
func admit(t *testing.T, c *rig.Cluster, decide func() admissionv1.AdmissionResponse) {
	t.Helper()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			t.Error(err)
			return
		}
		response := admissionv1.AdmissionResponse{Allowed: true}
		if strings.Contains(string(review.Request.Options.Raw), wellknown.FieldManager) {
			response = decide()
		}
		response.UID, review.Response = review.Request.UID, &response
		_ = json.NewEncoder(w).Encode(review)
	}))
	t.Cleanup(server.Close)
	bundle, err := cert.EncodeCertificates(server.Certificate())
	check(t, err)
	check(t, c.Management.Create(t.Context(), &registrationv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: c.Name},
		Webhooks: []registrationv1.MutatingWebhook{{
			Name: "test.scaletx.dev", ClientConfig: registrationv1.WebhookClientConfig{URL: &server.URL, CABundle: bundle},
			SideEffects: new(registrationv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"kubernetes.io/metadata.name": c.Name}},
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Update},
				Rule:       registrationv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: []string{"machinedeployments"}},
			}},
		}},
	}))
}

func TestKubermaticWebhook(t *testing.T) {
	t.Parallel()
	c := clusterOn(t, rig.Kubermatic)
	g := newGroup(t, c, rig.GroupSpec{Replicas: 1, Cloud: rig.Cloud{NoHosts: true}, Annotations: waits("shortage-wait", "1s")})
	var answer atomic.Pointer[admissionv1.AdmissionResponse]
	allow := &admissionv1.AdmissionResponse{Allowed: true}
	refuse := &admissionv1.AdmissionResponse{Result: &metav1.Status{Message: "the cloud is not answering"}}
	answer.Store(refuse)
	admit(t, c, func() admissionv1.AdmissionResponse { return *answer.Load() })
	until(t, "the webhook to be in force", func() bool {
		patch := client.RawPatch("application/merge-patch+json", fmt.Appendf(nil, `{"metadata":{"labels":{"t":"%d"}}}`, time.Now().Unix()))
		return c.Management.Client.Patch(t.Context(), g.Object(), patch, client.DryRunAll, client.FieldOwner(wellknown.FieldManager)) != nil
	})
	e := lead(t, c, engine.Config{})

	answer.Store(&admissionv1.AdmissionResponse{
		Allowed: true, PatchType: new(admissionv1.PatchTypeJSONPatch),
		Patch: []byte(`[{"op":"add","path":"/spec/template/spec/providerSpec/value/migrated","value":true}]`),
	})
	_, err := e.Grow(t.Context(), g.ID, 1)
	failsWith(t, err, nil, "would replace every Machine")

	// A refused rollback keeps its record, and goes on when it may.
	answer.Store(allow)
	e.grow(g, 1)
	answer.Store(refuse)
	g.SetCloud(rig.Cloud{Quota: new(1)})
	g.reports("WriteRefused", "the cloud is not answering")
	equal(t, "the record is open", g.state().Ledger.Busy(), true)
	answer.Store(allow)
	g.restsWith(g.first...)
	g.went(1, 2, 1)
}

func TestOnDeleteRolloutDoesNotBlockTheGroup(t *testing.T) {
	g, e := oneGroup(t, rig.GroupSpec{Replicas: 2, Cloud: rig.Cloud{Quota: new(2)}, Annotations: quickRecovery()})
	check(t, g.Patch(t.Context(), `{"spec":{"rollout":{"strategy":{"type":"OnDelete","rollingUpdate":null}}}}`))
	check(t, g.StartRollout(t.Context()))
	until(t, "the rollout", func() bool { seen, _ := e.Group(g.ID); return seen.Rollout.Holds() })

	// A decrement would take an old, working Machine, so the failed one passes to recovery.
	e.grow(g, 1)
	g.reports(txn.MachineReplaced)
	equal(t, "the working Machines", g.state().Joined(), g.first)
	g.SetCloud(rig.Cloud{})
	left := slices.DeleteFunc(g.rests(3).Joined(), func(name string) bool { return name == g.first[1] })

	check(t, e.shrink(t.Context(), g, g.first[1]))
	g.restsWith(left...)
	g.went(2, 3, 2)
}
