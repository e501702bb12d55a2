package nodegroup

import (
	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// Config sets up an [Engine].
type Config struct {
	// Management is the cluster that has the Machines, and Workload the one that
	// has their Nodes. They may be the same.
	Management, Workload *rest.Config
	// API chooses the machine API. It is needed only on a cluster that serves several, as OpenShift with Cluster API does.
	API machineapi.Choice
	// Selectors choose the groups. A group must match one; none means all.
	Selectors []Selector
	// Caller names the owner of this engine's transactions. An engine finishes
	// those of its own name, so at most one of a name may lead a group at a time.
	Caller string
	// HoldFailures keeps a failed replica, for a grace period, until the caller removes it with [Engine.Shrink].
	HoldFailures bool
	// Recovery is how far the engine may go to replace Machines that fail outside
	// a transaction. A group's annotation can make it stricter.
	Recovery txn.Mode
	// OnDemand is for a program that makes one change and leaves. The engine then acts only on the groups
	// that it is called for, recovers nothing, and reports only what it does. Start waits for every cache.
	OnDemand bool
	// Reported, if it is set, is told of all that becomes an Event. It must not block, or call the engine.
	Reported func(ID, txn.Note)
	// Log, if it is set, gets those reports too, and the errors of requests that the engine retries in the background.
	Log logr.Logger
}

// Selector matches the groups that meet each of its non-empty fields.
type Selector struct {
	Namespace string
	Cluster   string
	Labels    labels.Selector
}

func (c Config) internal() engine.Config {
	config := engine.Config{
		Management: c.Management, Workload: c.Workload, API: c.API, Caller: c.Caller, Log: c.Log,
		HoldFailures: c.HoldFailures, Recovery: c.Recovery, OnDemand: c.OnDemand, Reported: c.Reported,
	}
	for _, s := range c.Selectors {
		config.Selectors = append(config.Selectors, engine.Selector(s))
	}
	return config
}
