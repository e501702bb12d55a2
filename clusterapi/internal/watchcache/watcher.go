package watchcache

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"

	"github.com/scaletx/scaletx/clusterapi/internal/util/host"
)

// Watch is one resource to keep a store filled from.
type Watch struct {
	// Resource is the name that RBAC rules use.
	Resource  string
	ListWatch *cache.ListWatch
	// Example is an object of the type that ListWatch delivers.
	Example runtime.Object
	// Try lists one object, and throws it away.
	Try   func(context.Context) error
	Store cache.ReflectorStore
}

// Watcher runs watches.
type Watcher interface {
	// Watch keeps w.Store filled until ctx ends. It does not wait for the first list.
	Watch(ctx context.Context, tasks *host.Tasks, w Watch) error
}

// Reflectors is the [Watcher] that runs client-go's reflectors.
type Reflectors struct{}

const tryTimeout = 30 * time.Second

// Watch implements [Watcher].
func (Reflectors) Watch(ctx context.Context, tasks *host.Tasks, w Watch) error {
	// A reflector retries a refusal for good, so ask once where the answer can be reported.
	trying, cancel := context.WithTimeout(ctx, tryTimeout)
	defer cancel()
	if err := w.Try(trying); apierrors.IsForbidden(err) {
		return fmt.Errorf("%w; grant get, list and watch on %s", err, w.Resource)
	} else if err != nil {
		return fmt.Errorf("listing %s: %w", w.Resource, err)
	}
	reflector := cache.NewReflectorWithOptions(plainLists{w.ListWatch}, w.Example, w.Store, cache.ReflectorOptions{Name: w.Resource})
	tasks.Go(ctx, reflector.RunWithContext)
	return nil
}

// plainLists keeps a reflector from listing through a watch, which decodes each object several times over.
type plainLists struct{ *cache.ListWatch }

func (plainLists) IsWatchListSemanticsUnSupported() bool { return true }
