package supported_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/scaletx/scaletx/clusterapi/internal/platform/clusterapi"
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

func TestChartMayReadEveryKnownInfraMachine(t *testing.T) {
	var values struct{ InfrastructureKinds []string }
	text, err := os.ReadFile("../../../deploy/chart/values.yaml")
	if err == nil {
		err = yaml.Unmarshal(text, &values)
	}
	catalog, catalogErr := clusterapi.New().Facts().ErrorRules()
	if err := errors.Join(err, catalogErr); err != nil {
		t.Fatal(err)
	}
	for _, p := range catalog.Known() {
		for _, id := range p.Match {
			if kind, found := strings.CutSuffix(id, ".infrastructure.cluster.x-k8s.io"); found && !slices.Contains(values.InfrastructureKinds, kind) {
				t.Errorf("add %s to the chart's infrastructureKinds", kind)
			}
		}
	}
}
