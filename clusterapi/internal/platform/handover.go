package platform

import (
	"cmp"
	"fmt"

	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// WithdrawalDrains is the warning that goes with any advice about a group's [MemberLabel].
const WithdrawalDrains = "if you take the label " + wellknown.MemberLabel + " off instead, Karpenter drains and replaces every node that it has in the group"

// MaxSizeAnnotation returns the key of a group's maximum on this platform.
func (c *Client) MaxSizeAnnotation() string { return c.group + maxSizeKey }

// handover tells a user how to take spec.replicas from the tool that owns it, without losing a Machine.
//
// When the only owner of the field stops applying it, the API server removes it, and it gets its default.
// On Kubermatic and OpenShift that is always 1. Cluster API's webhook keeps the old count instead if the
// object has both bounds, but moves it inside them.
//
// The annotation that makes scaletx ignore the owner is no way out: the owner would go on
// putting its own count back, and the platform would then remove Machines of its choice.
func (c *Client) handover(s *Scalable) string {
	manifest := fmt.Sprintf("the manifest of %s %s/%s that %s applies", s.Kind, s.Namespace, s.Name, applier(s))
	bounds := fmt.Sprintf("the annotations %s to at most %d and %s to at least %[2]d", c.group+minSizeKey, s.Replicas, c.MaxSizeAnnotation())
	const reset = "replicas is reset to 1, which removes running nodes"
	switch defaultsToOne := c.group == kubermaticGroup || c.group == openShiftGroup; {
	case defaultsToOne && s.otherWriter == fluxManager:
		// Flux applies on the server side, where a field stays for as long as any manager has it.
		object := fmt.Sprintf(`{"apiVersion":%q,"kind":%q,"metadata":{"namespace":%q,"name":%q},"spec":{"replicas":%d}}`, c.APIVersion(), s.Kind, s.Namespace, s.Name, s.Replicas)
		return fmt.Sprintf("first give the field a second owner, with: echo '%s' | kubectl apply --server-side --field-manager=handover -f - ; "+
			"only then take replicas out of %s; without that owner, %s", object, manifest, reset)
	case defaultsToOne:
		return fmt.Sprintf("leave replicas in %s, or %s; set that tool to neither compare nor apply the field, and only then set the annotation %s to \"true\"",
			manifest, reset, ignoreOwnerAnnotation)
	case s.otherWriter == topologyManager:
		// The Cluster's webhook refuses an entry that has both replicas and a bound, so the bounds cannot go first.
		return fmt.Sprintf("in %s, and in one edit, set %s, and take replicas out; without both annotations, %s", topologyEntry(s), bounds, reset)
	}
	return fmt.Sprintf("in %s, first set %s, and only then take replicas out; without both annotations, %s", manifest, bounds, reset)
}

// applier names the tool that owns the replicas as its users know it.
func applier(s *Scalable) string {
	const fluxKey = "kustomize.toolkit.fluxcd.io/"
	switch name := s.Labels[fluxKey+"name"]; {
	case s.otherWriter != fluxManager:
		return s.otherWriter
	case name != "":
		return fmt.Sprintf("Flux's Kustomization %s/%s", s.Labels[fluxKey+"namespace"], name)
	}
	return "Flux"
}

// topologyEntry names the part of a Cluster from which Cluster API makes the group.
func topologyEntry(s *Scalable) string {
	list, label := "machineDeployments", "deployment-name"
	if s.Kind == machineapi.MachinePool {
		list, label = "machinePools", "pool-name"
	}
	return fmt.Sprintf("the entry %s of spec.topology.workers.%s in Cluster %s/%s",
		cmp.Or(s.Labels["topology."+clusterAPIGroup+"/"+label], "for this group"), list, s.Namespace, s.Cluster)
}
