package planner

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/util/safetext"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// Every field is at its longest at once, by the rules of Kubernetes and our own.
func TestLargestLedgerIsUnder24KiB(t *testing.T) {
	name := func(i int) string { return fmt.Sprintf("%0253d", i) }
	at, caller := stamp(time.Date(2030, 1, 1, 0, 0, 0, 999_999_999, time.UTC)), "karpenter/"+strings.Repeat("u", 36)
	failure := txn.Failure{Class: txn.Capacity, Message: safetext.Clean(strings.Repeat(`"`, safetext.MaxBytes))}
	var machines []*Machine
	for i := range maxExceptions {
		machines = append(machines, &Machine{Name: name(i), Created: at})
	}
	var victims []string
	for i := range 5000 {
		victims = append(victims, fmt.Sprint(i))
	}
	l := Ledger{
		Version: LedgerVersion, Owner: "MachineDeployment/" + strings.Repeat("n", 63) + "/" + name(0), UID: strings.Repeat("u", 36),
		Replicas: math.MaxInt32, Generation: math.MaxInt64, NewMachines: MachinesAfter(machines),
		Decrement: Decrement{
			ID: "tx-f2xcbhxuuz3z-down", Caller: caller, Started: at, Deadline: at, Victims: victimsThatFit(victims), Lowered: at, Vacancies: math.MaxInt32, Working: math.MaxInt32,
		},
		Backoff:  Backoff{Attempts: maxTally, Since: at, Until: at, Failure: failure, Reverter: strings.Repeat(`"`, 128), Reverts: maxTally},
		Recovery: Recovery{SinceAttempt: MachinesAfter(machines), Failure: failure, Probe: name(0), Probed: at, Timeouts: maxTally},
	}
	l.NewMachines.Claims, l.NewMachines.Settled = true, math.MaxInt32
	// Each caller can add an owed entry to a full ledger.
	for i := range maxScaleUps + 8 {
		l.ScaleUps = append(l.ScaleUps, ScaleUp{ID: fmt.Sprintf("tx-%012d-undo", i), Caller: caller, Count: 1000, Started: at, Deadline: at, Hold: true, Owed: true})
	}
	text, err := l.Encode()
	if err != nil || len(text) >= 24<<10 {
		t.Fatalf("%d bytes, %v", len(text), err)
	}
	t.Logf("%d bytes", len(text))
	if read, err := ParseLedger(text); err != nil || !slices.Equal(read.Decrement.Victims, l.Decrement.Victims) {
		t.Errorf("it is not read back: %v", err)
	}
}
