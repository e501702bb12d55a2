package planner

import "time"

// clock is the time of one decision. It also collects the earliest time at which the decision could come out differently.
type clock struct {
	now  time.Time
	wake time.Time
}

// reachedOrWake reports whether t has come. If it has not, the engine will be asked to decide again at t.
//
// Because of that side effect, its place in a condition matters. Put it last, so that a wake-up is asked for only
// when time is all that is missing. To compare times with no wake-up, use now.
func (c *clock) reachedOrWake(t time.Time) bool {
	if !c.now.Before(t) {
		return true
	}
	if c.wake.IsZero() || t.Before(c.wake) {
		c.wake = t
	}
	return false
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
