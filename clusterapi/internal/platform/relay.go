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
	// From is the count before the change.
	From int32 `json:"from"`
	// Ledger goes with the new count. Once that count is known to be stored, it moves to the usual annotation.
	Ledger    json.RawMessage `json:"ledger,omitempty"`
	Stored    bool            `json:"stored,omitempty"`
	Withdrawn bool            `json:"withdrawn,omitempty"`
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
	// One that has come with a move, or from a backup, tells nothing of this group's count.
	isOurs := intended.Owner == s.idText && intended.UID == string(s.UID) && restoredBy(u, wellknown.NextAnnotation) == ""
	switch {
	case next.Stored && s.Replicas == next.From:
		s.relay.state = planner.RelayReverted
	case next.Stored:
		s.relay.state = planner.RelayStored
	case isOurs && s.Replicas == intended.Replicas && (replicasBy == "" || replicasBy == s.relay.manager):
		s.relay.state, key, ledger = planner.RelayStored, wellknown.NextAnnotation, string(next.Ledger)
	case next.Withdrawn:
		s.relay.state = planner.RelayWithdrawn
	default:
		s.relay.state = planner.RelayAnnounced
	}
	return key, ledger, cause.Cause{}
}

// otherWriter is the value for [planner.Group.OtherWriter]. The controller that applies a relayed count
// often comes to own spec.replicas by writing the very count that it has had from us.
func (s *Scalable) otherWriter() string {
	if s.replicaOwner.manager == s.relay.manager && s.Replicas == s.Ledger().Replicas {
		return ""
	}
	return s.replicaOwner.manager
}
