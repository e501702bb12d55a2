package host

import (
	"net/http"
	"sync/atomic"
	"time"

	"k8s.io/utils/clock"
)

// skewTolerance is how far our clock may be off before it is corrected. The Date header has only whole seconds.
const skewTolerance = 2 * time.Second

// ServerClock is a clock that keeps an API server's time. A Machine's age is the difference between a
// timestamp of that server and now, so on a laptop whose own clock is ahead, a new Machine would look overdue.
type ServerClock struct {
	clock.WithDelayedExecution
	offset atomic.Int64
}

// Now returns the API server's time, as far as its replies have shown it.
func (c *ServerClock) Now() time.Time {
	return c.WithDelayedExecution.Now().Add(time.Duration(c.offset.Load()))
}

// Follow returns a transport that corrects the clock from the Date header of each reply.
func (c *ServerClock) Follow(next http.RoundTripper) http.RoundTripper { return follower{c, next} }

type follower struct {
	clock *ServerClock
	next  http.RoundTripper
}

func (f follower) RoundTrip(request *http.Request) (*http.Response, error) {
	local := f.clock.WithDelayedExecution
	sent := local.Now()
	response, err := f.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		// The server read its clock at some time between the two readings of ours.
		least, most := date.Sub(local.Now()), date.Add(time.Second).Sub(sent)
		if offset := time.Duration(f.clock.offset.Load()); offset < least-skewTolerance || offset > most+skewTolerance {
			f.clock.offset.Store(int64(least))
		}
	}
	return response, nil
}

// WrappedRoundTripper lets client-go reach the transport beneath.
func (f follower) WrappedRoundTripper() http.RoundTripper { return f.next }
