package reconciler

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/catalog"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/dra"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// The problems that keep Karpenter from using a group as it is described.
var (
	groupExcluded       = cause.Define("it is not offered to Karpenter: %s")
	unknownCapacityType = cause.Define("its label " + karpv1.CapacityTypeLabelKey + " is %q, which counts as on-demand; write on-demand, spot or reserved")
	devicesIgnored      = cause.New("its DRA devices are not offered, as Karpenter ignores ResourceClaims; leave out --" + dra.IgnoreFlag +
		", and grant list and watch on deviceclasses, resourceclaims and resourceslices in resource.k8s.io")
	poolLacksTaints  = cause.Define("NodePool %s cannot use it, as its Nodes have the taints %s; give a NodePool those, as taints or as startup taints")
	poolForbidsLabel = cause.Define("NodePool %s cannot use it, as its Nodes have the label %s=%s; allow that value, or set the label in the pool's template")
)

// Reporter is the part of the engine that tells a person of a problem, in an Event on the group.
type Reporter interface {
	ReportProblem(id machineapi.ID, problem string)
}

// Problems reports each problem of a group once, for as long as it lasts.
type Problems struct {
	Reporter Reporter
	// DRAEnabled is set if the core schedules pods with ResourceClaims.
	DRAEnabled bool

	seen seenInPass[groupProblem]
}

type groupProblem struct {
	group   machineapi.ID
	problem cause.Cause
}

func (p *Problems) beginPass() { p.seen.beginPass() }

// report reports a group's new problems. pools are those of a NodeClass that selects the group.
func (p *Problems) report(g catalog.Group, pools []*karpv1.NodePool) {
	for _, problem := range p.find(g, pools) {
		if isNew := p.seen.add(groupProblem{g.ID, problem}); isNew {
			p.Reporter.ReportProblem(g.ID, problem.String())
		}
	}
}

func (p *Problems) find(g catalog.Group, pools []*karpv1.NodePool) []cause.Cause {
	if g.InOtherCluster() {
		return nil // A group of another cluster is not ours to speak of.
	}
	if g.Excluded.Holds() {
		return []cause.Cause{groupExcluded.With(g.Excluded.String())}
	}
	var problems []cause.Cause
	if _, recognized := catalog.CapacityType(g.Template); !recognized {
		problems = append(problems, unknownCapacityType.With(g.Template.Labels[karpv1.CapacityTypeLabelKey]))
	}
	if g.Template.Devices.Count > 0 && !p.DRAEnabled {
		problems = append(problems, devicesIgnored)
	}
	if len(pools) > 0 {
		problems = append(problems, poolMismatches(g, pools)...)
	}
	return problems
}

// poolMismatches says why none of the NodePools can use a group, if that is so. It takes the first NodePool as the example.
func poolMismatches(g catalog.Group, pools []*karpv1.NodePool) []cause.Cause {
	var problems []cause.Cause
	example := pools[0]
	missingTaints := func(pool *karpv1.NodePool) []corev1.Taint {
		return g.DeclaredTaintsNotIn(pool.Spec.Template.Spec.Taints, pool.Spec.Template.Spec.StartupTaints)
	}
	hasAllTaints := func(pool *karpv1.NodePool) bool { return len(missingTaints(pool)) == 0 }
	if !slices.ContainsFunc(pools, hasAllTaints) {
		problems = append(problems, poolLacksTaints.With(example.Name, strings.Join(catalog.TaintNames(missingTaints(example)), ", ")))
	}
	if slices.ContainsFunc(pools, g.Suits) {
		return problems
	}
	nodeLabels := g.InPool(example).NodeLabels
	for key, requirement := range catalog.PoolRequirements(example) {
		if value, has := nodeLabels[key]; has && g.IsLearnedLabel(key) && !requirement.Has(value) {
			problems = append(problems, poolForbidsLabel.With(example.Name, key, value))
		}
	}
	return problems
}

// seenInPass remembers what this pass and the one before it have found, so that something is reported only when it appears.
type seenInPass[K comparable] struct{ previous, current map[K]bool }

func (s *seenInPass[K]) beginPass() {
	s.previous = s.current
	s.current = map[K]bool{}
}

func (s *seenInPass[K]) add(key K) (isNew bool) {
	isNew = !s.previous[key] && !s.current[key]
	s.current[key] = true
	return isNew
}
