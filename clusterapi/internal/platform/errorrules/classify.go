package errorrules

import (
	"math"
	"slices"

	"github.com/scaletx/scaletx/clusterapi/internal/util/safetext"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// Report is one thing that a platform says against a Machine, such as a false condition.
type Report struct {
	Reason, Message string
	// Terminal is set if the platform calls it a failure, and not just a state.
	Terminal bool
	// Class is set if the platform's fields leave no doubt, whatever the text. It beats every rule.
	Class txn.Class
}

func (r Report) text() string {
	if r.Reason == "" || r.Message == "" {
		return r.Reason + r.Message
	}
	return r.Reason + ": " + r.Message
}

// Verdict is a failure and how much it tells.
type Verdict struct {
	txn.Failure
	// rank is lowest for the failure that tells most.
	rank int
}

// TellsMoreThan reports whether v should be shown in place of other. Both must come from the same rules.
func (v Verdict) TellsMoreThan(other Verdict) bool { return v.rank < other.rank }

// Classify picks the report that tells most, or the first of those that tell as much. One that no
// rule knows gets a class only if it is terminal: a Machine that is not ready may just be booting.
func (c Rules) Classify(reports []Report) Verdict {
	best := Verdict{rank: math.MaxInt}
	for _, r := range reports {
		r.Reason = keepEnds(r.Reason)
		r.Message = keepEnds(r.Message)
		folded := fold(r.text())
		class, rank := c.judge(r, folded)
		if class == Waiting {
			class = ""
		}
		if rank < best.rank && folded != "" {
			best = Verdict{Failure: txn.Failure{Class: class, Message: safetext.Clean(r.text())}, rank: rank}
		}
	}
	return best
}

func (c Rules) judge(r Report, folded string) (class txn.Class, rank int) {
	if r.Class != "" {
		return r.Class, -1
	}
	if i := slices.IndexFunc(c.rules, func(candidate rule) bool { return candidate.matches(folded) }); i >= 0 {
		return c.rules[i].Class, i
	}
	if r.Terminal {
		return txn.Error, len(c.rules)
	}
	return "", len(c.rules) + 1
}

// endBytes is the most that Kubernetes allows in the message of a condition.
const endBytes = 32 << 10

// keepEnds bounds the work that an error can cause. It keeps both ends of a long
// text, since a code tends to come first, and the cause of a wrapped error last.
func keepEnds(text string) string {
	if len(text) <= 2*endBytes {
		return text
	}
	return text[:endBytes] + " [cut] " + text[len(text)-endBytes:]
}
