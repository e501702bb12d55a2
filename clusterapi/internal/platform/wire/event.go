package wire

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// Event has the fields of a core/v1 Event.
type Event struct {
	// Subject is the object that it is about.
	Subject         Owner
	Reason, Message string
	// First and Last are when it first and last happened, by its writer's clock.
	First, Last time.Time
}

// ReadEvent reads an Event. One that was written through events.k8s.io has its times in other fields than one that was not.
func ReadEvent(u *unstructured.Unstructured) Event {
	f := FieldsOf(u)
	subject := f.Object("involvedObject")
	first := cmp.Or(f.Text("firstTimestamp"), f.Text("eventTime"))
	last := cmp.Or(f.Object("series").Text("lastObservedTime"), f.Text("lastTimestamp"), first)
	return Event{
		Subject: Owner{Name: subject.Text("name"), UID: types.UID(subject.Text("uid"))},
		Reason:  f.Text("reason"), Message: f.Text("message"),
		First: parseTime(cmp.Or(first, last)), Last: parseTime(last),
	}
}

// parseTime returns zero for a time that is missing or malformed.
func parseTime(text string) time.Time {
	parsed, _ := time.Parse(time.RFC3339, text)
	return parsed
}
