package karpenter

import (
	"context"
	"fmt"
	"strings"

	"github.com/awslabs/operatorpkg/status"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/v1alpha1"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
)

// readiness is a class's Ready condition. The core skips the NodePools of a class that is
// not ready, so a group that is only full, paused or backing off counts as usable.
func readiness(offers []offer, err error) status.Condition {
	const shown = 5
	var refusals []string
	for _, o := range offers {
		if o.refusal != "" {
			refusals = append(refusals, o.ID.String()+": "+o.refusal)
		}
	}
	usable := len(offers) - len(refusals)
	if more := len(refusals) - shown; more > 0 {
		refusals = append(refusals[:shown], fmt.Sprintf("and %d more", more))
	}
	c := status.Condition{Type: status.ConditionReady, Status: metav1.ConditionFalse}
	c.Message = strings.Join(append([]string{fmt.Sprintf("%d of %d groups can be used", usable, len(offers))}, refusals...), ". ")
	switch {
	case err != nil:
		c.Reason, c.Message = "BadSelector", err.Error()
	case len(offers) == 0:
		c.Reason, c.Message = "NoGroups", "no group both has the label "+wellknown.MemberLabel+" and matches spec.scalableResourceSelector"
	case usable == 0:
		c.Reason = "NoUsableGroup"
	default:
		c.Status, c.Reason = metav1.ConditionTrue, status.ConditionReady
	}
	return c
}

// shows reports whether a class has this Ready condition for its present spec.
func shows(class *v1alpha1.ClusterAPINodeClass, want status.Condition) bool {
	c := class.StatusConditions(observed).Get(status.ConditionReady)
	return c != nil && c.Status == want.Status && c.Reason == want.Reason && c.Message == want.Message && c.ObservedGeneration == class.Generation
}

func (p *provider) setReadiness(ctx context.Context, class *v1alpha1.ClusterAPINodeClass, c status.Condition) error {
	changed := class.DeepCopy()
	changed.StatusConditions().Set(c)
	return p.writer.patchStatus(ctx, class, changed)
}
