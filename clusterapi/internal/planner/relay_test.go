package planner

import (
	"errors"
	"testing"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

func TestOnlyTheAnnouncedRequestWaitsOutAPause(t *testing.T) {
	sent := Revision{ResourceVersion: "1", Generation: 1}
	v := View{
		Group: Group{ResourceVersion: "3", Generation: 2, Replicas: 1, Max: 5, Relay: RelayAnnounced, Paused: cause.New("it is paused")},
		Requests: Requests{
			Resizes: []Resize{{ID: "announced", Delta: 1, Sent: sent}, {ID: "later", Delta: 1}},
			Aborts:  []Abort{{ID: "given up", Sent: sent}},
		},
	}
	answers := Next(v, time.Now()).Answers
	if len(answers) != 1 || answers[0].Request != "later" || !errors.Is(answers[0].Err, txn.ErrPaused) {
		t.Errorf("got the answers %+v", answers)
	}
}
