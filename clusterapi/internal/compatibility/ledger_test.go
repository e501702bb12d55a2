package compatibility

import (
	"testing"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// meaning is what today's code takes a stored ledger and its Machines to say.
type meaning struct {
	// These count the replicas of open scale-ups: those that may yet commit, and those that await their rollback.
	Pending, GivenUp int
	// Held counts the pending ones whose failure waits for the caller, and Claimed those that a claim has labelled.
	Held, Claimed int
	// Staying counts the Machines that no decrement has taken, and Marked those that a transaction of ours has marked.
	Staying, Marked int

	Decrement decrementStage
	// Victims counts the Machines that the decrement names, and Vacancies its replicas with no Machine.
	Victims, Vacancies int

	// Backoff is the class of the failure for which the group backs off, and Reverter who has undone a scale-up.
	Backoff  txn.Class
	Reverter string
	// Recovering is the class of the failure whose Machine is the probe.
	Recovering txn.Class
	Timeouts   int
}

type decrementStage string

const (
	scaleDownNamed   decrementStage = "scale-down, before its decrement"
	scaleDownLowered decrementStage = "scale-down, after its decrement"
	rollbackLowered  decrementStage = "rollback, after its decrement"
)

// The comments in hack/e2e/upgrade_*_test.go tell how each state came about.
func TestStoredLedgersKeepTheirMeaning(t *testing.T) {
	for name, want := range map[string]meaning{
		"scale-up":           {Pending: 1, Held: 1, Staying: 3},
		"scale-up-second":    {Pending: 1, Held: 1, Staying: 3},
		"scale-up-reverted":  {Staying: 1, Backoff: txn.Error, Reverter: "argocd-controller"},
		"claim-raised":       {Pending: 1, Staying: 1},
		"claim-labelled":     {Pending: 1, Claimed: 1, Staying: 1},
		"claim-pair":         {Pending: 1, Claimed: 1, Staying: 2},
		"rollback-marked":    {GivenUp: 1, Staying: 2, Marked: 1, Backoff: txn.Quota},
		"rollback-owed":      {GivenUp: 1, Staying: 2, Marked: 1, Backoff: txn.Quota},
		"rollback-lowered":   {Staying: 1, Marked: 1, Decrement: rollbackLowered, Victims: 1, Backoff: txn.Quota},
		"rollback-vacancy":   {Decrement: rollbackLowered, Vacancies: 1, Backoff: txn.Timeout},
		"scale-down-marked":  {Staying: 2, Marked: 1, Decrement: scaleDownNamed, Victims: 1},
		"scale-down-lowered": {Staying: 1, Marked: 1, Decrement: scaleDownLowered, Victims: 1},
		"recovery":           {Staying: 2, Backoff: txn.Quota, Recovering: txn.Quota},
		"recovery-timeout":   {Staying: 2, Backoff: txn.Timeout, Recovering: txn.Timeout, Timeouts: 1},
	} {
		t.Run(name, func(t *testing.T) {
			f := openV010(t, name)
			equal(t, "the meaning", meaningOf(f), want)
			if want.Victims > 0 {
				equal(t, "the victims", f.view.Ledger.Decrement.Victims, f.machines(hasOurMark))
			}
			if want.Recovering != "" {
				equal(t, "the probe", []string{f.view.Ledger.Recovery.Probe}, f.machines(func(m planner.Machine) bool { return !m.Joined }))
			}
		})
	}
}

// The first of two scale-ups has committed, and the second has a replica with no Machine.
func TestStoredScaleUpKeepsItsVacancy(t *testing.T) {
	got := meaningOf(openV010(t, "scale-up-vacancy"))
	equal(t, "the meaning", got, meaning{Pending: 1, Held: 1, Staying: 2})
}

func hasOurMark(m planner.Machine) bool {
	return m.HasDeleteMark && m.OurMarkID != "" && !m.LeftoverMark
}

func meaningOf(f fixture) meaning {
	ledger := f.view.Ledger
	inventory := planner.TakeInventory(f.view)
	m := meaning{
		Staying: len(inventory.Live), Marked: len(f.machines(hasOurMark)),
		Decrement: stageOf(ledger.Decrement), Victims: len(ledger.Decrement.Victims), Vacancies: int(ledger.Decrement.Vacancies),
		Backoff: ledger.Backoff.Failure.Class, Reverter: ledger.Backoff.Reverter,
		Recovering: ledger.Recovery.Failure.Class, Timeouts: ledger.Recovery.Timeouts,
	}
	for _, replica := range inventory.Pending {
		if replica.GivenUp() {
			m.GivenUp++
			continue
		}
		m.Pending++
		if replica.Held() {
			m.Held++
		}
		if replica.Machine != nil && replica.Machine.Claim != "" {
			m.Claimed++
		}
	}
	return m
}

func stageOf(d planner.Decrement) decrementStage {
	switch {
	case !d.Open():
		return ""
	case d.Lowered.IsZero():
		return scaleDownNamed
	case d.IsRollback():
		return rollbackLowered
	default:
		return scaleDownLowered
	}
}
