package supported_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/scaletx/scaletx/clusterapi/internal/platform/errorrules"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/supported"
	"github.com/scaletx/scaletx/clusterapi/internal/util/manual"
)

func TestManualHasEveryProvider(t *testing.T) {
	var table strings.Builder
	table.WriteString("| Platform | Provider | Its code was | Source | Also read | Limits |\n|---|---|---|---|---|---|\n")
	for _, platform := range supported.Platforms() {
		facts := platform.Facts()
		catalog, err := facts.ErrorRules()
		if err != nil {
			t.Fatal(err)
		}
		for _, p := range catalog.Known() {
			how := "only read"
			if p.Run {
				how = "**run**"
			}
			fmt.Fprintf(&table, "| %s | %s | %s | %s | %s | %s |\n", facts.Name, p.Name, how, p.Source, alsoRead(p), strings.TrimSpace(p.Limits))
		}
	}
	manual.Check(t, "../../../../docs/reference/providers.md", "providers", table.String())
}

func alsoRead(p *errorrules.Provider) string {
	var places []string
	if p.AlsoRead != "" {
		places = append(places, p.AlsoRead)
	}
	if len(p.Events.Errors) > 0 {
		places = append(places, "Events")
	}
	return strings.Join(places, ", ")
}
