// Package workload is the real workload cluster behind [failback.Cluster].
package workload

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	appsclient "k8s.io/client-go/kubernetes/typed/apps/v1"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	policyclient "k8s.io/client-go/kubernetes/typed/policy/v1"
	"k8s.io/client-go/rest"

	"github.com/scaletx/scaletx/clusterapi/internal/failback"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
)

// requestTimeout bounds a request that is no watch.
const requestTimeout = 30 * time.Second

// Cluster implements [failback.Cluster].
type Cluster struct {
	core          *coreclient.CoreV1Client
	apps          *appsclient.AppsV1Client
	policy        *policyclient.PolicyV1Client
	authorization *authorizationclient.AuthorizationV1Client
	now           func() time.Time
}

// New returns a Cluster. It makes no request.
func New(config *rest.Config, now func() time.Time) (*Cluster, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.ContentType = cmp.Or(config.QPS, -1), runtime.ContentTypeProtobuf
	core, coreErr := coreclient.NewForConfig(config)
	apps, appsErr := appsclient.NewForConfig(config)
	policy, policyErr := policyclient.NewForConfig(config)
	authorization, authorizationErr := authorizationclient.NewForConfig(config)
	if err := cmp.Or(coreErr, appsErr, policyErr, authorizationErr); err != nil {
		return nil, fmt.Errorf("making a client for the workload cluster: %w", err)
	}
	return &Cluster{core, apps, policy, authorization, now}, nil
}

// Rights lists what a return takes in the workload cluster. cluster-autoscaler needs all of it for its own scale-downs.
func Rights() []platform.Right {
	watch := []string{"list", "watch"}
	rights := []platform.Right{
		{Resource: corev1.Resource("nodes"), Verbs: []string{"get", "update"}},
		{Resource: corev1.Resource("pods"), Verbs: []string{"get", "list", "watch"}},
		{Resource: corev1.Resource("pods"), Subresource: "eviction", Verbs: []string{"create"}},
		{Resource: corev1.Resource("persistentvolumeclaims"), Verbs: watch},
		{Resource: corev1.Resource("persistentvolumes"), Verbs: watch},
		{Resource: appsv1.Resource("daemonsets"), Verbs: watch},
		{Resource: policyv1.Resource("poddisruptionbudgets"), Verbs: watch},
	}
	for i := range rights {
		rights[i].Without = "No load returns to a preferred group"
	}
	return rights
}

// checkRights comes before any probe, so that no node is bought for a drain that we may not make.
func (c *Cluster) checkRights(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var missing []string
	for _, right := range Rights() {
		verbs, err := right.Missing(ctx, c.authorization, metav1.NamespaceAll)
		if err != nil {
			return fmt.Errorf("asking the workload cluster about rights: %w", err)
		}
		if len(verbs) > 0 {
			missing = append(missing, strings.Join(verbs, ", ")+" on "+right.Name())
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("%w; grant %s", failback.ErrMissingRight, strings.Join(missing, "; "))
	}
	return nil
}

// PodsOn implements [failback.Cluster].
func (c *Cluster) PodsOn(ctx context.Context, node string) (pods []*corev1.Pod, _ error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	list, err := c.core.Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("spec.nodeName", node).String()})
	if err != nil {
		return nil, fmt.Errorf("listing the pods of Node %s: %w", node, err)
	}
	for i := range list.Items {
		pods = append(pods, &list.Items[i])
	}
	return pods, nil
}
