package cli

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	authorization "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/util/workqueue"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
)

// parallelReviews is how many objects are asked about at once.
const parallelReviews = 16

// missingVerbs is the part of a right that is not granted.
type missingVerbs struct {
	// onAll are granted on no object.
	onAll []string
	// onSome are granted by name, and objects lists those of the chosen groups that lack one of them.
	onSome  []string
	objects []types.NamespacedName
}

// findMissing first asks for each verb on all objects. A rule with resourceNames answers no to that, so it then asks object by object.
//
// It asks about the other groups too. Say that the chosen group is empty, or that its only Machine is too new
// to be in the role: their Machines then show that the right is granted by name, and not simply missing.
func findMissing(ctx context.Context, client authorization.SelfSubjectAccessReviewsGetter, right platform.Right, namespace string, groups groupsToCheck) (missing missingVerbs, err error) {
	verbs, err := right.Missing(ctx, client, namespace)
	if err != nil {
		return missing, err
	}
	all, chosen := objectsOf(right, groups.all), objectsOf(right, groups.chosen)
	lacking := map[types.NamespacedName]bool{}
	for _, verb := range verbs {
		var allowed map[types.NamespacedName]bool
		if verb != "list" && verb != "watch" {
			if allowed, err = allowedAmong(ctx, client, right, verb, all); err != nil {
				return missing, err
			}
		}
		denied := slices.DeleteFunc(slices.Clone(chosen), func(o types.NamespacedName) bool { return allowed[o] })
		if len(allowed) == 0 {
			missing.onAll = append(missing.onAll, verb)
		} else if len(denied) > 0 {
			missing.onSome = append(missing.onSome, verb)
			for _, o := range denied {
				lacking[o] = true
			}
		}
	}
	missing.objects = slices.DeleteFunc(chosen, func(o types.NamespacedName) bool { return !lacking[o] })
	return missing, nil
}

// allowedAmong returns the set of those objects on which the verb is allowed.
func allowedAmong(ctx context.Context, client authorization.SelfSubjectAccessReviewsGetter, right platform.Right, verb string, objects []types.NamespacedName) (map[types.NamespacedName]bool, error) {
	answers, errs := make([]bool, len(objects)), make([]error, len(objects))
	workqueue.ParallelizeUntil(ctx, parallelReviews, len(objects), func(i int) {
		answers[i], errs[i] = right.Allows(ctx, client, verb, objects[i])
	})
	allowed := map[types.NamespacedName]bool{}
	for i, o := range objects {
		if answers[i] {
			allowed[o] = true
		}
	}
	return allowed, cmp.Or(ctx.Err(), cmp.Or(errs...))
}

// objectsOf returns those of the groups, or of their Machines, on which scaletx would use the right.
func objectsOf(right platform.Right, groups []engine.Status) (objects []types.NamespacedName) {
	for i := range groups {
		g := &groups[i]
		switch {
		case right.Kind == platform.MachineKind:
			for j := range g.Machines {
				if m := &g.Machines[j]; !m.InstanceOnly && !m.Leaving {
					objects = append(objects, types.NamespacedName{Namespace: g.ID.Namespace, Name: m.Name})
				}
			}
		case right.Kind == g.ID.Kind && (right.Subresource != platform.ScaleSubresource || g.CountIsRelayed):
			objects = append(objects, types.NamespacedName{Namespace: g.ID.Namespace, Name: g.ID.Name})
		}
	}
	return objects
}
