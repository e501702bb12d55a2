package platform

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/scaletx/scaletx/clusterapi/txn"
)

// InfraRef names an object of an infrastructure provider, in the namespace of the one that refers to it.
type InfraRef struct {
	Kind schema.GroupKind
	Name string
}

// InfraMachine is the infrastructure provider's object for one Machine. Cluster
// API copies only its Ready condition, which on AWS lacks the cloud's error.
type InfraMachine struct {
	Meta
	// Machine is its owner.
	Machine Owner

	verdict verdict
}

// FaultWith returns the Machine's fault, or that of its InfraMachine if that tells more. infra may be nil.
// It also returns a time since which that fault has shown, or zero if that is unknown.
func (m *Machine) FaultWith(infra *InfraMachine) (txn.Failure, time.Time) {
	if infra != nil && infra.verdict.rank < m.verdict.rank {
		return infra.verdict.Failure, infra.verdict.since
	}
	return m.verdict.Failure, m.verdict.since
}

// InfraMachines returns the source of one kind of InfraMachine.
func (c *Client) InfraMachines(ctx context.Context, kind schema.GroupKind, namespace string) (Source[*InfraMachine], error) {
	return infraSource(ctx, c, kind, namespace, c.parseInfraMachine)
}

func infraSource[T any](ctx context.Context, c *Client, kind schema.GroupKind, namespace string, parse func(*unstructured.Unstructured) T) (Source[T], error) {
	if err := ctx.Err(); err != nil {
		return Source[T]{}, err
	}
	resource, err := c.server.ResourceOf(kind)
	if err != nil {
		return Source[T]{}, err
	}
	return sourceOf(c, resource, kind.Kind, namespace, afresh(parse)), nil
}

func (c *Client) parseInfraMachine(u *unstructured.Unstructured) *InfraMachine {
	// A status of another shape just tells us nothing.
	status := readStatus(fieldsOf(u, new(error)).object("status"))
	infra := &InfraMachine{Meta: MetaOf(u), Machine: ownerOf(u, machineKind), verdict: c.classes.classify(errorsOf(&status, ""))}
	infra.verdict.date(u)
	return infra
}
