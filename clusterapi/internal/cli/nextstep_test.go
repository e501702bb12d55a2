package cli

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/google/go-cmp/cmp"

	"github.com/scaletx/scaletx/clusterapi/internal/cli/terminal"
	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/groupconfig"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

var (
	now   = time.Date(2030, 1, 1, 9, 0, 0, 0, time.UTC)
	quota = txn.Failure{Class: txn.Quota, Message: "no cores left"}
)

type status = engine.Status

// oneReady is a group of one working Machine, after some changes.
func oneReady(changes ...func(*status)) status {
	s := status{Group: engine.Group{
		ID: machineapi.ID{Kind: machineapi.MachineDeployment, Namespace: "ns", Name: "g"}, Replicas: 1, Size: 1, Healthy: 1,
		Settings: groupconfig.Settings{HasMax: true, Max: 5},
		Machines: []engine.Machine{{Name: "a", Created: now.Add(-time.Hour), Joined: true, Ready: true, Node: &engine.Node{Name: "node-a"}}},
	}}
	for _, change := range changes {
		change(&s)
	}
	return s
}

func with(m engine.Machine) func(*status) {
	return func(s *status) { s.Replicas, s.Size, s.Machines = s.Replicas+1, s.Size+1, append(s.Machines, m) }
}

func opened(kind engine.TransactionKind, left time.Duration) func(*status) {
	return func(s *status) {
		s.Transactions = append(s.Transactions, engine.Transaction{ID: "tx", Caller: "ca", Kind: kind, Count: 1, Victims: []string{"a"}, Started: now.Add(-time.Minute), Deadline: now.Add(left)})
	}
}

var (
	booting         = with(engine.Machine{Name: "b"})
	failedInScaleUp = with(engine.Machine{Name: "b", Pending: engine.Pending{Transaction: "tx", Failure: quota}})
	replaceable     = with(engine.Machine{Name: "c", Pending: engine.Pending{Failure: quota, Replaceable: true}})
)

func backedOff(s *status) {
	s.Backoff = planner.Backoff{Attempts: 2, Until: now.Add(time.Minute), Failure: quota}
}
func recovering(s *status) { s.Recovery.Failure = quota }

func TestNextStep(t *testing.T) {
	for name, c := range map[string]struct {
		status status
		state  state
		says   string
	}{
		"at rest":              {oneReady(), ready, "Nothing"},
		"booting":              {oneReady(booting), starting, "Wait for b"},
		"in a scale-up":        {oneReady(booting, opened(engine.ScaleUp, time.Minute)), scalingUp, "ca waits for 1 replica"},
		"failed in a scale-up": {oneReady(failedInScaleUp, opened(engine.ScaleUp, time.Minute)), failed, "ca rolls back"},
		"its caller is gone":   {oneReady(booting, opened(engine.ScaleUp, -time.Hour)), scalingUp, `"scaletx clean g -n ns"`},
		"a blocked rollback":   {oneReady(opened(engine.ScaleUp, 0), opened(engine.Rollback, 0), func(s *status) { s.Blocked = cause.New("a rollout") }), rollingBack, "That waits: a rollout"},
		"a scale-down":         {oneReady(opened(engine.ScaleDown, 0)), scalingDown, "ca removes a"},
		"backing off":          {oneReady(backedOff), backingOff, `"scaletx retry g -n ns"`},
		"nobody recovers":      {oneReady(replaceable), failed, `"kubectl delete machine -n ns c"`},
		"one of two is kept":   {oneReady(with(engine.Machine{Name: "b", Joined: true, Pending: engine.Pending{Failure: quota}}), replaceable), failed, `"kubectl delete machine -n ns c"`},
		"recover is scoped":    {oneReady(replaceable), failed, `"scaletx recover -n ns --dry-run"`},
		"it may be slow":       {oneReady(replaceable, func(s *status) { s.Machines[1].Failure.Class = txn.Timeout }), failed, "may only be slow. If so, set the annotation scaletx.dev/join-timeout"},
		"recovery waits":       {oneReady(replaceable, recovering, backedOff), failed, "When the backoff ends"},
		"a probe boots":        {oneReady(replaceable, recovering, booting), failed, "Recovery has replaced one"},
		"recovery is due":      {oneReady(replaceable, recovering), failed, "see that scaletx is running"},
		"recovery keeps it": {oneReady(replaceable, func(s *status) {
			s.Machines[1].Replaceable, s.Kept = false, map[string]string{"c": "it is paused"}
		}), failed, "c is not replaced: it is paused"},
		"a bad ledger":      {oneReady(replaceable, func(s *status) { s.Frozen, s.Unusable, s.Problems = true, cause.New("x"), []string{"x"} }), misconfigured, "put its problem right"},
		"paused":            {oneReady(opened(engine.ScaleUp, 0), func(s *status) { s.Paused = cause.New("Cluster c is paused") }), paused, "Cluster c is paused"},
		"no Machine":        {oneReady(func(s *status) { s.Vacancies, s.NoMachines = make([]engine.Vacancy, 2), "no template" }), starting, "2 Machines. It says: no template"},
		"a dead Node":       {oneReady(with(engine.Machine{Name: "b", Joined: true})), notReady, "The Node of b is not Ready"},
		"Nodes unreachable": {oneReady(with(engine.Machine{Name: "b", Joined: true}), func(s *status) { s.NodesUnreachable = cause.New("it is down") }), notReady, "--workload-kubeconfig"},
	} {
		if r := newReport(c.status, "scaletx", now); r.State != c.state || !strings.Contains(r.NextStep, c.says) {
			t.Errorf("%s: got %s, %q; want %s, with %q", name, r.State, r.NextStep, c.state, c.says)
		}
	}
}

