package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/groupconfig"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

const groupHelp = "GROUP is " + groupconfig.GroupNameForms + "."

// where names the namespace that was searched, and the Cluster if one was chosen, for a message.
func (s *session) where() string {
	where := "in any namespace"
	if s.namespace != "" {
		where = "in the namespace " + s.namespace
	}
	if s.cluster != "" {
		return "of the Cluster " + s.cluster + " " + where
	}
	return where
}

// findGroup finds the one group that text names.
func (s *session) findGroup(text string) (engine.Status, error) {
	want, err := groupconfig.ParseGroupName(text)
	if err != nil {
		return engine.Status{}, err
	}
	var found []engine.Status
	var matches, others []string
	for status := range s.Statuses() {
		if status.ID.Name == want.Name && (want.Kind == "" || status.ID.Kind == want.Kind) {
			found = append(found, status)
			matches = append(matches, status.ID.String())
		}
		others = append(others, status.ID.Name)
	}
	for _, set := range s.GroupSets() {
		id := machineapi.ID{Kind: set.Spec.Pattern.Kind, Namespace: set.Namespace, Name: want.Name}
		if status, offered := s.Status(id); offered && status.Unmade && status.Membership.Set == set.Name && cmp.Or(want.Kind, id.Kind) == id.Kind {
			found, matches = append(found, status), append(matches, id.String())
		}
		if len(found) == 0 && set.Name == want.Name && set.Sample != nil {
			return engine.Status{}, fmt.Errorf("%q is a NodeGroupSet; name one of its groups, such as %s", text, set.Sample.Name)
		}
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return engine.Status{}, fmt.Errorf("%q could be %s; write one of those", text, strings.Join(matches, " or "))
	case len(others) > 0:
		return engine.Status{}, fmt.Errorf("there is no group %q %s; it has %s", text, s.where(), listNames(others))
	}
	return engine.Status{}, fmt.Errorf("there is no group %q %s, nor a group of any other name; choose a namespace with -n", text, s.where())
}

// findGroups returns the group that args names, or else all.
func (s *session) findGroups(args []string) ([]engine.Status, error) {
	if len(args) == 0 {
		return slices.Collect(s.Statuses()), nil
	}
	status, err := s.findGroup(args[0])
	return []engine.Status{status}, err
}

// findGroupsAndSets is findGroups for a command that also takes a NodeGroupSet, which then comes with the groups that it has made.
func (s *session) findGroupsAndSets(args []string) (groups []engine.Status, sets []setReport, err error) {
	switch sets = s.findSets(args); {
	case len(args) == 0 || len(sets) == 0:
		groups, err = s.findGroups(args)
	case len(sets) > 1:
		err = fmt.Errorf("%q could be %s or %s; write one of those", args[0], sets[0].id(), sets[1].id())
	default:
		groups = slices.DeleteFunc(slices.Collect(s.Statuses()), func(g engine.Status) bool {
			return g.ID.Namespace != sets[0].Namespace || g.Membership.Set != sets[0].Name
		})
	}
	return groups, sets, err
}

// machineRef is a NODE|MACHINE argument. A bare name may be of either.
type machineRef struct {
	name                    string
	mayBeMachine, mayBeNode bool
}

func parseMachine(text string) (machineRef, error) {
	kind, name, hasKind := strings.Cut(text, "/")
	if !hasKind {
		kind, name = "", text
	}
	// kubectl prints machine.cluster.x-k8s.io/NAME, and accepts the plural.
	kind, _, _ = strings.Cut(strings.ToLower(kind), ".")
	kind = strings.TrimSuffix(kind, "s")
	if name == "" || !slices.Contains([]string{"", "node", "machine"}, kind) {
		return machineRef{}, fmt.Errorf("%q is not a Node or a Machine; write NAME, node/NAME or machine/NAME", text)
	}
	return machineRef{name: name, mayBeMachine: kind != "node", mayBeNode: kind != "machine"}, nil
}

func (r machineRef) matches(m engine.Machine) bool {
	return (r.mayBeMachine && m.Name == r.name) || (r.mayBeNode && m.Node != nil && m.Node.Name == r.name)
}

// findMachine finds the one Machine that text names, by its own name or its Node's, and its group.
func (s *session) findMachine(text string) (engine.Status, engine.Machine, error) {
	want, err := parseMachine(text)
	if err != nil {
		return engine.Status{}, engine.Machine{}, err
	}
	var group engine.Status
	var found []engine.Machine
	for status := range s.Statuses() {
		for _, m := range status.Machines {
			if want.matches(m) {
				group = status
				found = append(found, m)
			}
		}
	}
	switch len(found) {
	case 0:
		return group, engine.Machine{}, fmt.Errorf("no group %s has the Node or Machine %q; check -n, and for a Node of another cluster give --workload-kubeconfig", s.where(), text)
	case 1:
		return group, found[0], nil
	}
	return group, engine.Machine{}, fmt.Errorf("%q could be the Machine %s or %s; write node/NAME or machine/NAME, or choose a Cluster with --cluster-name", text, found[0].Name, found[1].Name)
}

// optionalArg returns a command's one argument, or "" if it has none.
func optionalArg(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}
