package platform

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"github.com/scaletx/scaletx/clusterapi/internal/util/host"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// requestTimeout bounds each request but a watch.
const requestTimeout = 10 * time.Second

// Client talks to one machine API.
type Client struct {
	platform
	server         APIServer
	group, version string
	classes        Classes
	scheduler      host.Scheduler
}

// Choice names a machine API. What is left empty is detected.
type Choice struct {
	Group   string
	Version string
}

// Connect finds the machine API that a cluster serves. The rules in extra come before the built-in ones.
func Connect(ctx context.Context, config *rest.Config, known []Platform, choice Choice, extra Classes) (*Client, error) {
	config = rest.CopyConfig(config)
	// Through v1beta1, every reply would log a deprecation warning.
	config.WarningHandlerWithContext = rest.NoWarnings{}
	raw, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(config))
	if err != nil {
		return nil, fmt.Errorf("making a client for %s: %w", config.Host, err)
	}
	disco, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("making a client for %s: %w", config.Host, err)
	}
	var served metav1.APIGroupList
	if err := disco.RESTClient().Get().AbsPath("/apis").Timeout(requestTimeout).Do(ctx).Into(&served); err != nil {
		return nil, fmt.Errorf("asking the management cluster at %s for its APIs: %w; check the server and credentials in its kubeconfig", config.Host, err)
	}
	if choice.Group, choice.Version, err = choose(served.Groups, choice); err != nil {
		return nil, fmt.Errorf("the cluster at %s %w", config.Host, err)
	}
	return NewClient(restServer{dynamic.New(raw), raw, disco}, known, choice, extra, host.Real(clock.RealClock{}))
}

var builtin = sync.OnceValues(func() (Classes, error) { return ParseClasses(builtinClasses) })

// NewClient returns a client for a machine API whose group and version are known.
func NewClient(server APIServer, _ []Platform, api Choice, extra Classes, scheduler host.Scheduler) (*Client, error) {
	classes, err := builtin()
	if len(extra.rules) > 0 {
		classes = Classes{slices.Concat(extra.rules, classes.rules)}
	}
	return &Client{platform: platformOf(api.Group), server: server, group: api.Group, version: api.Version, classes: classes, scheduler: scheduler}, err
}

func choose(served []metav1.APIGroup, choice Choice) (group, version string, err error) {
	if group = choice.Group; group == "" {
		known := []string{clusterAPIGroup, kubermaticGroup, openShiftGroup}
		found := slices.DeleteFunc(slices.Clone(known), func(name string) bool {
			return !slices.ContainsFunc(served, func(g metav1.APIGroup) bool { return g.Name == name })
		})
		switch len(found) {
		case 0:
			return "", "", fmt.Errorf("serves none of the machine APIs %s; point scaletx at the management cluster", strings.Join(known, ", "))
		case 1:
			group = found[0]
		default:
			return "", "", fmt.Errorf("serves several machine APIs; set CAPI_GROUP to one of %s", strings.Join(found, ", "))
		}
	}
	i := slices.IndexFunc(served, func(g metav1.APIGroup) bool { return g.Name == group })
	if i < 0 {
		return "", "", fmt.Errorf("does not serve the API group %q; point scaletx at the management cluster, or correct CAPI_GROUP", group)
	}
	var versions []string
	for _, v := range served[i].Versions {
		versions = append(versions, v.Version)
	}
	version = cmp.Or(choice.Version, served[i].PreferredVersion.Version)
	if choice.Version == "" && group == openShiftGroup {
		version = "v1beta1" // The group prefers v1, which has only the control plane's kinds.
	}
	if !slices.Contains(versions, version) {
		return "", "", fmt.Errorf("does not serve version %q of %s; set CAPI_VERSION to one of %s, or unset it", version, group, strings.Join(versions, ", "))
	}
	return group, version, nil
}

// APIVersion returns the group and version in use.
func (c *Client) APIVersion() string { return c.group + "/" + c.version }

func (c *Client) resource(kind machineapi.Kind, namespace string) dynamic.ResourceInterface {
	return c.server.Resource(c.gvr(kind)).Namespace(namespace)
}

func (c *Client) gvr(kind machineapi.Kind) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: c.group, Version: c.version, Resource: resourceOf(kind)}
}

// bounded returns the context for one request.
func (c *Client) bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	return c.scheduler.WithTimeout(ctx, requestTimeout)
}
