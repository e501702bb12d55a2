package provisioningrequest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/fit"
	"github.com/scaletx/scaletx/clusterapi/internal/util/safetext"
)

const (
	// validityParameter is the only parameter of the class. cluster-autoscaler's own atomic class has one of that name.
	validityParameter = "ValidUntilSeconds"
	defaultValidity   = time.Hour
	maxValidity       = 7 * 24 * time.Hour
	// templateWait is how long a new request waits for a pod template, as "kubectl apply" may create that second.
	templateWait = 5 * time.Second
)

// invalidError is what is wrong with a request, as opposed to an error that may pass.
type invalidError struct{ error }

var errTemplateAwaited = errors.New("a pod template is not there yet")

// validity returns for how long after its creation a request may begin attempts.
func validity(parameters map[string]string) (time.Duration, error) {
	for _, key := range slices.Sorted(maps.Keys(parameters)) {
		if key != validityParameter {
			return 0, invalidError{fmt.Errorf("the class has no parameter %q; its only one is %s", safetext.Abridge(key), validityParameter)}
		}
	}
	text, set := parameters[validityParameter]
	if !set {
		return defaultValidity, nil
	}
	seconds, err := strconv.ParseInt(strings.TrimSpace(text), 10, 32)
	if err != nil || seconds <= 0 {
		return 0, invalidError{fmt.Errorf(`the parameter %s is %q; write a whole number of seconds, such as "600"`, validityParameter, safetext.Abridge(text))}
	}
	if limit := int64(maxValidity.Seconds()); seconds > limit {
		return 0, invalidError{fmt.Errorf("the parameter %s is %d, and the limit is %d", validityParameter, seconds, limit)}
	}
	return time.Duration(seconds) * time.Second, nil
}

// readDemand reads what a request's pods need.
func (c *Controller) readDemand(ctx context.Context, r *request) (*fit.Demand, error) {
	counts := make([]int32, len(r.Spec.PodSets))
	for i, set := range r.Spec.PodSets {
		counts[i] = set.Count
	}
	if err := fit.CheckCounts(counts); err != nil {
		return nil, invalidError{err}
	}
	sets, err := c.readPodSets(ctx, r)
	if err != nil {
		return nil, err
	}

	daemonSets, err := c.cluster.apps.DaemonSets(metav1.NamespaceAll).List(ctx, metav1.ListOptions{ResourceVersion: "0"})
	if err != nil {
		return nil, fmt.Errorf("listing DaemonSets: %w", err)
	}
	cluster := fit.Cluster{DaemonSets: daemonSets.Items}
	classes, err := c.cluster.node.RuntimeClasses().List(ctx, metav1.ListOptions{})
	// cluster-autoscaler's own chart lacks that right. Without it we miss only the overhead of a DaemonSet's class, unless the pods have one too.
	namesClass := slices.ContainsFunc(sets, func(s fit.PodSet) bool { return s.Template.Spec.RuntimeClassName != nil })
	if err == nil {
		cluster.RuntimeClasses = classes.Items
	} else if namesClass || !apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("listing RuntimeClasses: %w", err)
	}

	demand, err := fit.NewDemand(r.Namespace, sets, cluster)
	if err != nil {
		return nil, invalidError{err}
	}
	return demand, nil
}

func (c *Controller) readPodSets(ctx context.Context, r *request) (sets []fit.PodSet, err error) {
	for i, set := range r.Spec.PodSets {
		name := set.PodTemplateRef.Name
		if name == "" {
			return nil, invalidError{fmt.Errorf("spec.podSets[%d].podTemplateRef has no name", i)}
		}
		template, err := c.cluster.core.PodTemplates(r.Namespace).Get(ctx, name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err) && c.engine.Now().Sub(r.CreationTimestamp.Time) < templateWait:
			return nil, errTemplateAwaited
		case apierrors.IsNotFound(err):
			return nil, invalidError{fmt.Errorf("the namespace has no PodTemplate %q", name)}
		case err != nil:
			return nil, fmt.Errorf("reading PodTemplate %q: %w", name, err)
		}
		sets = append(sets, fit.PodSet{Name: name, Count: set.Count, Template: template.Template})
	}
	return sets, nil
}
