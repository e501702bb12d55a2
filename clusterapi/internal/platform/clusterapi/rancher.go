package clusterapi

import (
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/wire"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
)

// Rancher makes a MachineDeployment for each machine pool of its own kind Cluster, and gives its Machines these labels.
const (
	rancherPoolLabel = "rke.cattle.io/rke-machine-pool-name"
	rancherEtcdLabel = "rke.cattle.io/etcd-role"
)

// rancherManager is Rancher's name in managedFields.
const rancherManager = "rancher"

var (
	rancherEtcdPool = cause.New("it is an etcd pool of Rancher, which scaletx never scales, since that could cost the cluster its quorum; " +
		"take autoscalingMinSize and autoscalingMaxSize off the pool")
	// A Machine that has only this role lacks Cluster API's label for the control plane.
	rancherEtcdMember = cause.New("it is a member of etcd")
)

// readRancherPool adds to a group's report what holds if Rancher has made it.
func readRancherPool(g *wire.Group, report *platform.GroupReport) {
	if g.TemplateLabels.Text(rancherPoolLabel) != "" {
		report.RelayedBy = rancherManager
	}
	if g.TemplateLabels.Text(rancherEtcdLabel) == "true" {
		report.OtherScaler = rancherEtcdPool
	}
}
