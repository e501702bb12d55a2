package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/internal/provisioningrequest"
)

const (
	kueuePage = "../../docs/tasks/kueue.md"
	// kueueJobPods is how many pods the page's Job has. Each needs a Node.
	kueueJobPods = 4
)

// kueueManifests returns the objects of the page's YAML by kind. The group's annotations have the kind "".
func kueueManifests(t testing.TB) map[string]*unstructured.Unstructured {
	t.Helper()
	page, err := os.ReadFile(kueuePage)
	check(t, err)
	objects := map[string]*unstructured.Unstructured{}
	for _, block := range regexp.MustCompile("(?ms)^```yaml\n(.*?)^```").FindAllStringSubmatch(string(page), -1) {
		for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(block[1])); ; {
			o := &unstructured.Unstructured{}
			err := decoder.Decode(&o.Object)
			if errors.Is(err, io.EOF) {
				break
			}
			check(t, err)
			equal(t, "an earlier "+o.GetKind()+" on the page", objects[o.GetKind()], nil)
			objects[o.GetKind()] = o
		}
	}
	return objects
}

// kueueCluster is a cluster that has been set up as the page says, up to the Job.
type kueueCluster struct {
	*rig.Cluster
	t       *testing.T
	gpu     *group
	page    map[string]*unstructured.Unstructured
	journal *rig.Journal
	// stock is nil under Karpenter.
	stock *rig.Autoscaler
}

// withKueue runs a test under each autoscaler, with a group that is empty, has this cloud, and [failsOnCue].
func withKueue(t *testing.T, cloud rig.Cloud, test func(*testing.T, *kueueCluster)) {
	t.Helper()
	if os.Getenv(rig.KueueVariable) == "" || os.Getenv(rig.KueueConfigVariable) == "" {
		t.Skipf("set %s and %s to run this", rig.KueueVariable, rig.KueueConfigVariable)
	}
	t.Parallel()
	t.Run("cluster-autoscaler", func(t *testing.T) {
		k := newKueueCluster(t, stockCluster(t), rig.GroupSpec{Cloud: cloud})
		k.stock, _ = startStock(t, k.Cluster, append(hastyStock(), pinningFlag)...)
		test(t, k)
	})
	t.Run("karpenter", func(t *testing.T) {
		t.Parallel()
		k := newKueueCluster(t, karpenterCluster(t), rig.GroupSpec{Cloud: cloud, Karpenter: true})
		class, pool := k.gpu.NodePool()
		pool.Spec.Template.Spec.Taints = []corev1.Taint{{Key: "dedicated", Value: "training", Effect: corev1.TaintEffectNoSchedule}}
		check(t, k.Workload.Create(t.Context(), class, pool))
		startKarpenter(t, k.Cluster, k.Direct())
		test(t, k)
	})
}

func newKueueCluster(t *testing.T, c *rig.Cluster, spec rig.GroupSpec) *kueueCluster {
	t.Helper()
	k := &kueueCluster{Cluster: c, t: t, page: kueueManifests(t)}
	spec.Name, spec.Annotations = "gpu", failsOnCue()
	maps.Copy(spec.Annotations, k.page[""].GetAnnotations())
	spec.Taints, spec.Resources = []string{"dedicated=training:NoSchedule"}, []string{"nvidia.com/gpu=1"}
	k.gpu = newGroup(t, c, spec)

	kueue, err := c.StartKueue(t.Context())
	if kueue != nil {
		logOnFailure(t, kueue)
	}
	check(t, err)
	for _, kind := range []string{"ProvisioningRequestConfig", "AdmissionCheck", "ResourceFlavor", "ClusterQueue", "LocalQueue"} {
		k.apply(kind)
	}
	k.journal = startJournal(t, c)
	return k
}

// apply creates one of the page's objects, and as kubectl does, refuses a field that the API does not know.
func (k *kueueCluster) apply(kind string) {
	k.t.Helper()
	check(k.t, k.Workload.Client.Create(k.t.Context(), k.page[kind].DeepCopy(), client.FieldValidation(metav1.FieldValidationStrict)))
}

// only returns the one object of a kind in the Job's namespace.
func (k *kueueCluster) only(ctx context.Context, apiVersion, kind string) (*unstructured.Unstructured, error) {
	list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": apiVersion, "kind": kind + "List"}}
	if err := k.Workload.Client.List(ctx, list, client.InNamespace(metav1.NamespaceDefault)); err != nil {
		return nil, err
	}
	if len(list.Items) != 1 {
		return nil, fmt.Errorf("there are %d objects of the kind %s", len(list.Items), kind)
	}
	return &list.Items[0], nil
}

