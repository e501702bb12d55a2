package platform

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/scaletx/scaletx/clusterapi/internal/platform/errorrules"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/wire"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
)

// Some providers put the cause of a failed launch in no status, and only record an Event. A status is cleared
// when a later try succeeds, and an Event is not. So an Event counts only while it is the provider's
// latest word, and while nothing shows that the Machine has an instance. The planner also
// lets such an error last only as far as the provider repeats it: see [planner.View.FaultDue].

var eventsResource = corev1.SchemeGroupVersion.WithResource("events")

// EventQuery picks the Events in which one provider reports on the objects of one kind and namespace.
type EventQuery struct {
	Namespace string
	kind      string
	provider  *errorrules.Provider
}

// Key is the same for equal queries. It is empty for the zero query.
func (q EventQuery) Key() string {
	if q.provider == nil {
		return ""
	}
	return q.Namespace + "/" + q.kind + "/" + q.provider.Name
}

// EventQuery returns the Events that may have the Machine's error, and the name of the object that they would be about.
// The query is zero if the provider reports nothing that way, or the Machine is past the point at which it would.
func (m *Machine) EventQuery() (_ EventQuery, subject string) {
	if m.provider == nil || len(m.provider.Events.Errors) == 0 || m.hasInstance || m.State.Deleting() {
		return EventQuery{}, ""
	}
	if infra := m.Infrastructure; infra.Name != "" {
		return EventQuery{m.Namespace, infra.Kind.Kind, m.provider}, infra.Name
	}
	return EventQuery{m.Namespace, string(machineKind), m.provider}, m.Name
}

// Events returns the source of a query's Events. The API server leaves out those about other kinds.
func (c *Client) Events(q EventQuery) Source[*Event] {
	selector := fields.OneTermEqualSelector("involvedObject.kind", q.kind).String()
	return sourceOf(c, eventsResource, "Event", q.Namespace, afresh(q.Parse)).withFieldSelector(selector)
}

// Event is the view of an Event.
type Event struct {
	Meta
	// Subject is the object that it is about. It is zero if the Event tells neither of an error nor of a success.
	Subject wire.Owner

	// finding is nil for a success.
	finding *errorrules.Finding
	// first and last are by the provider's clock, and written is by the API server's.
	first, last, written time.Time
}

// Parse parses one of the query's Events.
func (q EventQuery) Parse(u *unstructured.Unstructured) *Event {
	read := wire.ReadEvent(u)
	isError := slices.Contains(q.provider.Events.Errors, read.Reason)
	if !isError && !slices.Contains(q.provider.Events.Successes, read.Reason) {
		return &Event{Meta: MetaOf(u)}
	}
	event := &Event{Meta: MetaOf(u), Subject: read.Subject, first: read.First, last: read.Last, written: cmp.Or(wire.LastWritten(u), read.Last, u.GetCreationTimestamp().Time)}
	if isError {
		event.finding = &q.provider.Judge("Event", errorrules.Report{Field: "Event", Reason: read.Reason, Message: read.Message})[0]
	}
	return event
}

var notYetRepeated = cause.Define("it counts as %s once the provider has repeated it for %s")

// latestEventError returns the provider's latest Event, if that is an error which may still hold.
func (e Evidence) latestEventError() (_ Exhibit, found bool) {
	events := e.ownEvents()
	if len(events) == 0 || events[len(events)-1].finding == nil {
		return Exhibit{}, false
	}
	latest, lasted := events[len(events)-1], repeatedFor(events)
	query, subject := e.Machine.EventQuery()
	exhibit := Exhibit{Kind: query.kind, Name: subject, Finding: *latest.finding}
	// Say that a cloud does not show a new instance yet, that the provider reports it missing, and that its next look
	// waits behind thirty launches. The instance is up long before that look. So a single Event proves nothing, however old it is.
	if needed := query.provider.Events.RepeatedFor; lasted < needed && exhibit.Class != "" {
		exhibit.Finding, exhibit.Caveat = exhibit.Unclassed(), notYetRepeated.With(string(exhibit.Class), needed.String())
	} else {
		exhibit.since, exhibit.reported = latest.written.Add(-lasted), latest.written
	}
	return exhibit, true
}

// ownEvents leaves out the Events of an earlier object of the same name. It returns none once there is an instance.
func (e Evidence) ownEvents() []*Event {
	if len(e.Events) == 0 || e.Machine.hasInstance {
		return nil
	}
	uid := e.Machine.UID
	if e.Machine.Infrastructure.Name != "" {
		if e.Infra == nil || e.Infra.hasInstance {
			return nil
		}
		uid = e.Infra.UID
	}
	return slices.DeleteFunc(slices.Clone(e.Events), func(event *Event) bool { return event.Subject.UID != uid })
}

// repeatedFor returns for how long the Events have told of errors of the last one's class, and of nothing else.
func repeatedFor(events []*Event) time.Duration {
	latest := events[len(events)-1]
	start := latest.first
	for _, earlier := range slices.Backward(events) {
		if earlier.finding == nil || earlier.finding.Class != latest.finding.Class {
			// Say that error A comes at 10 s, error B at 30 s, and A again at 50 s. The repeat only updates
			// A's first Event, which then spans 10 s to 50 s. A has lasted only since B, at 30 s.
			if earlier.last.After(start) {
				start = earlier.last
			}
			break
		}
		if !earlier.first.IsZero() && earlier.first.Before(start) {
			start = earlier.first
		}
	}
	if start.IsZero() {
		return 0
	}
	return max(0, latest.last.Sub(start))
}
