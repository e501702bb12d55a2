package provisioningrequest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// maxAttempts bounds the scale-ups for one request. With it, their failures fit in the 32 KiB that the API allows a detail.
const maxAttempts = 8

// progress is how far a request has come. It is stored in the request's status, as JSON, and is all that the next leader goes by.
type progress struct {
	// ServedBy names the autoscaler that has accepted the request. Any other in the same cluster leaves it alone.
	ServedBy string `json:"servedBy"`
	// Attempts counts the attempts so far. Attempt is the last of them, unless that has failed.
	Attempts int      `json:"attempts,omitempty"`
	Attempt  *attempt `json:"attempt,omitempty"`
	// Failures has the groups that are not tried again.
	Failures []failure `json:"failures,omitempty"`
	// Alone is set once an attempt has met a shortage that another request may have caused. See turns.go.
	Alone bool `json:"alone,omitempty"`
	// RolledBack is the last attempt that has ended with nothing.
	RolledBack *rollback `json:"rolledBack,omitempty"`
	// BookedUntil is set with the condition Provisioned.
	BookedUntil time.Time `json:"bookedUntil,omitzero"`
}

// attempt is one all-or-nothing scale-up for a request.
type attempt struct {
	Group string `json:"group"`
	// NodePool is that of the [Offer].
	NodePool string    `json:"nodePool,omitempty"`
	Nodes    int32     `json:"nodes"`
	Started  time.Time `json:"started"`
	// Opened is set once the scale-up has been seen in the group's ledger.
	Opened bool `json:"opened,omitempty"`
	// Contested is set if another request had an attempt open at the same time.
	Contested bool `json:"contested,omitempty"`
}

// group returns a zero ID, which no group has, if the stored text is none.
func (a *attempt) group() machineapi.ID {
	id, _ := machineapi.ParseID(a.Group)
	return id
}

type failure struct {
	Group   string `json:"group"`
	Message string `json:"message"`
}

func (f failure) String() string { return f.Group + ": " + f.Message }

type rollback struct {
	Group string    `json:"group"`
	At    time.Time `json:"at"`
}

func (p *progress) hasFailedIn(group machineapi.ID) bool {
	return slices.ContainsFunc(p.Failures, func(f failure) bool { return f.Group == group.String() })
}

// progressOf returns a zero progress for a request that nobody has accepted.
func progressOf(o *object) (p progress, err error) {
	if text := o.Status.Details[progressDetail]; text != "" {
		if err := json.Unmarshal([]byte(text), &p); err != nil {
			return progress{}, fmt.Errorf("status.provisioningClassDetails.%s cannot be read: %w", progressDetail, err)
		}
	}
	if a := p.Attempt; a != nil && a.Nodes < 1 {
		return progress{}, fmt.Errorf("status.provisioningClassDetails.%s has an attempt for %d nodes", progressDetail, a.Nodes)
	}
	return p, nil
}

// transactionPrefix starts the ID of each scale-up that is for a request. It is stored, so it must not change.
const transactionPrefix = "request-"

// transaction returns the ID of the scale-up of a request's latest attempt.
func (p *progress) transaction(request types.UID) string {
	return fmt.Sprintf("%s%s-%d", transactionPrefix, request, p.Attempts)
}

func isForRequest(transaction string) bool { return strings.HasPrefix(transaction, transactionPrefix) }
