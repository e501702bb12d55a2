package kubermatic

import (
	"slices"
	"strings"

	"github.com/scaletx/scaletx/clusterapi/internal/platform"
)

// The MachineDeployment controller copies each annotation of a group to its MachineSet. Whenever one changes, as our
// ledger does with each transaction, it also adds the set's revision to a history. Left alone, that history gets
// longer until the MachineSet is too large to update, and so to scale.

var _ platform.Tidier = kubermatic{}

const historyAnnotation = revisionAnnotation + "-history"

// maxHistoryBytes is far below the size at which a MachineSet can no longer be updated.
const maxHistoryBytes = 1 << 10

func (kubermatic) NeedsTidying(annotations map[string]string) bool {
	history := annotations[historyAnnotation]
	return len(history) > maxHistoryBytes && compactHistory(history) != history
}

func (kubermatic) Tidy(annotations map[string]string) {
	if history := annotations[historyAnnotation]; history != "" {
		annotations[historyAnnotation] = compactHistory(history)
	}
}

// compactHistory drops repeats, which are all that our writes add.
func compactHistory(history string) string {
	return strings.Join(slices.Compact(strings.Split(history, ",")), ",")
}
