// Package version tells which build of scaletx is running.
package version

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
)

// release is set by the linker in "make dist".
var release string

// Describe returns the line that a program's version command prints.
func Describe(program string) string {
	built := ""
	if info, ok := debug.ReadBuildInfo(); ok {
		built = info.Main.Version
	}
	return fmt.Sprintf("%s %s (%s, %s/%s)", program, cmp.Or(release, built, "unknown"), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
