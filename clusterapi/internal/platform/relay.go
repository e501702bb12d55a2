package platform

import (
	"encoding/json"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/internal/util/safetext"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
)

// This file reads how far a relayed change of the count has come, and relay_write.go moves it on. [planner.Relay] explains the states.

// relay is the part of a group's view for that.
type relay struct {
	// manager is [GroupReport.RelayedBy].
	manager string
	state   planner.Relay
	// text is the annotation [wellknown.NextAnnotation].
	text string
}

// nextLedger is that annotation's content. It is a stored format.
type nextLedger struct {
	// From is the count before the change. The new one is in the ledger.
	From      int32           `json:"from"`
	Withdrawn bool            `json:"withdrawn,omitempty"`
	Ledger    json.RawMessage `json:"ledger,omitempty"`
}

func (n nextLedger) encode() (string, error) {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(n); err != nil {
		return "", fmt.Errorf("encoding the next ledger: %w", err)
	}
	return strings.TrimSpace(out.String()), nil
}

func parseNextLedger(text string) (next nextLedger, ledger planner.Ledger, err error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&next); err != nil {
		return next, ledger, err
	}
	ledger, err = planner.ParseLedger(string(next.Ledger))
	return next, ledger, err
}

// CountIsRelayed reports whether the group's count has to be written through its subresource /scale.
func (s *Scalable) CountIsRelayed() bool { return s.relay.manager != "" }

// RelayID is empty unless a relayed change is under way. It changes whenever the state of that change, or the group's spec, does.
func (s *Scalable) RelayID() string {
	if s.relay.text == "" {
		return ""
	}
	return fmt.Sprint(s.Generation, s.relay.text)
}

var unreadableNext = cause.Define("annotation " + wellknown.NextAnnotation + " is %q: %s; run the release that wrote it, " +
	"or see that the pool's size and spec.replicas agree, and then remove the annotation")

// readRelay sets s.relay, and returns the key and the text of the ledger that is in force. replicasBy is
// the field manager of spec.replicas, unless that is us.
func (s *Scalable) readRelay(u *unstructured.Unstructured, annotations map[string]string, replicasBy string) (key, ledger string, unreadable cause.Cause) {
	key, ledger = wellknown.LedgerAnnotation, annotations[wellknown.LedgerAnnotation]
	if s.relay.text = annotations[wellknown.NextAnnotation]; s.relay.text == "" {
		return key, ledger, cause.Cause{}
	}
	next, intended, err := parseNextLedger(s.relay.text)
	if err != nil {
		return key, ledger, unreadableNext.With(safetext.Abridge(s.relay.text), safetext.Clean(err.Error()))
	}
	s.relay.state = planner.RelayAnnounced
	if next.Withdrawn {
		s.relay.state = planner.RelayWithdrawn
	}
	// One that has come with a move, or from a backup, tells nothing of this group's count.
	isOurs := intended.Owner == s.idText && intended.UID == string(s.UID) && restoredBy(u, wellknown.NextAnnotation) == ""
	if !isOurs || !s.countWasWritten(intended, replicasBy) {
		return key, ledger, cause.Cause{}
	}
	s.relay.state = planner.RelayStored
	if s.Replicas == next.From {
		s.relay.state = planner.RelayReverted
	}
	return wellknown.NextAnnotation, string(next.Ledger), cause.Cause{}
}

// countWasWritten reports whether the count of a next ledger has reached the group.
//
// If the count is another, it takes two changes of the spec for ours to have come and gone. Two changes may also have
// been someone else's. We then take ours to have been written, since a rollback must never be subtracted twice.
func (s *Scalable) countWasWritten(intended planner.Ledger, replicasBy string) bool {
	if s.Replicas == intended.Replicas && (replicasBy == "" || replicasBy == s.relay.manager) {
		return true
	}
	return s.Generation > intended.Generation && replicasBy != ""
}

// otherWriter is the value for [planner.Group.OtherWriter]. The controller that applies a relayed count
// often comes to own spec.replicas by writing the very count that it has had from us.
func (s *Scalable) otherWriter() string {
	if s.replicaOwner.manager == s.relay.manager && s.Replicas == s.Ledger().Replicas {
		return ""
	}
	return s.replicaOwner.manager
}
