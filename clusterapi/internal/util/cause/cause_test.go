package cause

import "testing"

func TestCause(t *testing.T) {
	paused, twin := Define("Cluster %s is paused"), Define("Cluster %s is paused")
	var none Cause
	if none.Holds() || none.Is(paused) || none.String() != "" {
		t.Errorf("the zero cause holds, or has the text %q", none)
	}
	c := paused.With("100%d")
	if got := c.String(); !c.Holds() || got != "Cluster 100%d is paused" {
		t.Errorf("got %q", got)
	}
	if !c.Is(paused) || c.Is(twin) || c == twin.With("100%d") {
		t.Error("kinds are told apart by their text")
	}
	if c != paused.With("100%d") || c == paused.With("other") {
		t.Error("causes of one kind are not told apart by their arguments")
	}
	if got := New("5% is left").String(); got != "5% is left" {
		t.Errorf("got %q", got)
	}
}
