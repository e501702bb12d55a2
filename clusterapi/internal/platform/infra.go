package platform

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/scaletx/scaletx/clusterapi/internal/platform/wire"
)

// InfraRef names an object of an infrastructure provider, in the namespace of the one that refers to it.
type InfraRef struct {
	Kind schema.GroupKind
	Name string
}

func infraRefOf(r wire.Ref) InfraRef { return InfraRef{Kind: r.GroupKind(), Name: r.Name} }

// InfraMachine is the infrastructure provider's object for one Machine. The Machine
// shows only its Ready condition, which on AWS lacks the cloud's error.
//
// It is also the view of the second object that some providers have for a Machine. See [Machine.SecondInfra].
type InfraMachine struct {
	Meta
	// Machine is its owner. A second object has an InfraMachine for its owner instead, which is its Parent.
	Machine wire.Owner
	Parent  *InfraRef
	// ProviderID reaches the Machine only once the infrastructure is ready, which can be after the Node has registered.
	ProviderID string

	findings statusFindings
	// hasInstance is set if it has a provider ID or an address.
	hasInstance bool
	// starting is set if it shows that the cloud has accepted a launch. See [errorrules.Provider.Starting].
	starting bool
}

// InfraMachine parses an InfraMachine of any kind. A status of another shape just tells us nothing.
func (p *Parser) InfraMachine(u *unstructured.Unstructured) *InfraMachine {
	fields, kind := wire.FieldsOf(u), u.GroupVersionKind().GroupKind()
	status, provider := wire.ReadStatus(fields.Object("status")), p.providers.Lookup(providerIDOfKind(kind))
	addresses := wire.Objects(status.Fields, "addresses", func(wire.Fields) struct{} { return struct{}{} })
	providerID := fields.Object("spec").Text("providerID")
	infra := &InfraMachine{
		Meta: MetaOf(u), Machine: wire.OwnerOf(u, machineKind), ProviderID: providerID,
		findings:    judgeStatus(provider, u, status.Errors()),
		hasInstance: providerID != "" || len(addresses) > 0,
	}
	for field, values := range provider.Starting {
		infra.starting = infra.starting || slices.Contains(values, status.Fields.Text(field))
	}
	if kind.Kind == provider.AlsoRead {
		for _, owner := range wire.OwnerRefs(u) {
			// The OpenStackServer of a bastion, for one, belongs to the OpenStackCluster instead.
			if slices.Contains(provider.Match, owner.GroupKind().String()) {
				infra.Parent = new(infraRefOf(owner))
			}
		}
	}
	return infra
}

// SecondInfra names a second object of the provider that may have the Machine's error, or is zero. For
// one, an OpenStackMachine shows nothing of a refused launch, which is on the OpenStackServer that it has made.
func (m *Machine) SecondInfra() InfraRef {
	if m.provider == nil || m.provider.AlsoRead == "" {
		return InfraRef{}
	}
	return InfraRef{Kind: schema.GroupKind{Group: m.Infrastructure.Kind.Group, Kind: m.provider.AlsoRead}, Name: m.Infrastructure.Name}
}
