package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
)

// These tests do what scaletx tells a user to do, and take the keys, the values and the
// commands from its words. The problem must then be gone, and every working Machine still there.

const (
	minSizeSuffix = "/cluster-api-autoscaler-node-group-min-size"
	minSize       = string(rig.ClusterAPI) + minSizeSuffix
	deleteMark    = "cluster.x-k8s.io/delete-machine"
)

func TestAdviceRemovesNoWorkingMachine(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	for name, follow := range map[string]func(*group){
		"no-minimum":     func(g *group) { g.leavesFlux(map[string]any{minSize: nil}) },
		"above-maximum":  func(g *group) { g.leavesFlux(map[string]any{maxSize: "1"}) },
		"annotations":    (*group).mendsAnnotations,
		"failed-machine": (*group).replacesAFailedMachineByHand,
		// This is the procedure in docs/tasks/switch-from-karpenter-provider.md.
		"leaked-machine": func(g *group) {
			g.markByHand(g.first[1], "yes")
			g.settled()
			check(g.t, g.Patch(g.t.Context(), `{"spec":{"replicas":1}}`))
			g.first = g.first[:1]
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := newGroup(t, c, rig.GroupSpec{Name: name, Replicas: 2, Light: true, Annotations: quickRecovery()})
			follow(g)
			g.isMendedAndWhole()
		})
	}
	for _, platform := range []rig.Platform{rig.Kubermatic, rig.OpenShift} {
		t.Run(string(platform), func(t *testing.T) {
			t.Parallel()
			g := newGroup(t, clusterOn(t, platform), rig.GroupSpec{Replicas: 2, Light: true})
			g.leavesFlux(map[string]any{string(platform) + minSizeSuffix: nil})
			g.isMendedAndWhole()
		})
	}
	t.Run("cluster-class", func(t *testing.T) {
		t.Parallel()
		g := groupOfClusterClass(t, c, 3)
		g.annotate(map[string]any{maxSize: "5"})
		advice := g.advice("take replicas out")
		g.dropTopologyReplicas(advisedBounds(advice))
		until(t, "the topology controller to let go of the replicas", func() bool {
			return !slices.ContainsFunc(g.metadata().GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool {
				return e.Manager == "capi-topology" && strings.Contains(toJSON(t, e.FieldsV1), `"f:replicas"`)
			})
		})
		g.isMendedAndWhole()
		check(t, says(advice, fmt.Sprintf("the entry pool-a of spec.topology.workers.machineDeployments in Cluster %s/%s", c.Name, g.ID.Name), "in one edit"))
	})
}

// advice returns what "scaletx check" prints of the group, which must have all the parts.
func (g *group) advice(parts ...string) string {
	g.t.Helper()
	out, _ := command(g.t, g.Cluster, "check", g.ID.Name).CombinedOutput() // A problem makes it fail.
	check(g.t, says(string(out), parts...))
	return string(out)
}

// advised returns the submatches of a pattern in the advice.
func (g *group) advised(pattern string) []string {
	g.t.Helper()
	return submatches(g.t, pattern, g.advice())
}

func submatches(t testing.TB, pattern, text string) []string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("nothing matches %q in:\n%s", pattern, text)
	}
	return match[1:]
}

// advisedBounds returns the annotations that the advice sets, each at the very edge of what it allows.
func advisedBounds(advice string) map[string]any {
	bounds := map[string]any{}
	for _, match := range regexp.MustCompile(`(\S+) to at (?:most|least) (\d+)`).FindAllStringSubmatch(advice, -1) {
		bounds[match[1]] = match[2]
	}
	return bounds
}

// isMendedAndWhole checks that the group has its first Machines, that nothing is about to change that, and that check is content.
func (g *group) isMendedAndWhole() {
	g.t.Helper()
	g.settled()
	equal(g.t, "the replicas", int(g.state().Replicas), len(g.first))
	g.restsWith(g.first...)
	g.advice("0 problems and 0 warnings")
}

func toJSON(t testing.TB, value any) string {
	t.Helper()
	encoded, err := json.Marshal(value)
	check(t, err)
	return string(encoded)
}

// annotate sets the group's annotations, and removes those that are nil.
func (g *group) annotate(annotations map[string]any) {
	g.t.Helper()
	check(g.t, g.Patch(g.t.Context(), toJSON(g.t, map[string]any{"metadata": map[string]any{"annotations": annotations}})))
}

func (g *group) markByHand(machine string, value any) {
	g.t.Helper()
	check(g.t, g.Cluster.Management.Patch(g.t.Context(), g.machine(machine), fmt.Sprintf(`{"metadata":{"annotations":{%q:%s}}}`, deleteMark, toJSON(g.t, value))))
}

