package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
)

// writeName says what a write to the management cluster leaves behind. One of a kind that it does not know still gets a name.
func writeName(r rig.Request) string {
	written := body(r)
	meta := written.Metadata
	switch {
	case !r.IsWrite() || r.DryRun || r.Resource == "events":
		return ""
	case r.Subresource == "scale":
		return fmt.Sprint("scale=", written.Spec.Replicas)
	case r.Resource == "machinedeployments" && meta.Annotations[wellknown.NextAnnotation] != "":
		return relayWriteName(meta.Annotations)
	case (r.Verb == "update" || r.Verb == "patch") && r.Resource == "machinedeployments":
		return strings.Join(append([]string{fmt.Sprint("replicas=", written.Spec.Replicas)}, ledgerEntries(meta.Annotations[wellknown.LedgerAnnotation])...), ",")
	case r.Resource == "machines" && meta.Annotations[wellknown.MarkAnnotation] != "":
		return "mark"
	case r.Resource == "machines" && meta.Labels[wellknown.ClaimLabel] != "":
		return "label"
	}
	return r.Verb + "-" + r.Resource
}

// relayWriteName names a write that announces a count on one of Rancher's pools, that confirms it, or that withdraws it.
func relayWriteName(annotations map[string]string) string {
	var next struct {
		Stored    bool            `json:"stored"`
		Withdrawn bool            `json:"withdrawn"`
		Ledger    json.RawMessage `json:"ledger"`
	}
	if err := json.Unmarshal([]byte(annotations[wellknown.NextAnnotation]), &next); err != nil {
		return "unreadable"
	}
	if next.Withdrawn {
		return "withdraw"
	}
	if next.Stored {
		return strings.Join(append([]string{"confirm"}, ledgerEntries(annotations[wellknown.LedgerAnnotation])...), ",")
	}
	return strings.Join(append([]string{"announce"}, ledgerEntries(string(next.Ledger))...), ",")
}

// ledgerEntries names what a stored ledger holds. "grow" is a scale-up and "shrink" a decrement, as in its JSON.
// "whole" is a scale-up that is all or nothing.
func ledgerEntries(text string) (entries []string) {
	l, err := planner.ParseLedger(text)
	if err != nil {
		return []string{"unreadable"}
	}
	add := func(name string, present bool) {
		if present {
			entries = append(entries, name)
		}
	}
	for _, g := range l.ScaleUps {
		add("grow", !g.Owed && !g.AllOrNothing)
		add("whole", !g.Owed && g.AllOrNothing)
		add("owed", g.Owed)
	}
	add("shrink", l.Decrement.Open() && l.Decrement.Lowered.IsZero())
	add("lowered", !l.Decrement.Lowered.IsZero())
	add("recovery", l.Recovery.Open() && l.Recovery.Probe == "")
	add("probe", l.Recovery.Probe != "")
	add("backoff", l.Backoff.Attempts > 0)
	return entries
}

// claimWriteName names the writes that bind a NodeClaim: ours, and the two with which
// Karpenter's core stores Create's answer. The rest of a claim's life is the core's affair.
func claimWriteName(r rig.Request) string {
	meta := body(r).Metadata
	var ours []string
	for _, key := range slices.Sorted(maps.Keys(meta.Annotations)) {
		if name, found := strings.CutPrefix(key, "scaletx.dev/"); found {
			ours = append(ours, name)
		}
	}
	switch {
	case !r.IsWrite() || r.Resource != "nodeclaims":
	case r.Subresource == "status" && strings.Contains(string(r.Body), `"providerID"`):
		return "claim,provider-id"
	case r.Subresource != "" || len(ours) == 0:
	case len(meta.Labels) > 0:
		return "claim,launched"
	default:
		return "claim," + strings.Join(ours, ",")
	}
	return ""
}

// nodeWriteName says what a write to a Node leaves behind.
func nodeWriteName(r rig.Request) string {
	if !r.IsWrite() || r.DryRun || r.Resource != "nodes" {
		return ""
	}
	var node corev1.Node
	_, _, _ = scheme.Codecs.UniversalDeserializer().Decode(r.Body, nil, &node) // A bad body gives a name that no operation lists.
	switch {
	case isHeld(&node):
		return "hold"
	case isBooked(&node):
		return "book"
	}
	return r.Verb + "-nodes"
}

// numbered tells apart the writes of one name to several Machines or Nodes, by the order in which they first arrive.
func numbered(name func(rig.Request) string) func(rig.Request) string {
	var mu sync.Mutex
	objects := map[string][]string{}
	return func(r rig.Request) string {
		write := name(r)
		if write == "" || r.Resource != "machines" && r.Resource != "nodes" {
			return write
		}
		mu.Lock()
		defer mu.Unlock()
		if !slices.Contains(objects[write], r.Name) {
			objects[write] = append(objects[write], r.Name)
		}
		return fmt.Sprint(write, "-", slices.Index(objects[write], r.Name)+1)
	}
}
