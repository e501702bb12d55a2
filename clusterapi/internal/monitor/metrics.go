// Package monitor gives Prometheus metrics and health endpoints for an engine.
package monitor

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// Monitor is a [prometheus.Collector]. Each label value is a group's ID or from a fixed set.
type Monitor struct {
	engine atomic.Pointer[engine.Engine]

	transactions, rollbacks, replaced *prometheus.CounterVec
	bystanders                        prometheus.Counter
}

var outcomes = map[txn.Reason]string{
	txn.ScaleUpCommitted: "scaled_up", txn.ScaledDown: "scaled_down", txn.RolledBack: "rolled_back",
	txn.ScaleDownDropped: "dropped", txn.Superseded: "superseded",
}

// noClass is the class of a rollback that its caller asked for.
const noClass = "None"

// New returns a Monitor whose counters are all there at zero, so that a first increase shows.
func New() *Monitor {
	counter := func(name, help, label string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	}
	m := &Monitor{
		transactions: counter("scaletx_transactions_total", "Transactions that have ended. A scale-up of which a part joins counts as both scaled_up and rolled_back.", "outcome"),
		rollbacks:    counter("scaletx_rollbacks_total", "Rollbacks, by the class of the failure. None is one that the caller asked for.", "class"),
		replaced:     counter("scaletx_machines_replaced_total", "Failed Machines that recovery has deleted.", "class"),
		bystanders: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "scaletx_lost_bystanders_total", Help: "Decrements during which a working Machine went that they did not name.",
		}),
	}
	for _, outcome := range outcomes {
		m.transactions.WithLabelValues(outcome)
	}
	for _, class := range planner.Classes() {
		m.rollbacks.WithLabelValues(string(class))
		m.replaced.WithLabelValues(string(class))
	}
	m.rollbacks.WithLabelValues(noClass)
	return m
}

// Watch sets the engine whose groups are reported, once it has started. Nil means none.
func (m *Monitor) Watch(engine *engine.Engine) { m.engine.Store(engine) }

// Count is for [nodegroup.Config.Reported].
func (m *Monitor) Count(_ machineapi.ID, note txn.Note) {
	if outcome, ends := outcomes[note.Reason]; ends {
		m.transactions.WithLabelValues(outcome).Inc()
	}
	// The class may come from a ledger, which others can write.
	class := string(note.Class)
	if !slices.Contains(planner.Classes(), note.Class) {
		class = string(txn.Error)
	}
	switch reason := note.Reason; {
	case reason == txn.RolledBack && note.Class == "":
		m.rollbacks.WithLabelValues(noClass).Inc()
	case reason == txn.RolledBack:
		m.rollbacks.WithLabelValues(class).Inc()
	case reason == txn.MachineReplaced:
		m.replaced.WithLabelValues(class).Inc()
	case reason == txn.BystanderLost:
		m.bystanders.Inc()
	}
}

type gauge struct {
	*prometheus.Desc
	value func(s *engine.Status, now time.Time) float64
}

func perGroup(name, help string, value func(*engine.Status, time.Time) float64) gauge {
	return gauge{prometheus.NewDesc(name, help, []string{"group"}, nil), value}
}

var (
	leader = prometheus.NewDesc("scaletx_leader", "1 if this process may write. Only then does it report groups.", nil, nil)
	gauges = []gauge{
		perGroup("scaletx_group_desired_replicas", "Replicas, less those that await rollback.", func(s *engine.Status, _ time.Time) float64 {
			return float64(s.Size)
		}),
		perGroup("scaletx_group_shortfall_replicas", "Desired replicas that are not a Ready Node.", func(s *engine.Status, _ time.Time) float64 {
			return float64(max(0, s.Size-s.Healthy))
		}),
		perGroup("scaletx_group_failed_replicas", "Desired replicas that have failed.", func(s *engine.Status, _ time.Time) float64 {
			return float64(s.Failed())
		}),
		perGroup("scaletx_group_oldest_transaction_seconds", "The age of the oldest open transaction, or 0.", func(s *engine.Status, now time.Time) float64 {
			if len(s.Transactions) == 0 {
				return 0
			}
			return max(0, now.Sub(s.Transactions[0].Started).Seconds())
		}),
		perGroup("scaletx_group_backoff_seconds", "How much longer scale-ups are refused, or 0.", func(s *engine.Status, now time.Time) float64 {
			return max(0, s.Backoff.Until.Sub(now).Seconds())
		}),
		perGroup("scaletx_group_misconfigured", "1 if the group has a problem that a person has to put right.", func(s *engine.Status, _ time.Time) float64 {
			return truth(len(s.Problems) > 0 || s.Unusable.Holds())
		}),
	}
)

func truth(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func (m *Monitor) counters() []prometheus.Collector {
	return []prometheus.Collector{m.transactions, m.rollbacks, m.replaced, m.bystanders}
}

// Describe implements [prometheus.Collector].
func (m *Monitor) Describe(out chan<- *prometheus.Desc) {
	for _, c := range m.counters() {
		c.Describe(out)
	}
	for _, g := range gauges {
		out <- g.Desc
	}
	out <- leader
}

// Collect implements [prometheus.Collector]. It reads only the caches.
func (m *Monitor) Collect(out chan<- prometheus.Metric) {
	for _, c := range m.counters() {
		c.Collect(out)
	}
	engine := m.engine.Load()
	leads := engine != nil && engine.Leads()
	if out <- prometheus.MustNewConstMetric(leader, prometheus.GaugeValue, truth(leads)); !leads {
		return
	}
	now := engine.Now()
	for s := range engine.Statuses() {
		for _, g := range gauges {
			out <- prometheus.MustNewConstMetric(g.Desc, prometheus.GaugeValue, g.value(&s, now), s.ID.String())
		}
	}
}
