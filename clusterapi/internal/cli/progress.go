package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// progress is an engine that may write, and that says what it does.
type progress struct {
	*view
	app *app

	mu    sync.Mutex
	notes map[machineapi.ID][]txn.Note
}

// act opens an engine for a command that writes, unless this is a dry run.
func (c *connection) act(ctx context.Context, group string, dryRun bool, amend ...func(*engine.Config)) (*progress, error) {
	config, err := c.config(group)
	if err != nil {
		return nil, err
	}
	p := &progress{app: c.app, notes: map[machineapi.ID][]txn.Note{}}
	config.ReadOnly, config.Reported = dryRun, p.note
	for _, change := range amend {
		change(&config)
	}
	p.view, err = open(ctx, config)
	return p, err
}

func (p *progress) note(id machineapi.ID, n txn.Note) {
	c := plain
	if n.Reason.Warning() {
		c = red
	}
	if n.Transaction != "" {
		n.Message += " (" + n.Transaction + ")"
	}
	p.say(id, c, n.Message)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.notes[id] = append(p.notes[id], n)
}

func (p *progress) say(id machineapi.ID, c colour, text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.app.out.hanging("", "  ", c, id.Name+": "+text)
}

// harm returns an error if a decrement in the group has not removed what it named.
func (p *progress) harm(id machineapi.ID) error {
	if n, found := p.noted(id, txn.BystanderLost, txn.VictimSurvived); found {
		return fmt.Errorf("%s: %s", id, n.Message)
	}
	return nil
}

// noted returns the first note with one of the reasons.
func (p *progress) noted(id machineapi.ID, reasons ...txn.Reason) (txn.Note, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.IndexFunc(p.notes[id], func(n txn.Note) bool { return slices.Contains(reasons, n.Reason) }); i >= 0 {
		return p.notes[id][i], true
	}
	return txn.Note{}, false
}

// follow says how a group changes, and what Ctrl-C leads to, until stop is called.
func (p *progress) follow(ctx context.Context, id machineapi.ID, interrupted string) (stop func()) {
	quiet := context.AfterFunc(ctx, func() { p.say(id, yellow, interrupted+"; a second Ctrl-C leaves that undone") })
	ticker, done := p.app.clock.NewTicker(time.Second), make(chan struct{})
	var following sync.WaitGroup
	following.Go(func() {
		var said []string
		for {
			select {
			case <-done:
				return
			case <-ticker.C():
			}
			lines := p.standing(id)
			for _, line := range lines {
				if !slices.Contains(said, line) {
					p.say(id, plain, line)
				}
			}
			said = lines
		}
	})
	return func() {
		quiet()
		ticker.Stop()
		close(done)
		following.Wait()
	}
}

func (p *progress) standing(id machineapi.ID) []string {
	s, found := p.Status(id)
	if !found || len(s.Transactions) == 0 {
		return nil
	}
	r := newReport(s, p.app.name, p.Now())
	lines := []string{r.counts()}
	for _, m := range r.Machines {
		if detail := cmp.Or(m.Error.String(), m.Detail); m.Transaction != "" && detail != "" {
			lines = append(lines, m.Name+": "+detail)
		}
	}
	if s.Blocked.Holds() {
		lines = append(lines, "waiting: "+s.Blocked.String())
	}
	return lines
}

// finish waits until nothing of ours is left in the group. Ctrl-C does not end that: it is what cleans up after one.
func (p *progress) finish(ctx context.Context, id machineapi.ID) error {
	return p.advise(id, p.Await(context.WithoutCancel(ctx), id))
}

func (p *progress) advise(id machineapi.ID, err error) error {
	if errors.Is(err, engine.ErrOwed) {
		return fmt.Errorf(`%w; a running scaletx takes it over %.0f minutes after its deadline; if none runs, use "%s clean %s"`, err, planner.ForeignGrace.Minutes(), p.app.name, id)
	}
	return err
}
