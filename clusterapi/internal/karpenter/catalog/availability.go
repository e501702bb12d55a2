package catalog

import (
	"sync"
	"time"

	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// Available reports whether a group could serve a new claim now.
func (c *Catalog) Available(g Group) bool {
	now := c.Scheduler.Now()
	if g.Excluded.Holds() || c.cooldowns.active(g.ID, now) {
		return false
	}
	return (g.CanGrow() && !c.passesOver(g, now)) || (g.Spare > 0 && !g.Paused.Holds())
}

// MarkUnavailable makes a group unavailable for a while, in this process alone.
// It takes the place of the ledger's backoff after a failure that could not be written there.
func (c *Catalog) MarkUnavailable(id machineapi.ID, duration time.Duration) {
	c.cooldowns.start(id, c.Scheduler.Now().Add(duration))
}

// cooldowns holds until when each group is kept from use.
type cooldowns struct {
	mu    sync.Mutex
	until map[machineapi.ID]time.Time
}

func (c *cooldowns) start(id machineapi.ID, until time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.until == nil {
		c.until = map[machineapi.ID]time.Time{}
	}
	c.until[id] = until
}

func (c *cooldowns) end(id machineapi.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.until, id)
}

// active also forgets a cooldown that has ended.
func (c *cooldowns) active(id machineapi.ID, now time.Time) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if now.Before(c.until[id]) {
		return true
	}
	delete(c.until, id)
	return false
}
