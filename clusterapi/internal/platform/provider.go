package platform

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/scaletx/scaletx/clusterapi/internal/platform/errorrules"
	"github.com/scaletx/scaletx/clusterapi/internal/util/safetext"
)

// Provider is the infrastructure provider of a group.
type Provider struct {
	// ID is how the group's template names it, or empty if that names none.
	ID string
	// Known has no name unless scaletx knows the provider's errors. It is nil if the group is malformed.
	Known *errorrules.Provider
}

// Name returns the name of a provider that scaletx knows, or else "".
func (p Provider) Name() string {
	if p.Known == nil {
		return ""
	}
	return p.Known.Name
}

// ReportsInEvents reports whether some of the provider's errors show only as Events.
func (p Provider) ReportsInEvents() bool { return p.Known != nil && len(p.Known.Events.Errors) > 0 }

// providerID returns how the Machine spec at this path of an object names its provider. infra is the kind that the spec refers to.
func (p *Parser) providerID(u *unstructured.Unstructured, infra schema.GroupKind, specPath ...string) string {
	if p.facts.ProviderField == "" {
		return providerIDOfKind(infra)
	}
	id, _, _ := unstructured.NestedString(u.Object, append(specPath, "providerSpec", "value", p.facts.ProviderField)...)
	return id
}

// providerIDOfKind gives AzureMachineTemplate, AzureMachinePool and AzureMachinePoolMachine the same ID as AzureMachine.
func providerIDOfKind(kind schema.GroupKind) string {
	kind.Kind, _, _ = strings.Cut(strings.TrimSuffix(kind.Kind, "Template"), "Pool")
	return kind.String()
}

func (p *Parser) providerOfGroup(u *unstructured.Unstructured, template InfraRef) Provider {
	id := p.providerID(u, template.Kind, "spec", "template", "spec")
	return Provider{ID: safetext.Clean(id), Known: p.providers.Lookup(id)}
}

// Provider returns what scaletx knows of the Machine's provider. It is nil for an instance that has no Machine object.
func (m *Machine) Provider() *errorrules.Provider { return m.provider }

// EventsRight is the right to read the errors that some providers report only as Events.
func EventsRight() Right {
	return Right{
		Resource: eventsResource.GroupResource(), Verbs: []string{"list", "watch"}, Optional: true,
		Without: "A failure that the provider reports only as an Event ends as a Timeout",
	}
}
