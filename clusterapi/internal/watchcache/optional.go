package watchcache

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/util/host"
)

// optionalWatch is a watch that scaletx can do without, and that begins in the background.
type optionalWatch[T object] struct {
	config    *Config
	store     *store[T]
	source    func(context.Context) (platform.Source[T], error)
	namespace string
	// without tells a user what is lost if it cannot be had.
	without string
	// tried is called after the first try, and again if a later one succeeds.
	tried func(listed bool)
}

// A watch that could not begin is tried again after a second, and then at twice the interval each time.
const (
	// lastFailureRetry is the longest interval while the API server is failing.
	lastFailureRetry = 15 * time.Second
	// lastRefusedRetry is the longest while the right or the kind is missing, which only a person can put right.
	lastRefusedRetry = 10 * time.Minute
)

// keepTrying returns once the watch has listed, or ctx has ended.
func (w optionalWatch[T]) keepTrying(ctx context.Context) {
	delay := time.Second
	for isRetry := false; ctx.Err() == nil; isRetry = true {
		var synced <-chan struct{}
		source, err := w.source(ctx)
		if err == nil {
			synced, err = watch(ctx, w.config, w.store, source, w.namespace)
		}
		if err == nil {
			select {
			case <-synced:
				w.tried(true)
			case <-ctx.Done():
			}
			return
		}
		if !isRetry && ctx.Err() == nil {
			w.config.Log.Info(w.without, "cause", err.Error())
			w.tried(false)
		}
		switch {
		case apierrors.IsForbidden(err):
			delay = lastRefusedRetry
		case meta.IsNoMatchError(err): // Discovery also leaves out a group whose own request has failed.
			delay = min(delay, lastRefusedRetry)
		default:
			delay = min(delay, lastFailureRetry)
		}
		host.Sleep(w.config.Scheduler, delay, ctx.Done())
		delay *= 2
	}
}
