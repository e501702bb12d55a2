package fleet

import (
	"bytes"
	"context"
	"fmt"
	"os"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/scaletx/scaletx/clusterapi/internal/util/kubeconfig"
	"github.com/scaletx/scaletx/clusterapi/internal/util/privatedir"
)

// secretWatch follows the Secret in which Cluster API keeps a Cluster's kubeconfig. It watches that one by name, so no other Secret reaches this process.
type secretWatch struct {
	*member
	name  string
	store cache.Store
	// changed is told of each new version. It has one reader at a time.
	changed chan struct{}
}

func (m *member) watchSecret(ctx context.Context) *secretWatch {
	w := &secretWatch{member: m, name: m.cluster.Name + "-kubeconfig", changed: make(chan struct{}, 1)}
	byName := cache.NewListWatchFromClient(m.fleet.core.RESTClient(), "secrets", m.cluster.Namespace, fields.OneTermEqualSelector("metadata.name", w.name))
	informer := cache.NewSharedIndexInformer(byName, &corev1.Secret{}, 0, nil)
	w.store = informer.GetStore()
	go func() {
		// It fails only when ctx ends. A refusal is reported by connect, which reads the Secret itself.
		_ = runInformer(ctx, informer, func() {
			select {
			case w.changed <- struct{}{}:
			default: // The reader has yet to take the last change up.
			}
		})
	}()
	return w
}

// connect returns a config for the workload cluster, whose credentials follow the Secret until release is called.
// If the Secret comes to name another server or another certificate authority, it calls restart.
func (w *secretWatch) connect(ctx context.Context, restart context.CancelCauseFunc) (_ *rest.Config, release func(), err error) {
	reading, cancel := context.WithTimeout(ctx, renewDeadline)
	defer cancel()
	secret, err := w.fleet.core.Secrets(w.cluster.Namespace).Get(reading, w.name, metav1.GetOptions{})
	if err != nil {
		return nil, nil, fmt.Errorf("reading its kubeconfig: %w", err)
	}
	dir, err := privatedir.Make(func(string) error { return nil })
	if err != nil {
		return nil, nil, fmt.Errorf("there is no place for its kubeconfig: %w; set TMPDIR to a writable directory", err)
	}
	var config *rest.Config
	first, err := parseCredentials(secret.Data["value"], dir)
	if err == nil {
		err = first.write()
	}
	if err == nil {
		config, err = kubeconfig.Load("its kubeconfig", first.path())
	}
	if err != nil {
		_ = os.RemoveAll(dir)
		return nil, nil, fmt.Errorf("the key value of the Secret %s cannot be used: %w", w.name, err)
	}

	following, stop := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		w.follow(following, first, secret.ResourceVersion, restart)
	}()
	return config, func() {
		stop()
		<-stopped
		_ = os.RemoveAll(dir)
	}, nil
}

// follow keeps the credentials that are in use while the Secret is missing or unusable, as it may be for a moment while it is renewed.
func (w *secretWatch) follow(ctx context.Context, current credentials, version string, restart context.CancelCauseFunc) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.changed:
		}
		item, _, _ := w.store.GetByKey(w.cluster.Namespace + "/" + w.name)
		secret, found := item.(*corev1.Secret)
		if !found || secret.ResourceVersion == version {
			continue
		}
		version = secret.ResourceVersion
		next, err := parseCredentials(secret.Data["value"], current.dir)
		if err == nil && !bytes.Equal(next.kubeconfig, current.kubeconfig) {
			restart(fmt.Errorf("%w, as more than the credentials has changed in the kubeconfig", errRestart))
			return
		}
		if err == nil {
			err = next.write()
		}
		if err != nil {
			w.log.Error(err, "Ignoring a change to the kubeconfig, and keeping the credentials in use", "secret", w.name)
		}
	}
}
