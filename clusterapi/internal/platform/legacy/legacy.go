// Package legacy has what is common to the machine APIs that were forked from the first version of Cluster API.
package legacy

import (
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/errorrules"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/wire"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/internal/util/safetext"
)

// ReadErrorFields starts a report from a Machine's status.errorReason and status.errorMessage.
// The MachineSet controllers rank a Machine that has either of them level with a marked one.
func ReadErrorFields(status *wire.MachineStatus) platform.MachineReport {
	if status.ErrorReason == "" && status.ErrorMessage == "" {
		return platform.MachineReport{}
	}
	return platform.MachineReport{
		Errors:        []errorrules.Report{{Field: "errorReason", Reason: status.ErrorReason, Message: status.ErrorMessage, Terminal: true}},
		RanksAsMarked: true,
	}
}

// The values of a MachineSet's spec.deletePolicy. It may also be empty.
const (
	DeleteRandom = "Random"
	DeleteNewest = "Newest"
	DeleteOldest = "Oldest"
)

var badDeletePolicy = cause.Define(`spec.deletePolicy is %q, so its controller removes no Machine; write "Random", "Newest" or "Oldest"`)

// CheckDeletePolicy returns the value for [platform.Ranking.Invalid].
func CheckDeletePolicy(deletePolicy string) cause.Cause {
	switch deletePolicy {
	case "", DeleteRandom, DeleteNewest, DeleteOldest:
		return cause.Cause{}
	}
	return badDeletePolicy.With(safetext.Abridge(deletePolicy))
}

// ParseMachineName reads the annotation of a Node that names its Machine, as namespace/name.
func ParseMachineName(value string) (types.NamespacedName, bool) {
	namespace, name, found := strings.Cut(value, "/")
	if !found {
		return types.NamespacedName{}, false
	}
	return types.NamespacedName{Namespace: namespace, Name: name}, true
}
