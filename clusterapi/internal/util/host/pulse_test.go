package host

import (
	"testing"
	"time"
)

func TestPulseCountsFromTheEndOfAStall(t *testing.T) {
	var p pulse
	start := time.Now()
	for _, c := range []struct{ at, want time.Duration }{
		{0, Always}, {9 * time.Second, Always}, {time.Minute, 0}, {62 * time.Second, 2 * time.Second}, {70 * time.Second, 10 * time.Second}, {80 * time.Second, 0},
	} {
		if got := p.beat(start.Add(c.at)); got != c.want {
			t.Errorf("at %s it has been awake for %s, want %s", c.at, got, c.want)
		}
	}
}
