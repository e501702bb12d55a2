package machineapi

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// requestTimeout bounds each request but a watch.
const requestTimeout = 10 * time.Second

// Client talks to one machine API.
type Client struct {
	platform
	dynamic        dynamic.Interface
	discovery      discovery.DiscoveryInterface
	group, version string
	classes        Classes
}

// Choice names a machine API. What is left empty is detected.
type Choice struct {
	Group   string
	Version string
}

// Connect finds the machine API that a cluster serves. The rules in extra come before the built-in ones.
func Connect(ctx context.Context, config *rest.Config, choice Choice, extra Classes) (*Client, error) {
	config = rest.CopyConfig(config)
	// Through v1beta1, every reply would log a deprecation warning.
	config.WarningHandlerWithContext = rest.NoWarnings{}
	dyn, err := dynamic.NewForConfig(config)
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
	c := &Client{dynamic: dyn, discovery: disco}
	if c.group, c.version, err = choose(served.Groups, choice); err != nil {
		return nil, fmt.Errorf("the cluster at %s %w", config.Host, err)
	}
	builtin, err := ParseClasses(builtinClasses)
	if err != nil {
		return nil, err
	}
	c.platform, c.classes = platformOf(c.group), Classes{slices.Concat(extra.rules, builtin.rules)}
	return c, nil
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

func (c *Client) resource(kind Kind, namespace string) dynamic.ResourceInterface {
	return c.dynamic.Resource(c.gvr(kind)).Namespace(namespace)
}

func (c *Client) gvr(kind Kind) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: c.group, Version: c.version, Resource: kind.resource()}
}

// bounded runs one request under requestTimeout.
func bounded[T any](ctx context.Context, request func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return request(ctx)
}
