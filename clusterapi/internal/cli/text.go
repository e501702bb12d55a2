package cli

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
)

var transactionNouns = map[engine.TransactionKind]string{engine.ScaleUp: "scale-up", engine.Rollback: "rollback", engine.ScaleDown: "scale-down"}

// plural returns, for example, "1 replica" or "3 replicas".
func plural[N int | int32](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// listNames spells out the first few names, and counts the rest.
func listNames(names []string) string {
	const shown = 5
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

// timeBetween is written as kubectl writes an age. It is never negative.
func timeBetween(from, to time.Time) string { return duration.HumanDuration(max(0, to.Sub(from))) }
