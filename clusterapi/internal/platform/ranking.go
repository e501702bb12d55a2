package platform

import (
	"fmt"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/util/safetext"
)

// ranking is how a MachineSet's controller picks its victims, as far as that differs from "the marked ones first".
type ranking struct {
	// indiscriminate is set if a working Machine may go before an unmarked one that has no Node.
	indiscriminate bool
	// tiesAfter, unless it is zero, is the age from which a working Machine ranks with the marked ones.
	tiesAfter time.Duration
	// invalid says why the controller refuses to pick any.
	invalid string
}

// Cluster API puts a Machine that has no Node before a working one in every order.
func clusterAPIRanking(string) ranking { return ranking{} }

func kubermaticRanking(deletePolicy string) ranking {
	r := ranking{indiscriminate: true, invalid: checkDeletePolicy(deletePolicy)}
	if deletePolicy == "Oldest" {
		// A marked Machine scores 100, and any other 100*(1-exp(-age/10 days)). As a float64, that is 100 on the 375th day.
		r.tiesAfter = 374 * 24 * time.Hour
	}
	return r
}

func openShiftRanking(deletePolicy string) ranking {
	return ranking{indiscriminate: deletePolicy != "" && deletePolicy != "Random", invalid: checkDeletePolicy(deletePolicy)}
}

func checkDeletePolicy(deletePolicy string) string {
	switch deletePolicy {
	case "", "Random", "Newest", "Oldest":
		return ""
	}
	return fmt.Sprintf(`spec.deletePolicy is %q, so its controller removes no Machine; write "Random", "Newest" or "Oldest"`, safetext.Abridge(deletePolicy))
}

// tie says why a working Machine of this MachineSet ranks with the marked ones at now, or returns "".
func (s *Scalable) tie(m *Machine, now time.Time) string {
	if after := s.ranking.tiesAfter; after == 0 || now.Sub(m.State.Created) < after {
		return ""
	}
	return fmt.Sprintf(`the deletePolicy "Oldest" ranks a Machine that is over a year old with the marked ones; set spec.deletePolicy of MachineSet %s to "Random"`, s.Name)
}
