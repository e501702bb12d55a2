package nodegroup

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"

	"github.com/scaletx/scaletx/clusterapi/machineapi"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// The reasons for what holds of a group, as opposed to what happened to it.
const (
	badConfiguration txn.Reason = "BadConfiguration"
	blocked          txn.Reason = "Blocked"
	writeRefused     txn.Reason = "WriteRefused"
)

// reporter tells people what happens, in the log and in Events on the group.
type reporter struct {
	log        logr.Logger
	apiVersion string
	events     corev1client.EventInterface
	recorder   record.EventRecorder
	// unsent counts the Events that the API server has not yet taken.
	unsent atomic.Int64
}

func (r *reporter) start(ctx context.Context) {
	if r.recorder != nil {
		return
	}
	// The default filter passes one Event in five minutes once a burst is spent.
	broadcaster := record.NewBroadcaster(record.WithContext(ctx),
		record.WithCorrelatorOptions(record.CorrelatorOptions{BurstSize: 100, QPS: 0.2}))
	broadcaster.StartRecordingToSink(quietSink{
		EventSink: &corev1client.EventSinkImpl{Interface: r.events},
		unsent:    &r.unsent,
		denied:    sync.OnceFunc(func() { r.log.Info("Reports go to this log alone; for Events, grant create and patch on events") }),
	})
	r.recorder = broadcaster.NewRecorder(runtime.NewScheme(), corev1.EventSource{Component: machineapi.FieldManager})
}

func (g *group) report(s *machineapi.Scalable, notes ...txn.Note) {
	r := g.engine.reporter
	object := &corev1.ObjectReference{APIVersion: r.apiVersion, Kind: string(s.Kind), Namespace: s.Namespace, Name: s.Name, UID: s.UID}
	for _, n := range notes {
		// Whoever may write the group may have written its ledger.
		n.Message, n.Transaction = txn.OneLine(n.Message), txn.OneLine(n.Transaction)
		if reported := g.engine.config.Reported; reported != nil {
			reported(g.id, n)
		}
		log, eventType, message := r.log.WithValues("group", g.id.String(), "reason", n.Reason), corev1.EventTypeNormal, n.Message
		if n.Transaction != "" {
			log, message = log.WithValues("transaction", n.Transaction), message+" ("+n.Transaction+")"
		}
		if n.Reason.Warning() {
			eventType = corev1.EventTypeWarning
			log.Error(nil, n.Message)
		} else {
			log.Info(n.Message)
		}
		r.unsent.Add(1)
		r.recorder.Event(object, eventType, string(n.Reason), message)
	}
}

// Flush gives the Events that are on their way a few seconds to arrive. Call it before the context of Lead ends.
func (e *Engine) Flush(ctx context.Context) {
	ctx, cancel := e.host.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	_ = e.poll(ctx, func() bool { return e.reporter.unsent.Load() <= 0 }) // The log has them anyway.
}

// Complain reports a problem with a group that a user has to put right. Call it after Lead.
func (e *Engine) Complain(id ID, problem string) {
	if s, g := e.storeOf(id.Kind).get(id.Namespace, id.Name), e.group(id); s != nil && g != nil {
		g.report(s, txn.Note{Reason: badConfiguration, Message: id.String() + ": " + problem})
	}
}

// reportStanding reports each lasting trouble once, when it begins.
func (g *group) reportStanding(s *machineapi.Scalable, view txn.View, step txn.Step) {
	if g.engine.config.OnDemand {
		return
	}
	notes := slices.Concat(step.Standing, g.engine.learnedTaintNotes(s))
	for _, problem := range g.engine.problems(s, view.Group) {
		if problem != "" {
			notes = append(notes, txn.Note{Reason: badConfiguration, Message: g.id.String() + ": " + problem})
		}
	}
	if i := slices.IndexFunc(view.Machines, func(m txn.Machine) bool { return m.Rival() }); i >= 0 && view.Group.Paused == "" {
		notes = append(notes, txn.Note{Reason: blocked, Message: txn.RivalMessage(&view.Machines[i])})
	}
	if step.Overdue {
		notes = append(notes, txn.Note{Reason: blocked, Message: "a decrement is overdue and stays owed: " + step.Blocked})
	}
	reported := g.reported
	g.reported = nil
	for _, n := range notes {
		if g.reported = append(g.reported, n.Message); !slices.Contains(reported, n.Message) {
			g.report(s, n)
		}
	}
}