// kueueWorkload has the fields of Kueue's Workload that the tests look at.
type kueueWorkload struct {
	Status struct {
		Conditions      []metav1.Condition `json:"conditions"`
		AdmissionChecks []struct {
			State   string `json:"state"`
			Message string `json:"message"`
		} `json:"admissionChecks"`
	} `json:"status"`
}

// awaitWorkload waits until the Job's Workload meets a condition.
func (k *kueueCluster) awaitWorkload(condition func(kueueWorkload) error) {
	k.t.Helper()
	eventually(k.t, func(ctx context.Context) error {
		u, err := k.only(ctx, k.page["LocalQueue"].GetAPIVersion(), "Workload")
		if err != nil {
			return err
		}
		var w kueueWorkload
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &w); err != nil {
			return err
		}
		return condition(w)
	})
}

// checkSays waits until the admission check is in this state, with a message that has these parts.
func (k *kueueCluster) checkSays(state string, parts ...string) {
	k.t.Helper()
	k.awaitWorkload(func(w kueueWorkload) error {
		checks := w.Status.AdmissionChecks
		if len(checks) != 1 || checks[0].State != state {
			return fmt.Errorf("want an admission check that is %s, got %+v", state, w.Status)
		}
		return says(checks[0].Message, parts...)
	})
}

// reports waits for an Event that has these fields, and these parts in its message.
func (k *kueueCluster) reports(fields client.MatchingFields, parts ...string) {
	k.t.Helper()
	eventually(k.t, func(ctx context.Context) error {
		var events corev1.EventList
		err := k.Workload.Client.List(ctx, &events, fields)
		if err == nil && !slices.ContainsFunc(events.Items, func(e corev1.Event) bool { return says(e.Message, parts...) == nil }) {
			err = fmt.Errorf("no Event with %v says %q", fields, parts)
		}
		return err
	})
}

// evictedFor waits until Kueue has taken the Workload's quota back, with a message that has these parts.
func (k *kueueCluster) evictedFor(parts ...string) {
	k.t.Helper()
	k.awaitWorkload(func(w kueueWorkload) error {
		evicted := meta.FindStatusCondition(w.Status.Conditions, "Evicted")
		if evicted == nil || evicted.Status != metav1.ConditionTrue || meta.IsStatusConditionTrue(w.Status.Conditions, "QuotaReserved") {
			return fmt.Errorf("want a Workload that is evicted, got %+v", w.Status)
		}
		return says(evicted.Reason+": "+evicted.Message, parts...)
	})
}

// jobHasNotStarted checks that the Job is suspended, and has never had a pod.
func (k *kueueCluster) jobHasNotStarted() {
	k.t.Helper()
	var job batchv1.Job
	check(k.t, k.Workload.Client.Get(k.t.Context(), client.ObjectKeyFromObject(k.page["Job"]), &job))
	equal(k.t, "the Job is suspended", job.Spec.Suspend, new(true))
	changes, err := k.journal.Changes()
	check(k.t, err)
	equal(k.t, "there has been a pod", slices.ContainsFunc(changes, isPodChange), false)
}

// jobRuns waits until each of the Job's pods runs on one of the request's Nodes, and checks that none was made before all of those were Ready.
func (k *kueueCluster) jobRuns() []corev1.Pod {
	t := k.t
	t.Helper()
	k.checkSays("Ready", "all 4 nodes of "+k.gpu.ID.String()+" are Ready")
	request, err := k.only(t.Context(), provisioningrequest.Resource.GroupVersion().String(), "ProvisioningRequest")
	check(t, err)
	var pods corev1.PodList
	eventually(t, func(ctx context.Context) error {
		err := k.Workload.Client.List(ctx, &pods, client.InNamespace(metav1.NamespaceDefault), client.MatchingFields{"status.phase": string(corev1.PodRunning)})
		if err == nil && len(pods.Items) != kueueJobPods {
			err = fmt.Errorf("%d of the Job's pods run", len(pods.Items))
		}
		return err
	})
	var nodes []string
	for _, pod := range pods.Items {
		equal(t, "the node selector of "+pod.Name, pod.Spec.NodeSelector, map[string]string{provisioningrequest.NodeLabel: string(request.GetUID())})
		nodes = append(nodes, pod.Spec.NodeName)
	}
	slices.Sort(nodes)
	equal(t, "the pods' nodes", nodes, k.gpu.rests(kueueJobPods).Joined())
	equal(t, "the Nodes that were Ready when the first pod was made", readyNodesBefore(t, k.journal, isPodChange), nodes)
	return pods.Items
}
