package cli

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

func TestCleanRefusesOnAnySignOfLife(t *testing.T) {
	byCommand := func(s *status) { s.Transactions[0].Caller = commandCaller + "abc" }
	claimed := func(s *status) { s.Machines[0].Claim = "uid" }
	elsewhere := func(s *status) { s.Machines[0].Node = nil }
	openScaleUp := opened(engine.ScaleUp, time.Minute)
	for name, c := range map[string]struct {
		status         status
		ping           error
		lease          string
		clean, openNow bool
		says           string
	}{
		"claims in another cluster":        {status: oneReady(claimed, elsewhere, func(s *status) { s.NodesElsewhere = true }), says: "add --workload-kubeconfig"},
		"silence":                          {status: oneReady()},
		"an answer":                        {status: oneReady(), ping: engine.ErrAnswered, clean: true, says: "a scaletx is running for it"},
		"no way to ask":                    {status: oneReady(), ping: errors.New("forbidden"), says: "cannot tell"},
		"no way to ask, and nothing to do": {status: oneReady(), ping: errors.New("forbidden"), clean: true},
		"a provider's scale-up":            {status: oneReady(openScaleUp), says: `"scaletx clean MachineDeployment/ns/g --force"`},
		"one that is long overdue":         {status: oneReady(opened(engine.ScaleUp, -time.Hour))},
		"a dead command's":                 {status: oneReady(openScaleUp, byCommand)},
		"a command that began since":       {status: oneReady(openScaleUp, byCommand), openNow: true, says: "has a scale-up open"},
		"Karpenter's Lease":                {status: oneReady(claimed), lease: "ns/lease", says: "holds the Lease ns/lease"},
		"a Lease, and no claim":            {status: oneReady(), lease: "ns/lease"},
		"the Lease of another cluster":     {status: oneReady(claimed, elsewhere), lease: "ns/lease"},
	} {
		before := c.status
		if c.openNow {
			before = oneReady()
		}
		found := runningCheck{pings: map[machineapi.ID]error{before.ID: c.ping}, karpenterLease: c.lease}
		err := found.refusal(before, c.status, !c.clean, "scaletx", now)
		if (err != nil) != (c.says != "") || err != nil && !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s: got %v; want %q", name, err, c.says)
		}
	}
}
