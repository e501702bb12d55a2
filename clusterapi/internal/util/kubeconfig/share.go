package kubeconfig

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
)

// Share holds another program to the cluster of a config from [Load]. It writes a kubeconfig with that one
// context to dir, renews the credentials in it until ctx ends, and returns its path. For the pod's
// service account it writes nothing, and returns "".
func Share(ctx context.Context, config *rest.Config, dir string) (string, error) {
	r, ok := config.Transport.(*renewer)
	if !ok {
		return "", nil
	}
	path := filepath.Join(dir, "kubeconfig")
	var written *connection
	write := func() error {
		c := r.current()
		if c == written {
			return nil
		}
		// The rename keeps the other program from reading half a file.
		err := clientcmd.WriteToFile(*c.entries, path+".next")
		if err == nil {
			err = os.Rename(path+".next", path)
		}
		if err != nil {
			return fmt.Errorf("writing a copy of the kubeconfig: %w", err)
		}
		written = c
		return nil
	}
	if err := write(); err != nil {
		return "", err
	}
	go wait.UntilWithContext(ctx, func(context.Context) {
		if err := write(); err != nil {
			klog.Background().Error(err, "The copy keeps its old credentials")
		}
	}, time.Second)
	return path, nil
}
