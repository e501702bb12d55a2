package platform

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/scaletx/scaletx/clusterapi/internal/nodetemplate"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/errorrules"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/handover"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/wire"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// Parser turns the objects of one machine API into views. It makes no request, and never fails:
// the view of an object that it cannot read is one that has scaletx leave the object alone.
type Parser struct {
	api       schema.GroupVersion
	platform  Platform
	facts     Facts
	providers *errorrules.Catalog
	// conventions come from all known platforms.
	conventions conventions
}

// NewParser returns a parser for a machine API whose group and version are known. The rules in extra come before the built-in ones.
func NewParser(known []Platform, api machineapi.Choice, extra errorrules.Rules) (*Parser, error) {
	inUse := platformOf(known, api.Group)
	if inUse == nil {
		return nil, fmt.Errorf("no known platform has the API group %q", api.Group)
	}
	p := &Parser{api: schema.GroupVersion(api), platform: inUse, facts: inUse.Facts()}
	for _, each := range known {
		p.conventions = append(p.conventions, each.Facts().Conventions)
	}
	builtin, err := p.facts.ErrorRules()
	if err != nil {
		return nil, err
	}
	p.providers = builtin.With(extra)
	return p, nil
}

// platformOf returns the platform that has an API group, or else the [Fallback] under that name, or else nil.
func platformOf(known []Platform, apiGroup string) Platform {
	for _, p := range known {
		if p.Facts().APIGroup == apiGroup {
			return p
		}
	}
	for _, p := range known {
		if fallback, ok := p.(Fallback); ok {
			return fallback.Renamed(apiGroup)
		}
	}
	return nil
}

// has reports whether the platform has a kind.
func (p *Parser) has(kind machineapi.Kind) bool {
	if kind == clusterKind {
		_, hasClusters := p.platform.(ClusterReader)
		return hasClusters
	}
	return kind == machineapi.MachineSet || kind == machineKind || slices.Contains(p.facts.Kinds, kind)
}

// conventions applies the [Conventions] of several platforms together. Where they differ, the first platform wins.
type conventions []Conventions

// pauseAnnotation returns the key of an annotation that pauses the object, or "".
func (cs conventions) pauseAnnotation(annotations map[string]string) string {
	for i := range cs {
		if key := cs[i].PauseAnnotation; hasKey(annotations, key) {
			return key
		}
	}
	return ""
}

// skipRemediationAnnotation returns the key of an annotation that exempts the Machine from recovery, or "".
func (cs conventions) skipRemediationAnnotation(annotations map[string]string) string {
	for i := range cs {
		if key := cs[i].SkipRemediationAnnotation; hasKey(annotations, key) {
			return key
		}
	}
	return ""
}

func hasKey(values map[string]string, key string) bool {
	_, present := values[key]
	return present && key != ""
}

// enforces reports whether a field manager is known to put its replica count back. Others are found out when they do.
func (cs conventions) enforces(manager string) bool {
	if manager == "" {
		return false
	}
	return manager == handover.FluxManager || slices.ContainsFunc(cs, func(c Conventions) bool { return c.EnforcingManager == manager })
}

func (cs conventions) readGroup(g wire.Group) (report GroupReport) {
	for i := range cs {
		if read := cs[i].ReadGroup; read != nil {
			report = report.or(read(g))
		}
	}
	return report
}

func (cs conventions) nodeTemplates() []nodetemplate.Conventions {
	all := make([]nodetemplate.Conventions, len(cs))
	for i := range cs {
		all[i] = cs[i].NodeTemplate
	}
	return all
}
