package planner_test

import (
	"slices"
	"testing"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
)

func TestStatesOfStoredLedgers(t *testing.T) {
	stored := fixtures(t)
	for fixture, want := range map[string][]planner.State{
		"ledger-1-open-grow":      {planner.ScaleUpOpen, planner.Closed},
		"ledger-1-owed-rollback":  {planner.RollbackOwed, planner.Closed},
		"ledger-1-named-shrink":   {planner.ScaleDownNamed},
		"ledger-1-lowered-shrink": {planner.ScaleDownLowered},
	} {
		ledger, err := planner.ParseLedger(stored[fixture])
		if err != nil {
			t.Fatal(err)
		}
		var got []planner.State
		for _, scaleUp := range ledger.ScaleUps {
			got = append(got, scaleUp.State())
		}
		got = append(got, ledger.Decrement.State())
		if !slices.Equal(got, want) {
			t.Errorf("%s: its scale-ups and its decrement are in the states %v, want %v", fixture, got, want)
		}
	}
}