// mendsAnnotations makes one mistake after another, and puts each right as check says.
func (g *group) mendsAnnotations() {
	for _, mistake := range []struct {
		name        string
		makeAndMend func()
	}{
		{"no maximum", func() {
			g.annotate(map[string]any{maxSize: nil})
			g.annotate(advisedBounds(g.advice("no maximum")))
		}},
		{"no capacity", func() {
			g.annotate(map[string]any{"capacity.cluster-autoscaler.kubernetes.io/cpu": nil, "capacity.cluster-autoscaler.kubernetes.io/memory": nil})
			keys := g.advised(`set the annotations (\S+) and (\S+)`)
			g.annotate(map[string]any{keys[0]: "4", keys[1]: "16Gi"})
		}},
		{"crossed bounds", func() {
			g.annotate(map[string]any{minSize: "2", maxSize: "1"})
			g.annotate(map[string]any{g.advised(`or raise (\S+)`)[0]: "2"})
		}},
		{"misspelt", func() {
			g.annotate(map[string]any{"scaletx.dev/joinTimeout": "30m"})
			keys := g.advised(`annotation (\S+) is .* did you mean (\S+)\?`)
			g.annotate(map[string]any{keys[0]: nil, keys[1]: "30m"})
		}},
		{"another scaler", func() {
			g.annotate(map[string]any{"cluster.x-k8s.io/replicas-managed-by": "external-autoscaler"})
			key := g.advised(`annotation (\S+) is .* wait until spec.replicas equals the number of its nodes, and only then take that annotation off`)[0]
			g.rests(len(g.first))
			g.annotate(map[string]any{key: nil})
		}},
		{"torn ledger", func() {
			g.annotate(map[string]any{wellknown.LedgerAnnotation: "{"})
			g.annotate(map[string]any{g.advised(`annotation (\S+) is .* no more Machines than replicas, and then remove the annotation`)[0]: nil})
		}},
		{"foreign mark", func() {
			g.markByHand(g.first[0], "yes")
			g.markByHand(g.advised(`Machine (\S+) has someone else's delete mark .* take that mark off`)[0], nil)
		}},
	} {
		g.t.Log(mistake.name)
		mistake.makeAndMend()
		g.advice("0 problems and 0 warnings")
	}
	g.went(2)
}

// leavesFlux makes Flux the only owner of 3 replicas, changes the bounds, and then does as check says.
func (g *group) leavesFlux(bounds map[string]any) {
	g.t.Helper()
	apply := func(manifest string, options ...client.PatchOption) {
		g.t.Helper()
		check(g.t, g.Cluster.Management.Client.Patch(g.t.Context(), g.Object(), client.RawPatch(types.ApplyPatchType, []byte(manifest)), options...))
	}
	manifest := g.Cluster.Object(string(g.ID.Kind), g.ID.Name)
	flux := func() { apply(toJSON(g.t, manifest), client.FieldOwner("kustomize-controller"), client.ForceOwnership) }
	manifest.SetLabels(map[string]string{"kustomize.toolkit.fluxcd.io/namespace": "flux-system", "kustomize.toolkit.fluxcd.io/name": "nodes"})
	manifest.Object["spec"] = map[string]any{"replicas": 3}
	flux()
	g.first = g.rests(3).Joined()
	g.annotate(bounds)

	advice := g.advice("take replicas out")
	if handover := regexp.MustCompile(`echo '(.*)' \| kubectl apply --server-side --field-manager=(\S+) -f -`).FindStringSubmatch(advice); handover != nil {
		apply(handover[1], client.FieldOwner(handover[2]))
	}
	manifest.Object["metadata"].(map[string]any)["annotations"] = advisedBounds(advice)
	flux()
	delete(manifest.Object, "spec")
	flux()
	equal(g.t, "the replicas without Flux", g.state().Replicas, 3)
	check(g.t, says(advice, fmt.Sprintf("the manifest of %s %s/%s that Flux's Kustomization flux-system/nodes applies", g.ID.Kind, g.ID.Namespace, g.ID.Name)))
}

// replacesAFailedMachineByHand has two Machines fail. The first by name is one that its owner wants kept.
func (g *group) replacesAFailedMachineByHand() {
	g.t.Helper()
	g.SetCloud(rig.Cloud{Quota: ptr.To(2)})
	check(g.t, g.Patch(g.t.Context(), `{"spec":{"replicas":4}}`))
	var failed []string
	for _, m := range g.until("the new Machines", func(s rig.State) bool { return len(s.Machines) == 4 }).Machines {
		if !slices.Contains(g.first, m.Name) {
			failed = append(failed, m.Name)
		}
	}
	kept := g.machine(failed[0])
	check(g.t, g.Cluster.Management.Patch(g.t.Context(), kept, `{"metadata":{"annotations":{"scaletx.dev/recovery":"off"}}}`))
	var status string
	until(g.t, "status to advise on both failures", func() bool {
		status = succeeds(g.t, command(g.t, g.Cluster, "status", g.ID.Name))
		return strings.Contains(status, "2 failed") && strings.Contains(status, "kubectl delete")
	})
	advised := submatches(g.t, `mend the cause and run "kubectl delete machine -n (\S+) (\S+)"`, status)
	equal(g.t, "the Machine to delete", advised, []string{g.ID.Namespace, failed[1]})
	g.SetCloud(rig.Cloud{})
	check(g.t, g.Cluster.Management.Client.Delete(g.t.Context(), g.machine(advised[1])))
	g.until("its replacement to join", func(s rig.State) bool { return len(s.Joined()) == 3 })

	check(g.t, g.Cluster.Management.Client.Delete(g.t.Context(), kept))
	joined := g.rests(4).Joined()
	check(g.t, says(strings.Join(joined, " "), g.first...))
	g.first = joined
}
