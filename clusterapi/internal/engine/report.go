package engine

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

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/util/safetext"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
	"github.com/scaletx/scaletx/clusterapi/txn"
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
	r.recorder = broadcaster.NewRecorder(runtime.NewScheme(), corev1.EventSource{Component: wellknown.FieldManager})
}

func (g *group) report(s *platform.Scalable, notes ...txn.Note) {
	r := g.engine.reporter
	object := &corev1.ObjectReference{APIVersion: r.apiVersion, Kind: string(s.Kind), Namespace: s.Namespace, Name: s.Name, UID: s.UID}
	for _, n := range notes {
		// Whoever may write the group may have written its ledger.
		n.Message, n.Transaction = safetext.OneLine(n.Message), safetext.OneLine(n.Transaction)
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

// ReportProblem reports a problem with a group that a user has to put right. Call it after Lead.
func (e *Engine) ReportProblem(id machineapi.ID, problem string) {
	if s, g := e.storeOf(id.Kind).get(id.Namespace, id.Name), e.group(id); s != nil && g != nil {
		g.report(s, txn.Note{Reason: txn.BadConfiguration, Message: id.String() + ": " + problem})
	}
}

// reportStanding reports each lasting trouble once, when it begins.
func (g *group) reportStanding(s *platform.Scalable, view planner.View, step planner.Step) {
	if g.engine.config.OnDemand {
		return
	}
	notes := slices.Concat(step.Ongoing, g.engine.learnedTaintNotes(s))
	for _, problem := range g.engine.problems(s, view.Group) {
		if problem != "" {
			notes = append(notes, txn.Note{Reason: txn.BadConfiguration, Message: g.id.String() + ": " + problem})
		}
	}
	if i := slices.IndexFunc(view.Machines, func(m planner.Machine) bool { return m.TiesWithMarked() }); i >= 0 && !view.Group.Paused.Holds() {
		notes = append(notes, txn.Note{Reason: txn.Blocked, Message: planner.TieCause(&view.Machines[i]).String()})
	}
	if step.Overdue {
		notes = append(notes, txn.Note{Reason: txn.Blocked, Message: "a decrement is overdue and stays owed: " + step.Blocked.String()})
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
func (e *Engine) problems(s *platform.Scalable, state planner.Group) []string {
	settings := s.Settings
	problems := append(slices.Clone(settings.Problems), state.Unusable.String())
	switch {
	case e.config.Scales == nil:
	case e.config.scales(s):
		if problems = append(problems, state.Misconfigured.String()); !settings.ScaleDownOff() {
			problems = append(problems, state.NoShrink.String())
		}
		if t, settled := e.template(s); settled && t.Capacity == nil && s.Replicas == 0 {
			problems = append(problems, "it cannot scale from zero: "+platform.NoCapacity)
		}
	case settings.Karpenter && settings.HasMax:
		problems = append(problems, "it has both a maximum size and the label "+wellknown.MemberLabel+
			", so cluster-autoscaler leaves it to Karpenter; narrow --node-group-auto-discovery to leave it out; "+platform.WithdrawalDrains)
	case !settings.Karpenter && settings.HasMin && !settings.HasMax && !settings.BadBounds.Holds():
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
func (g *group) reportRefusal(s *platform.Scalable, err error, unrecovered txn.Failure) {
	message := safetext.Clean(err.Error()) + "; what is open stays open, and is retried"
	if unrecovered.Class != "" {
		message += "; a Machine that failed with " + unrecovered.Error() + " is not replaced meanwhile, unless you delete it"
	}
	if message != g.refused {
		g.refused = message
		g.report(s, txn.Note{Reason: txn.WriteRefused, Message: message})
	}
}

// unconfirmed holds the notes of a write that failed, in case it landed after all.
type unconfirmed struct {
	write planner.Write
	notes []txn.Note
}

func (g *group) confirm(s *platform.Scalable) {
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
