package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

const groupHelp = "GROUP is NAME, KIND/NAME or KIND/NAMESPACE/NAME."

// parseGroup leaves empty what the text does not say.
func parseGroup(text string) (id machineapi.ID, err error) {
	parts := strings.Split(text, "/")
	if len(parts) > 3 || slices.Contains(parts, "") {
		return id, fmt.Errorf("%q is not a group; %s", text, groupHelp)
	}
	if id.Name = parts[len(parts)-1]; len(parts) == 1 {
		return id, nil
	}
	if len(parts) == 3 {
		id.Namespace = parts[1]
	}
	// kubectl prints machinedeployment.cluster.x-k8s.io/NAME.
	kind, _, _ := strings.Cut(strings.ToLower(parts[0]), ".")
	switch kind {
	case "md", "machinedeployment", "machinedeployments":
		id.Kind = machineapi.MachineDeployment
	case "ms", "machineset", "machinesets":
		id.Kind = machineapi.MachineSet
	case "mp", "machinepool", "machinepools":
		id.Kind = machineapi.MachinePool
	default:
		return id, fmt.Errorf("%q is not a kind of group; write MachineDeployment, MachineSet or MachinePool, or md, ms or mp", parts[0])
	}
	return id, nil
}

func (v *view) where() string {
	if v.namespace == "" {
		return "in any namespace"
	}
	return "in the namespace " + v.namespace
}

// group finds the one group that text names.
func (v *view) group(text string) (engine.Status, error) {
	want, err := parseGroup(text)
	if err != nil {
		return engine.Status{}, err
	}
	var found []engine.Status
	var matches, others []string
	for s := range v.Statuses() {
		if s.ID.Name == want.Name && (want.Kind == "" || s.ID.Kind == want.Kind) {
			found, matches = append(found, s), append(matches, s.ID.String())
		}
		others = append(others, s.ID.Name)
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return engine.Status{}, fmt.Errorf("%q could be %s; write one of those", text, strings.Join(matches, " or "))
	case len(others) > 0:
		return engine.Status{}, fmt.Errorf("there is no group %q %s; it has %s", text, v.where(), some(others))
	}
	return engine.Status{}, fmt.Errorf("there is no group %q %s, nor any other; choose a namespace with -n", text, v.where())
}

// groups returns the one that args names, or else all.
func (v *view) groups(args []string) ([]engine.Status, error) {
	if len(args) == 0 {
		return slices.Collect(v.Statuses()), nil
	}
	s, err := v.group(args[0])
	return []engine.Status{s}, err
}

// machine finds the one Machine that text names, itself or by its Node.
func (v *view) machine(text string) (engine.Status, engine.Machine, error) {
	kind, name, typed := strings.Cut(text, "/")
	if kind, _, _ = strings.Cut(strings.ToLower(kind), "."); !typed {
		kind, name = "", text
	}
	if kind = strings.TrimSuffix(kind, "s"); kind != "" && kind != "node" && kind != "machine" || name == "" {
		return engine.Status{}, engine.Machine{}, fmt.Errorf("%q is not a Node or a Machine; write NAME, node/NAME or machine/NAME", text)
	}
	var group engine.Status
	var found []engine.Machine
	for s := range v.Statuses() {
		for _, m := range s.Machines {
			if kind != "node" && m.Name == name || kind != "machine" && m.Node != nil && m.Node.Name == name {
				group, found = s, append(found, m)
			}
		}
	}
	switch len(found) {
	case 0:
		return group, engine.Machine{}, fmt.Errorf("no group %s has the Node or Machine %q; check -n, and for a Node of another cluster give --workload-kubeconfig", v.where(), text)
	case 1:
		return group, found[0], nil
	}
	return group, engine.Machine{}, fmt.Errorf("%q could be the Machine %s or %s; write node/NAME or machine/NAME", text, found[0].Name, found[1].Name)
}

// some spells out a few names.
func some(names []string) string {
	const shown = 5
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

func first(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}
