package engine

import (
	"context"
	"errors"
	"fmt"
	"testing"
)

func TestRequestThatTimesOutIsNotTakenForASuccess(t *testing.T) {
	for _, want := range []error{nil, context.DeadlineExceeded, context.Canceled, fmt.Errorf("reading: %w", context.DeadlineExceeded)} {
		if got := new(services).onConflict(t.Context(), func() error { return want }); !errors.Is(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}
