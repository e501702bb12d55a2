// Package report tells people what happens to a group: in the log, in Events on the group, and through a callback that feeds the metrics.
//
// This is where notes become text. A [Reporter] serves a whole process, and a [Group] remembers what has been said of one group, so that nothing is said twice.
package report

import (
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/util/safetext"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// Reporter sends notes to everyone who listens. It is safe for concurrent use.
type Reporter struct {
	// APIVersion is that of the groups, for the Events' references to them.
	APIVersion string
	Log        logr.Logger
	Events     Events
	// Observer, if it is set, is told of each note first. It must not block.
	Observer func(machineapi.ID, txn.Note)
}

// Report tells of things that have happened to a group.
func (r *Reporter) Report(group *platform.Scalable, notes ...txn.Note) {
	id := group.ID()
	object := &corev1.ObjectReference{APIVersion: r.APIVersion, Kind: string(id.Kind), Namespace: id.Namespace, Name: id.Name, UID: group.UID}
	for _, n := range notes {
		// These can quote the ledger, which anyone who may write the group can fill with any text.
		n.Message, n.Transaction = safetext.OneLine(n.Message), safetext.OneLine(n.Transaction)
		if r.Observer != nil {
			r.Observer(id, n)
		}
		log, message := r.Log.WithValues("group", id.String(), "reason", n.Reason), n.Message
		if n.Transaction != "" {
			log, message = log.WithValues("transaction", n.Transaction), message+" ("+n.Transaction+")"
		}
		eventType := corev1.EventTypeNormal
		if n.Reason.Warning() {
			eventType = corev1.EventTypeWarning
			log.Error(nil, n.Message)
		} else {
			log.Info(n.Message)
		}
		r.Events.Send(object, eventType, n.Reason, message)
	}
}

// BadConfiguration is the note for a problem with a group that a user has to put right.
func BadConfiguration(id machineapi.ID, problem string) txn.Note {
	return txn.Note{Reason: txn.BadConfiguration, Message: id.String() + ": " + problem}
}
