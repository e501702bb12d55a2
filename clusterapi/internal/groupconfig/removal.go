package groupconfig

import (
	"strings"

	"github.com/scaletx/scaletx/clusterapi/internal/util/annotation"
)

// Removal is how a MachinePool may lose a replica. It means nothing for other kinds of group.
type Removal int

const (
	// RemoveMarked means that the pool's provider removes the Machine that has the delete mark.
	RemoveMarked Removal = iota
	// RemoveNone means that the provider might remove any instance, so the pool may not lose a working one.
	RemoveNone
	// RemoveAny means that the user accepts the loss of any instance.
	RemoveAny
	// RemoveOff is RemoveNone, by the user's choice.
	RemoveOff
)

// Removal returns what [ScaleDownAnnotation] says, or else what is known of the pool's provider.
func (s Settings) Removal() Removal { return s.removal }

// ScaleDownOff reports whether the user has chosen that a MachinePool is never scaled down.
func (s Settings) ScaleDownOff() bool { return s.removal == RemoveOff }

func readRemoval(r *annotation.Reader, in Input) Removal {
	choice := annotation.Read(r, ScaleDownAnnotation, `write "marked", "any" or "off"`, func(text string) (Removal, bool) {
		choice, ok := map[string]Removal{"marked": RemoveMarked, "any": RemoveAny, "off": RemoveOff}[strings.ToLower(text)]
		return choice, ok
	})
	switch {
	case choice != nil:
		return *choice
	case in.HonoursMarks:
		return RemoveMarked
	}
	return RemoveNone
}
