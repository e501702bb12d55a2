package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
)

func span(from, to time.Time) string { return duration.HumanDuration(max(0, to.Sub(from))) }

func (r *report) maximum() string {
	if r.Max == nil {
		return "-"
	}
	return fmt.Sprint(*r.Max)
}

// groups draws a table. Unless it is wide, a paragraph follows for each group that has more to tell.
func (s *screen) groups(reports []report, namespaces, wide bool, now time.Time) {
	head := cells("NAMESPACE", "NAME", "MIN", "MAX", "DESIRED", "READY", "STARTING", "FAILED", "STATE")
	if wide {
		head = append(head, cells("KIND", "CLUSTER", "SCALER", "OPEN", "OLDEST", "BACKOFF", "ERROR")...)
	}
	rows := [][]cell{head}
	for _, r := range reports {
		row := cells(r.Namespace, r.Name, fmt.Sprint(r.Min), r.maximum(), fmt.Sprint(r.Desired), fmt.Sprint(r.Ready), fmt.Sprint(r.Starting), fmt.Sprint(r.Failed))
		if row = append(row, cell{string(r.State), r.State.colour()}); wide {
			oldest, left := "-", "-"
			if len(r.Transactions) > 0 {
				oldest = span(r.Transactions[0].Started, now)
			}
			if r.Backoff != nil {
				left = span(now, r.Backoff.Until)
			}
			row = append(row, cells(r.GroupKind, cmp.Or(r.Cluster, "-"), cmp.Or(r.Scaler, "-"), fmt.Sprint(len(r.Transactions)), oldest, left, cmp.Or(r.Error.String(), "-"))...)
		}
		rows = append(rows, row)
	}
	for i := 0; i < len(rows) && !namespaces; i++ {
		rows[i] = rows[i][1:]
	}
	for _, line := range s.align(rows) {
		s.raw(line)
	}
	for _, r := range reports {
		if !wide && (r.State != ready || len(r.Problems) > 0) {
			s.raw("")
			s.line(bold, r.ID)
			s.facts(r, now)
		}
	}
}

func (s *screen) fact(label string, c colour, text string) {
	s.paragraph(fmt.Sprintf("  %-10s", label+":"), c, text)
}

var transactionNouns = map[engine.TransactionKind]string{engine.ScaleUp: "scale-up", engine.Rollback: "rollback", engine.ScaleDown: "scale-down"}

func (s *screen) facts(r report, now time.Time) {
	if r.Error != nil {
		s.fact("Error", red, r.Error.String())
	}
	for _, t := range r.Transactions {
		due := "due in " + span(now, t.Deadline)
		if now.After(t.Deadline) {
			due = "due " + span(t.Deadline, now) + " ago"
		}
		s.fact("Open", plain, fmt.Sprintf("%s of %d by %s, %s old, %s (%s)", transactionNouns[t.Kind], t.Count, t.Caller, span(t.Started, now), due, t.ID))
	}
	if b := r.Backoff; b != nil {
		s.fact("Backoff", plain, fmt.Sprintf("%s left, after %s", span(now, b.Until), count(b.Attempts, "failure")))
	}
	for _, problem := range r.Problems {
		s.fact("Problem", yellow, problem)
	}
	s.fact("Next", plain, r.NextStep)
}

// group draws one group, and the tree of its Machines.
func (s *screen) group(r report, now time.Time) {
	s.line(bold, r.ID)
	s.fact("State", r.State.colour(), string(r.State))
	s.fact("Replicas", plain, fmt.Sprintf("%d desired, %s", r.Desired, r.counts()))
	bounds := fmt.Sprintf("%d to %s", r.Min, r.maximum())
	if r.Max == nil {
		bounds = fmt.Sprintf("%d or more", r.Min)
	}
	s.fact("Bounds", plain, bounds+", for "+cmp.Or(r.Scaler, "no autoscaler"))
	s.facts(r, now)
	if len(r.Machines) == 0 && r.Vacancies == 0 {
		return
	}

	var rows [][]cell
	var details [][]string
	for _, m := range r.Machines {
		age, node := "", ""
		if !m.Created.IsZero() {
			age = span(m.Created, now)
		}
		if m.Node != "" && m.Node != m.Name {
			node = "node/" + m.Node
		}
		rows = append(rows, []cell{{text: m.Name}, {string(m.State), m.State.colour()}, {text: age}, {text: node}})
		details = append(details, slices.DeleteFunc([]string{m.Error.String(), m.Detail}, func(text string) bool { return text == "" }))
	}
	lines := s.align(rows)
	if r.Vacancies > 0 {
		lines, details = append(lines, count(r.Vacancies, "replica")+" with no Machine"), append(details, nil)
	}
	s.raw("")
	s.line(bold, r.Name)
	for i, line := range lines {
		branch, trunk := "├─ ", "│    "
		if i == len(lines)-1 {
			branch, trunk = "└─ ", "     "
		}
		s.raw(branch + line)
		for _, detail := range details[i] {
			s.hanging(trunk, trunk, plain, detail)
		}
	}
}

// counts leaves out the zeroes, but for that of ready.
func (r *report) counts() string {
	parts := []string{fmt.Sprint(r.Ready, " ready")}
	for _, c := range []struct {
		n    int32
		what string
	}{{r.Starting, " starting"}, {r.Failed, " failed"}, {r.NotReady, " not ready"}, {r.Replicas - r.Desired, " to give back"}} {
		if c.n > 0 {
			parts = append(parts, fmt.Sprint(c.n, c.what))
		}
	}
	return strings.Join(parts, ", ")
}
