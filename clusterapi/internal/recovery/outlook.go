package recovery

import (
	"cmp"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// Outlook is what becomes of a Machine that is in no scale-up, if nothing changes.
type Outlook struct {
	// Situation says which waits apply.
	Situation planner.Situation
	// FailsAt is zero for never.
	Failure txn.Failure
	FailsAt time.Time
	// Kept says why recovery would not replace it then.
	Kept cause.Cause
}

// OutlookOf is for explaining a decision to a person. [Assess] makes it.
func OutlookOf(v planner.View, m *planner.Machine, now time.Time) Outlook {
	o := Outlook{Situation: situationOf(&v), Kept: cmp.Or(v.Group.Paused, whyKept(&v, m), Assess(v, now).Suspended)}
	if !v.Group.Paused.Holds() && !m.Deleting() {
		o.Failure, o.FailsAt = prognosis(&v, m)
	}
	return o
}
