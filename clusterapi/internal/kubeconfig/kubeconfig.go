// Package kubeconfig loads client settings, with errors that say where they came from.
package kubeconfig

import (
	"errors"
	"fmt"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Load reads the kubeconfig at path, which the user gave as flag, and reads it
// again whenever it changes. With no path it uses the pod's service account.
func Load(flag, path string) (*rest.Config, error) {
	if path == "" {
		config, err := rest.InClusterConfig()
		if err != nil {
			return nil, fmt.Errorf("%s is not set, and this is not a pod with a service account (%w); set it to the path of a kubeconfig", flag, err)
		}
		return config, nil
	}
	if err := CheckPath(flag, path); err != nil {
		return nil, err
	}
	r := &reloader{path: path}
	if err := r.reload(); err != nil {
		return nil, fmt.Errorf("%s is %q: %w; set it to the path of a kubeconfig whose current context names a cluster", flag, path, err)
	}
	return &rest.Config{Host: Public(r.server.String()), Transport: r}, nil
}

func load(path string) (*rest.Config, error) {
	raw, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: path}).Load()
	if err != nil {
		return nil, Safe(err)
	}
	// A deferred loader would fall back on the pod's own cluster if the file were empty.
	config, err := clientcmd.NewDefaultClientConfig(*raw, nil).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("it has no current context")
	}
	return config, Safe(err)
}
