package platform

import (
	"maps"
	"slices"
	"strings"

	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
)

// written lists the annotations under our prefix that scaletx itself writes.
var written = []string{wellknown.LedgerAnnotation, wellknown.LearnedAnnotation, wellknown.EnrolledAnnotation}

// complainOfUnread names each annotation that looks meant for us and that nothing has read.
func (r *annotationReader) complainOfUnread() {
	for _, key := range slices.Sorted(maps.Keys(r.values)) {
		if slices.Contains(r.known, key) || slices.Contains(written, key) {
			continue
		}
		lower := strings.ToLower(key)
		if i := slices.IndexFunc(r.known, func(known string) bool { return resembles(key, known) }); i >= 0 {
			r.complain(key, "that key is not read; did you mean "+r.known[i]+"?")
		} else if strings.HasPrefix(lower, capacityKey) || strings.HasPrefix(lower, wellknown.Prefix) || strings.Contains(lower, optionsKey) || strings.Contains(lower, "autoscaler-node-group") {
			r.complain(key, "that key is not read; correct its spelling, or take it off")
		}
	}
}

// resembles reports whether two keys differ only in case and punctuation.
func resembles(a, b string) bool {
	letters := strings.NewReplacer("-", "", "_", "", ".", "")
	return strings.EqualFold(letters.Replace(a), letters.Replace(b))
}

// complainOfCSILimits names the one annotation of the in-tree provider that neither autoscaler's interface can carry.
func (r *annotationReader) complainOfCSILimits() {
	const key = capacityKey + "csi-driver"
	if _, set := r.get(key); set {
		r.complain(key, "the limits of a CSI driver count only once the group has a Node, so pods with many volumes may need a second scale-up; "+
			`take the annotation off, or stop scaletx, run "scaletx clean", and set SCALETX_PROVIDER to "in-tree"`)
	}
}