// problems lists what a user has to put right. Some entries may be empty.
func (e *Engine) problems(s *machineapi.Scalable, state txn.Group) []string {
	settings := s.Settings
	problems := append(slices.Clone(settings.Problems), state.Unusable)
	switch {
	case e.config.Scales == nil:
	case e.config.scales(s):
		if problems = append(problems, state.Misconfigured); !settings.ScaleDownOff() {
			problems = append(problems, state.NoShrink)
		}
		if t, settled := e.template(s); settled && t.Capacity == nil && s.Replicas == 0 {
			problems = append(problems, "it cannot scale from zero: "+machineapi.NoCapacity)
		}
	case settings.Karpenter && settings.HasMax:
		problems = append(problems, "it has both a maximum size and the label "+machineapi.MemberLabel+
			", so cluster-autoscaler leaves it to Karpenter; narrow --node-group-auto-discovery to leave it out; "+machineapi.WithdrawalDrains)
	case !settings.Karpenter && settings.HasMin && !settings.HasMax && settings.BadBounds == "":
		problems = append(problems, fmt.Sprintf("it has a minimum size and no maximum, so it is not autoscaled; set the annotation %s to at least %d, "+
			"after which cluster-autoscaler removes idle nodes down to the minimum of %d", e.api.MaxSizeAnnotation(), max(s.Replicas, settings.Min, 1), settings.Min))
	}
	return problems
}

// quietSink names a missing right to write Events once, and not at each Event.
type quietSink struct {
	record.EventSink
	unsent *atomic.Int64
	denied func()
}

func (s quietSink) Create(event *corev1.Event) (*corev1.Event, error) {
	created, err := s.EventSink.Create(event)
	return s.forgive(event, created, err)
}

func (s quietSink) Patch(event *corev1.Event, data []byte) (*corev1.Event, error) {
	patched, err := s.EventSink.Patch(event, data)
	return s.forgive(event, patched, err)
}

func (s quietSink) forgive(sent, stored *corev1.Event, err error) (*corev1.Event, error) {
	if apierrors.IsForbidden(err) && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		s.denied()
		stored, err = sent, nil
	}
	if err == nil {
		s.unsent.Add(-1)
	}
	return stored, err
}

// reportRefusal reports once that admission, or a missing right, turns our writes down.
func (g *group) reportRefusal(s *machineapi.Scalable, err error, unrecovered txn.Failure) {
	message := txn.Clean(err.Error()) + "; what is open stays open, and is retried"
	if unrecovered.Class != "" {
		message += "; a Machine that failed with " + unrecovered.Error() + " is not replaced meanwhile, unless you delete it"
	}
	if message != g.refused {
		g.refused = message
		g.report(s, txn.Note{Reason: writeRefused, Message: message})
	}
}

// unconfirmed holds the notes of a write that failed, in case it landed after all.
type unconfirmed struct {
	write txn.Write
	notes []txn.Note
}

func (g *group) confirm(s *machineapi.Scalable) {
	g.compareLedger(s)
	u := g.unconfirmed
	if u == nil || u.write.Replicas != s.Replicas {
		return
	}
	sent, sentErr := u.write.Ledger.Encode()
	stored, storedErr := s.Ledger().Encode()
	if sentErr == nil && storedErr == nil && sent == stored {
		g.unconfirmed = nil
		g.report(s, u.notes...)
	}
}