// Programs read this JSON, so a field may be added here and never changed.
func TestJSONKeepsItsFields(t *testing.T) {
	r := newReport(oneReady(failedInScaleUp, opened(engine.ScaleUp, time.Minute), backedOff, func(s *status) { s.Cluster, s.Problems = "c", []string{"p"} }), "scaletx", now)
	r.NextStep = "n"
	got, err := json.Marshal(r)
	const failure = `"error":{"class":"Quota","message":"no cores left"}`
	want := `{"apiVersion":"scaletx.dev/v1","kind":"GroupStatus","id":"MachineDeployment/ns/g","groupKind":"MachineDeployment","namespace":"ns","name":"g",` +
		`"cluster":"c","scaler":"cluster-autoscaler","state":"Failed","min":0,"max":5,"replicas":2,"desired":2,"ready":1,"starting":0,"failed":1,"notReady":0,"vacancies":0,` +
		failure + `,"backoff":{"until":"2030-01-01T09:01:00Z","attempts":2},` +
		`"transactions":[{"id":"tx","kind":"ScaleUp","caller":"ca","count":1,"started":"2030-01-01T08:59:00Z","deadline":"2030-01-01T09:01:00Z"}],"problems":["p"],"nextStep":"n",` +
		`"machines":[{"name":"a","state":"Ready","created":"2030-01-01T08:00:00Z","node":"node-a"},{"name":"b","state":"Failed","transaction":"tx",` + failure + `}]}`
	if diff := cmp.Diff(want, string(got)); diff != "" || err != nil {
		t.Error(err, diff)
	}
}

const hostile = "x\x1b[2J\u009b\u202e\r\nforged"

func TestTextFromTheClusterStaysText(t *testing.T) {
	r := newReport(oneReady(with(engine.Machine{Name: hostile}), opened(engine.ScaleDown, 0), func(s *status) {
		s.Cluster, s.Blocked, s.Problems, s.Hints = hostile, cause.New(hostile), []string{hostile}, map[string]string{hostile: hostile}
		s.Backoff = planner.Backoff{Attempts: 1, Failure: txn.Failure{Class: hostile, Message: hostile}}
		s.Transactions[0].ID, s.Transactions[0].Caller, s.Transactions[0].Victims = hostile, hostile, []string{hostile}
	}), "scaletx", now)
	var out strings.Builder
	p := statusPrinter{Printer: &terminal.Printer{Writer: &out}, now: now, wide: true, namespaces: true}
	p.printGroup(r)
	p.printTable([]groupReport{r})
	newLogger(&out).Error(errors.New(hostile), hostile, "key", hostile)
	encoded, err := json.Marshal(r)
	if err != nil || strings.Contains(string(encoded), `\u00`) || strings.Contains(string(encoded), `\n`) {
		t.Errorf("%v: %s", err, encoded)
	}
	for line := range strings.SplitSeq(out.String()+string(encoded), "\n") {
		if strings.HasPrefix(strings.TrimSpace(line), "forged") || strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsPrint(r) }) {
			t.Errorf("got the line %q", line)
		}
	}
}

func TestScaleDownTakesWhatIsWorthLeast(t *testing.T) {
	s := oneReady(with(engine.Machine{Name: "new", Created: now, Joined: true, Ready: true}), with(engine.Machine{Name: "unready", Joined: true}),
		with(engine.Machine{Name: "going", Leaving: true}), with(engine.Machine{Name: "paused", NotRemovable: cause.New("it is paused")}), booting, replaceable,
		func(s *status) {
			s.Vacancies = []engine.Vacancy{{}}
		})
	vacancies, victims := chooseVictims(s, 6)
	var names []string
	for _, m := range victims {
		names = append(names, m.Name)
	}
	if diff := cmp.Diff([]string{"c", "b", "unready", "new", "a"}, names); diff != "" || vacancies != 1 {
		t.Error(vacancies, diff)
	}
}
