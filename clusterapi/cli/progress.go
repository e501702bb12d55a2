package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/scaletx/scaletx/clusterapi/nodegroup"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// progress is an engine that may write, and that says what it does.
type progress struct {
	*view
	app *app

	mu    sync.Mutex
	notes []txn.Note
}

// act opens an engine for a command that writes, unless this is a dry run.
func (c *connection) act(ctx context.Context, group string, dryRun bool, waits txn.Policy) (*progress, error) {
	config, err := c.config(group)
	if err != nil {
		return nil, err
	}
	p := &progress{app: c.app}
	config.ReadOnly, config.Reported, config.Waits = dryRun, p.note, config.Waits.Override(waits)
	p.view, err = open(ctx, config)
	return p, err
}

func (p *progress) note(id nodegroup.ID, n txn.Note) {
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
	p.notes = append(p.notes, n)
}

func (p *progress) say(id nodegroup.ID, c colour, text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.app.out.hanging("", "  ", c, id.Name+": "+text)
}

// noted returns the first note with one of the reasons.
func (p *progress) noted(reasons ...txn.Reason) (txn.Note, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.IndexFunc(p.notes, func(n txn.Note) bool { return slices.Contains(reasons, n.Reason) }); i >= 0 {
		return p.notes[i], true
	}
	return txn.Note{}, false
}

// follow says how a group changes, until stop is called.
func (p *progress) follow(id nodegroup.ID) (stop func()) {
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
		ticker.Stop()
		close(done)
		following.Wait()
	}
}

func (p *progress) standing(id nodegroup.ID) []string {
	s, found := p.Status(id)
	if !found {
		return nil
	}
	r := newReport(s, p.app.name, p.app.clock.Now())
	lines := []string{r.counts()}
	for _, m := range r.Machines {
		if m.State == starting && m.Transaction != "" && m.Detail != "" {
			lines = append(lines, m.Name+": "+m.Detail)
		}
	}
	if s.Blocked != "" {
		lines = append(lines, "waiting: "+s.Blocked)
	}
	return lines
}

// finish waits until nothing of ours is left in the group. Ctrl-C does not end that: it is what cleans up after one.
func (p *progress) finish(ctx context.Context, id nodegroup.ID) error {
	return p.advise(id, p.Await(context.WithoutCancel(ctx), id))
}

func (p *progress) advise(id nodegroup.ID, err error) error {
	if errors.Is(err, nodegroup.ErrOwed) {
		return fmt.Errorf(`%w; a running scaletx takes it over %.0f minutes after its deadline, or run "%s clean %s"`, err, txn.ForeignGrace.Minutes(), p.app.name, id)
	}
	return err
}
