package karpenter

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/v1alpha1"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// A group's enrolment is an annotation, which a GitOps tool can wipe at any time. So
// it is also kept in the status of the classes, which no manifest replaces.

// enrolments holds what this process has last stored in the status of each class. An
// older CRD drops that field, so the status alone could not tell us to stop writing it.
type enrolments struct {
	mu     sync.Mutex
	stored map[types.UID][]v1alpha1.Enrolment
}

func (e *enrolments) of(class *v1alpha1.ClusterAPINodeClass) []v1alpha1.Enrolment {
	e.mu.Lock()
	defer e.mu.Unlock()
	if list, stored := e.stored[class.UID]; stored {
		return list
	}
	return class.Status.Enrolments
}

func (e *enrolments) set(class *v1alpha1.ClusterAPINodeClass, list []v1alpha1.Enrolment) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.stored == nil {
		e.stored = map[types.UID][]v1alpha1.Enrolment{}
	}
	e.stored[class.UID] = list
}

// copyEnrolments brings the copies in a class's status up to date. A group that has lost its enrolment keeps its copy.
func (s *survey) copyEnrolments(class *v1alpha1.ClusterAPINodeClass, offers []offer) {
	have := s.enrolments.of(class)
	copies := make(map[string]string, len(have))
	for _, e := range have {
		copies[e.Group] = e.Record
	}
	var want []v1alpha1.Enrolment
	for _, o := range offers {
		if record := cmp.Or(o.Enrolment, copies[o.ID.String()]); record != "" && !o.OtherCluster {
			want = append(want, v1alpha1.Enrolment{Group: o.ID.String(), Record: record})
		}
	}
	slices.SortFunc(want, func(a, b v1alpha1.Enrolment) int { return cmp.Compare(a.Group, b.Group) })
	if slices.Equal(have, want) {
		return
	}
	s.add(func(ctx context.Context) error {
		before, after := class.DeepCopy(), class.DeepCopy()
		before.Status.Enrolments, after.Status.Enrolments = have, want
		err := s.writer.patchStatus(ctx, before, after)
		if err == nil {
			s.enrolments.set(class, want)
		}
		return err
	}, "keep a copy of %d enrolments in ClusterAPINodeClass %s", len(want), class.Name)
}

// enroll enrolls a group, as it was before if some class has a copy of that.
func (p *provider) enroll(ctx context.Context, id machineapi.ID) error {
	var classes v1alpha1.ClusterAPINodeClassList
	if err := p.cached.List(ctx, &classes, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	var earlier string
	for i := range classes.Items {
		for _, e := range p.enrolments.of(&classes.Items[i]) {
			if e.Group == id.String() {
				earlier = e.Record
			}
		}
	}
	return p.engine.EnrollAsBefore(ctx, id, earlier)
}
