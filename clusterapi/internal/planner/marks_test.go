package planner

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
)

// We have given back a vacancy, someone has wiped the ledger, and a lagging controller then makes a Machine for that vacancy.
func TestLateMachineIsMarkedAlthoughTheLedgerIsWiped(t *testing.T) {
	for writer, want := range map[string][]Edit{"": {{Op: Mark, Machine: "late", Value: "tx"}}, "kubectl": nil} {
		v := View{
			Group:    Group{Replicas: 1, Max: 5, OtherWriter: writer, Lagging: cause.New("it lags")},
			Machines: []Machine{{Name: "late", Created: time.Now()}, {Name: "working", Joined: true, Ready: true}},
			Process:  Process{NewID: "tx"},
		}
		if diff := cmp.Diff(want, Next(v, time.Now()).Edits); diff != "" {
			t.Errorf("with the count from %q (-want +got):\n%s", writer, diff)
		}
	}
}
