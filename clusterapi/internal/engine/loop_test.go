package engine

import (
	"context"
	"testing"

	"k8s.io/utils/clock"

	"github.com/scaletx/scaletx/clusterapi/internal/util/host"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// The watches outlive the term, so they can trigger a loop that may no longer start. Await waits for as long as the loop counts as running.
func TestLoopDoesNotCountAsRunningAfterTheTerm(t *testing.T) {
	scheduler := host.Real(clock.RealClock{})
	s := &services{host: scheduler, tasks: host.NewTasks(scheduler), term: newTerm()}
	term, resign := context.WithCancel(t.Context())
	s.term.begin(term, func() {})
	resign()

	g := newGroup(s, machineapi.ID{}, nil)
	g.loop.trigger()
	if g.loop.isRunning() {
		t.Error("the loop counts as running, and has no goroutine that would end that")
	}
}
