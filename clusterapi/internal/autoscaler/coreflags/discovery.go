package coreflags

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
)

// parseDiscovery reads one value of --node-group-auto-discovery, such as "clusterapi:namespace=a,clusterName=c,team=x".
// Any term but namespace and clusterName is a label that the group must have.
func parseDiscovery(text string) (engine.Selector, error) {
	var selector engine.Selector
	kind, terms, found := strings.Cut(text, ":")
	if !found || strings.TrimSpace(kind) != "clusterapi" {
		return selector, fmt.Errorf("it does not start with %q", "clusterapi:")
	}
	set := labels.Set{}
	for term := range strings.SplitSeq(terms, ",") {
		if strings.TrimSpace(term) == "" {
			continue
		}
		key, value, found := strings.Cut(term, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		if !found {
			return selector, fmt.Errorf("the term %q has no value", term)
		}
		switch key {
		case "namespace":
			if value != "" && len(validation.IsDNS1123Label(value)) > 0 {
				return selector, fmt.Errorf("%q is not the name of a namespace", value)
			}
			selector.Namespace = value
		case "clusterName":
			selector.Cluster = value
		default:
			set[key] = value
		}
	}
	var err error
	if selector.Labels, err = labels.ValidatedSelectorFromSet(set); err != nil {
		return selector, fmt.Errorf("a label is not valid: %w", err)
	}
	return selector, nil
}
