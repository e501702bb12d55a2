// Package manual lets tests keep the generated parts of the manual in step with the code.
package manual

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var rewrite = flag.Bool("manual.rewrite", false, "write the generated parts of the manual afresh")

// Check fails unless the page has want between the markers of this name.
func Check(t *testing.T, page, name, want string) {
	t.Helper()
	text, err := os.ReadFile(page) //nolint:gosec // A test names the page.
	if err != nil {
		t.Fatal(err)
	}
	begin, end := fmt.Sprintf("<!-- generated: %s -->\n", name), "<!-- end -->\n"
	before, rest, _ := strings.Cut(string(text), begin)
	got, after, found := strings.Cut(rest, end)
	switch {
	case !found:
		t.Fatalf("%s lacks the markers %s%s", page, begin, end)
	case *rewrite:
		if err := os.WriteFile(page, []byte(before+begin+want+end+after), 0o600); err != nil { //nolint:gosec // A test names the page.
			t.Fatal(err)
		}
	case got != want:
		t.Errorf("%s is out of date; run make generate (-has +should have):\n%s", page, cmp.Diff(got, want))
	}
}

// FlagsHead starts a table of [Flag] rows.
const FlagsHead = "| Flag | Default | Meaning |\n|---|---|---|\n"

// Flag returns a row. It leaves out a default that is a zero value.
func Flag(name, value, usage string) string {
	switch value {
	case "", "0", "0s", "false", "[]":
		value = ""
	default:
		value = "`" + value + "`"
	}
	return fmt.Sprintf("| `%s` | %s | %s |\n", name, value, usage)
}
