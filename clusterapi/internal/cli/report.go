package cli

import (
	"cmp"
	"slices"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/util/safetext"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// These types are the JSON that status prints. A field may be added, and never changed or removed.

const reportVersion = "scaletx.dev/v1"

type reportList struct {
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Items      []report `json:"items"`
}

type report struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`

	ID        string `json:"id"`
	GroupKind string `json:"groupKind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Cluster   string `json:"cluster,omitempty"`
	// Scaler is the autoscaler that the group is set up for.
	Scaler string `json:"scaler,omitempty"`
	State  state  `json:"state"`

	Min      int32  `json:"min"`
	Max      *int32 `json:"max,omitempty"`
	Replicas int32  `json:"replicas"`
	Desired  int32  `json:"desired"`
	Ready    int32  `json:"ready"`
	Starting int32  `json:"starting"`
	Failed   int32  `json:"failed"`
	NotReady int32  `json:"notReady"`
	// Vacancies counts the replicas that have no Machine. Each is also starting or failed.
	Vacancies int32 `json:"vacancies"`

	// Error is the failure of a replica, or else the one that began the backoff.
	Error        *failure            `json:"error,omitempty"`
	Backoff      *backoff            `json:"backoff,omitempty"`
	Transactions []transactionReport `json:"transactions"`
	Problems     []string            `json:"problems"`
	NextStep     string              `json:"nextStep"`
	Machines     []machineReport     `json:"machines"`
}

type failure struct {
	Class   string `json:"class"`
	Message string `json:"message"`
}

func (f *failure) String() string {
	if f == nil {
		return ""
	}
	return f.Class + ": " + f.Message
}

type backoff struct {
	Until    time.Time `json:"until"`
	Attempts int       `json:"attempts"`
}

type transactionReport struct {
	ID       string                 `json:"id"`
	Kind     engine.TransactionKind `json:"kind"`
	Caller   string                 `json:"caller"`
	Count    int32                  `json:"count"`
	Started  time.Time              `json:"started"`
	Deadline time.Time              `json:"deadline"`
}

type machineReport struct {
	Name        string    `json:"name"`
	State       state     `json:"state"`
	Created     time.Time `json:"created,omitzero"`
	Node        string    `json:"node,omitempty"`
	Transaction string    `json:"transaction,omitempty"`
	Error       *failure  `json:"error,omitempty"`
	// Detail is the platform's word on a Machine that has not failed, or why a failed one is not replaced.
	Detail string `json:"detail,omitempty"`
}

// state is one word for a group or a Machine.
type state string

const (
	ready         state = "Ready"
	starting      state = "Starting"
	failed        state = "Failed"
	notReady      state = "NotReady"
	leaving       state = "Leaving"
	scalingUp     state = "ScalingUp"
	scalingDown   state = "ScalingDown"
	rollingBack   state = "RollingBack"
	rollingOut    state = "RollingOut"
	backingOff    state = "BackingOff"
	paused        state = "Paused"
	misconfigured state = "Misconfigured"
)

func (s state) colour() colour {
	switch s {
	case ready:
		return green
	case failed, notReady, misconfigured, rollingBack, backingOff:
		return red
	default:
		return yellow
	}
}

func failureOf(f txn.Failure) *failure {
	if f.Class == "" {
		return nil
	}
	return &failure{Class: safetext.Clean(string(f.Class)), Message: safetext.Clean(f.Message)}
}

func stateOf(m engine.Machine) state {
	switch {
	case m.Leaving:
		return leaving
	case m.Failure.Class != "":
		return failed
	case m.Ready:
		return ready
	case !m.Joined || m.Starting:
		return starting
	}
	return notReady
}

// newReport takes control characters out of each text, as a JSON string can hold some. program is how the user calls us.
func newReport(s engine.Status, program string, now time.Time) report {
	r := report{
		APIVersion: reportVersion, Kind: "GroupStatus",
		ID: s.ID.String(), GroupKind: string(s.ID.Kind), Namespace: s.ID.Namespace, Name: s.ID.Name, Cluster: safetext.Clean(s.Cluster),
		Min: s.Settings.Min, Replicas: s.Replicas, Desired: s.Size, Ready: s.Healthy, Failed: s.Failed(),
		Transactions: []transactionReport{}, Problems: []string{}, Machines: []machineReport{},
	}
	if s.Settings.HasMax {
		r.Max = &s.Settings.Max
	}
	if s.Settings.Karpenter {
		r.Scaler = "Karpenter"
	} else if scaled(s.Settings) {
		r.Scaler = "cluster-autoscaler"
	}
	for _, m := range s.Machines {
		r.addMachine(s, m)
	}
	for _, v := range s.Vacancies {
		if r.Vacancies++; v.Failure.Class == "" {
			r.Starting++
		}
		r.Error = cmp.Or(r.Error, failureOf(v.Failure))
	}
	if r.Error = cmp.Or(r.Error, failureOf(s.Backoff.Failure)); s.Backoff.Attempts > 0 {
		r.Backoff = &backoff{Until: s.Backoff.Until, Attempts: s.Backoff.Attempts}
	}
	for _, t := range s.Transactions {
		r.Transactions = append(r.Transactions, transactionReport{safetext.Clean(t.ID), t.Kind, safetext.Clean(t.Caller), t.Count, t.Started, t.Deadline})
	}
	for _, problem := range s.Problems {
		r.Problems = append(r.Problems, safetext.OneLine(problem))
	}
	r.State, r.NextStep = explain(s, r, program, now)
	r.NextStep = safetext.OneLine(r.NextStep)
	return r
}

func (r *report) addMachine(s engine.Status, m engine.Machine) {
	out := machineReport{
		Name: safetext.Clean(m.Name), State: stateOf(m), Created: m.Created.UTC(), Transaction: safetext.Clean(m.Transaction),
		Error: failureOf(m.Failure), Detail: safetext.OneLine(s.Kept[m.Name]),
	}
	if m.Node != nil {
		out.Node = m.Node.Name
	}
	if out.Error == nil {
		out.Detail = safetext.Clean(s.Hints[m.Name])
	}
	switch out.State {
	case starting:
		r.Starting++
	case notReady:
		r.NotReady++
	default:
	}
	r.Error, r.Machines = cmp.Or(r.Error, out.Error), append(r.Machines, out)
}

// in returns the names of the Machines in a state.
func (r *report) in(s state) (names []string) {
	for _, m := range slices.DeleteFunc(slices.Clone(r.Machines), func(m machineReport) bool { return m.State != s }) {
		names = append(names, m.Name)
	}
	return names
}
