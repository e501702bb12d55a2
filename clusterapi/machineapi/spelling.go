package machineapi

import (
	"maps"
	"slices"
	"strings"
)

// written lists the annotations under our prefix that scaletx itself writes.
var written = []string{LedgerAnnotation, LearnedAnnotation, EnrolledAnnotation}

// complainOfUnread names each annotation that looks meant for us and that nothing has read.
func (r *annotationReader) complainOfUnread() {
	for _, key := range slices.Sorted(maps.Keys(r.values)) {
		if slices.Contains(r.known, key) || slices.Contains(written, key) {
			continue
		}
		lower := strings.ToLower(key)
		if i := slices.IndexFunc(r.known, func(known string) bool { return resembles(key, known) }); i >= 0 {
			r.complain(key, "that key is not read; did you mean "+r.known[i]+"?")
		} else if strings.HasPrefix(lower, capacityKey) || strings.HasPrefix(lower, ourKey) || strings.Contains(lower, optionsKey) || strings.Contains(lower, "autoscaler-node-group") {
			r.complain(key, "that key is not read; correct its spelling, or take it off")
		}
	}
}

// resembles reports whether two keys differ only in case and punctuation.
func resembles(a, b string) bool {
	letters := strings.NewReplacer("-", "", "_", "", ".", "")
	return strings.EqualFold(letters.Replace(a), letters.Replace(b))
}

// complainOfLosses names the in-tree provider's annotations that externalgrpc cannot carry.
func (r *annotationReader) complainOfLosses(apiGroup string) {
	const inTree = `; keep a node in the group, or stop scaletx, run "scaletx clean", and set SCALETX_PROVIDER to "in-tree"`
	for _, loss := range [][2]string{
		{capacityKey + "dra-driver", "a group at zero cannot advertise DRA devices" + inTree},
		{capacityKey + "csi-driver", "a group at zero cannot advertise CSI limits" + inTree},
		{apiGroup + optionsKey + "maxnodestartuptime", "this option cannot be set for one group; use --max-node-startup-time"},
	} {
		if _, set := r.get(loss[0]); set {
			r.complain(loss[0], loss[1])
		}
	}
}
