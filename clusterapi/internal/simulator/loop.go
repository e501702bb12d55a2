package simulator

import (
	"container/heap"
	"iter"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// loop runs tasks and events, one at a time.
type loop struct {
	*rand.Rand
	now      time.Duration
	events   events
	sequence int
	tasks    []*task
	running  *task
	spare    *tasks
}

type event struct {
	at       time.Duration
	sequence int
	// process is nil for an event of the world.
	process *Process
	run     func()
}

type events []*event

func (e events) Len() int      { return len(e) }
func (e events) Swap(i, j int) { e[i], e[j] = e[j], e[i] }
func (e events) Less(i, j int) bool {
	return e[i].at < e[j].at || e[i].at == e[j].at && e[i].sequence < e[j].sequence
}
func (e *events) Push(x any) { *e = append(*e, x.(*event)) }
func (e *events) Pop() any {
	last := (*e)[len(*e)-1]
	*e = (*e)[:len(*e)-1]
	return last
}

func (l *loop) schedule(p *Process, d time.Duration, f func()) *event {
	l.sequence++
	e := &event{at: l.now + max(d, 0), sequence: l.sequence, process: p, run: f}
	heap.Push(&l.events, e)
	return e
}

// After calls f, which must not block, after d.
func (l *loop) After(d time.Duration, f func()) { l.schedule(nil, d, f) }

// Now is the simulated time.
func (l *loop) Now() time.Time { return epoch.Add(l.now) }

// Between draws a duration.
func (l *loop) Between(least, most time.Duration) time.Duration {
	return least + time.Duration(l.Int64N(int64(most-least)+1))
}

// Chance is true this many times in a hundred.
func (l *loop) Chance(percent int) bool { return l.IntN(100) < percent }

// task is a goroutine of a process.
type task struct {
	process *Process
	run     func()
	resume  func() (struct{}, bool)
	stop    func()
	yield   func(struct{}) bool

	waits [4]<-chan struct{}
	woken int
	ready bool
}

// tasks keeps coroutines from run to run, as a new one's stack has to grow.
type tasks []*task

func (t *tasks) close() {
	for _, spare := range *t {
		spare.stop()
	}
}

// errKilled unwinds the tasks of a dead process. It is the one panic that client-go does not log.
var errKilled = http.ErrAbortHandler

func (l *loop) spawn(p *Process, f func()) {
	var t *task
	if n := len(*l.spare); n > 0 {
		t, *l.spare = (*l.spare)[n-1], (*l.spare)[:n-1]
	} else {
		t = &task{}
		t.resume, t.stop = iter.Pull(func(yield func(struct{}) bool) {
			t.yield = yield
			for more := true; more; {
				more = t.once()
			}
		})
	}
	t.process, t.run, t.ready, t.waits = p, f, true, [4]<-chan struct{}{}
	l.tasks = append(l.tasks, t)
}

func (t *task) once() bool {
	func() {
		defer func() {
			if cause := recover(); cause != nil && cause != errKilled { //nolint:errorlint // It is never wrapped.
				t.process.world.panicked(cause)
			}
		}()
		if !t.process.dead {
			t.run()
		}
	}()
	t.run = nil
	return t.yield(struct{}{})
}

// park gives way until the task is ready again.
func (t *task) park() {
	if t.process.dead {
		panic(errKilled)
	}
	t.ready = false
	t.yield(struct{}{})
	if t.process.dead {
		panic(errKilled)
	}
}

func (t *task) poll() bool {
	for i := 0; !t.ready && i < len(t.waits) && t.waits[i] != nil; i++ {
		select {
		case <-t.waits[i]:
			t.ready, t.woken, t.waits = true, i, [4]<-chan struct{}{}
		default:
		}
	}
	return t.ready
}

// runTask runs one task that can go on, drawn at random, and reports whether there was one.
func (l *loop) runTask() bool {
	var ready [16]*task
	n := 0
	for _, t := range l.tasks {
		if p := t.process; n < len(ready) && (p.dead || l.now >= p.thaw && t.poll()) {
			ready[n] = t
			n++
		}
	}
	if n == 0 {
		return false
	}
	t := ready[0]
	if n > 1 {
		t = ready[l.IntN(n)]
	}
	l.running = t
	t.resume()
	if l.running = nil; t.run == nil {
		l.tasks = slices.DeleteFunc(l.tasks, func(other *task) bool { return other == t })
		*l.spare = append(*l.spare, t)
	}
	return true
}

// runEvent runs the next event that is due by limit, and reports whether there was one.
func (l *loop) runEvent(limit time.Duration) bool {
	for len(l.events) > 0 && l.events[0].at <= limit {
		e := heap.Pop(&l.events).(*event)
		p, run := e.process, e.run
		switch {
		case run == nil, p != nil && p.dead:
			continue
		case p != nil && e.at < p.thaw:
			e.at = p.thaw
			heap.Push(&l.events, e)
			continue
		}
		l.now, e.run = e.at, nil
		run()
		return true
	}
	return false
}
