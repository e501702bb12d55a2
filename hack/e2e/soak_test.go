package e2e

import (
	"os"
	"testing"
)

// soakVariable, set to 1, adds the cases that cost too much for every run.
const soakVariable = "SCALETX_SOAK"

func soaking() bool { return os.Getenv(soakVariable) == "1" }

func soakOnly(t *testing.T) {
	t.Helper()
	if !soaking() {
		t.Skip("set " + soakVariable + "=1 to run this")
	}
}

// sampleOf returns all of a test's cases in the soak, and otherwise only the named ones.
func sampleOf[Case any](t *testing.T, cases map[string]Case, names ...string) map[string]Case {
	t.Helper()
	chosen := map[string]Case{}
	for _, name := range names {
		c, found := cases[name]
		if !found {
			t.Fatalf("the sample names %q, which is not a case", name)
		}
		chosen[name] = c
	}
	if soaking() {
		return cases
	}
	return chosen
}
