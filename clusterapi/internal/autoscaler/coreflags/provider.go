package coreflags

import (
	"os"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// provider is a value of --cloud-provider.
type provider string

// The providers whose place scaletx takes.
const (
	// providerClusterAPI is the in-tree provider. It scales any one machine API, and the discovery flags choose its groups.
	providerClusterAPI provider = "clusterapi"
	// providerOpenShift is in OpenShift's fork alone. OpenShift's operator asks for it from release 4.23 on.
	providerOpenShift provider = "openshift"
)

func (p provider) isOurs() bool { return p == providerClusterAPI || p == providerOpenShift }

// NamesOurProvider reports whether --cloud-provider names one of the providers whose place scaletx takes.
func (l *CommandLine) NamesOurProvider() bool {
	name, _ := l.Last(CloudProvider)
	return provider(name).isOurs()
}

// OpenShift's provider has no setting for the first two of these. Any value of the variable switches its Cluster API half off.
const (
	machineAPIGroup     = "machine.openshift.io"
	machineAPINamespace = "openshift-machine-api"
	noClusterAPIEnv     = "OPENSHIFT_CLUSTERAPI_DISABLE"
)

// chooseGroups sets the machine API and the groups that config is for.
//
// OpenShift's provider has two halves. One scales every MachineSet of the Machine API in one fixed namespace. The other
// is the in-tree provider, for the groups that Cluster API is in charge of, and only that half reads the discovery flags,
// CAPI_GROUP and CAPI_VERSION. The operator passes "clusterapi:namespace=openshift-cluster-api", for example, which
// matches none of the first half's MachineSets. An engine serves one machine API, so scaletx is the first half alone.
func (s Settings) chooseGroups(config *engine.Config) {
	if s.provider != providerOpenShift {
		config.Selectors = s.selectors
		return
	}
	config.API = machineapi.Choice{Group: machineAPIGroup}
	config.Selectors = []engine.Selector{{Namespace: machineAPINamespace}}
	switch {
	case os.Getenv(noClusterAPIEnv) == "":
		config.Log.Error(nil, "With --cloud-provider=openshift, scaletx does not scale Cluster API's groups, as OpenShift's own autoscaler would. "+
			"It scales every MachineSet in "+machineAPINamespace+" whose authoritativeAPI is MachineAPI, whatever --"+flagDiscovery+" says. "+
			"If no other group needs autoscaling, set "+noClusterAPIEnv+"=true. Otherwise keep OpenShift's autoscaler, and run scaletx recover beside it")
	case len(s.selectors) > 0:
		config.Log.Info("With --cloud-provider=openshift, --" + flagDiscovery + " is ignored. To choose among the MachineSets in " + machineAPINamespace +
			", pass --cloud-provider=clusterapi and set CAPI_GROUP=" + machineAPIGroup)
	}
}
