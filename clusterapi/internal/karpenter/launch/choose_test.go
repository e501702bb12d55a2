package launch

import (
	"testing"

	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/catalog"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/fixture"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

func TestBurstIsSharedOutBySpareReplicasPriceAndSize(t *testing.T) {
	candidate := func(name string, price float64, size, spare int32) catalog.Group {
		g := fixture.Group(name, "4", price)
		g.Size, g.Spare = size, spare
		return catalog.Group{Group: &g}
	}
	for name, tc := range map[string]struct {
		candidates []catalog.Group
		// named is the group that each claim names, and certain the one that it could be made with.
		named, certain string
		want           string
	}{
		"the cheapest":       {candidates: []catalog.Group{candidate("a", 2, 0, 0), candidate("b", 1, 9, 1)}, certain: "b", want: "bbbb"},
		"two spare replicas": {candidates: []catalog.Group{candidate("a", 2, 2, 2), candidate("b", 1, 0, 0)}, want: "aabb"},
		"one price":          {candidates: []catalog.Group{candidate("a", 1, 1, 0), candidate("b", 1, 0, 0)}, want: "baba"},
		"a named group":      {candidates: []catalog.Group{candidate("a", 2, 0, 0), candidate("b", 1, 1, 1)}, named: "MachineDeployment/ns/a", certain: "b", want: "aaaa"},
	} {
		chooser := NewChooser(nil, nil)
		var got string
		var releases []func()
		for range tc.want {
			chosen, release := chooser.choose(tc.candidates, tc.named)
			got, releases = got+chosen.ID.Name, append(releases, release)
		}
		fixture.Equal(t, name+": the choices", got, tc.want)

		releases[0]()
		for _, release := range releases {
			release()
		}
		fixture.Equal(t, name+": the claims still counted", chooser.waiting, map[machineapi.ID]int32{})

		got = ""
		if chosen, ok := certainChoice(tc.candidates); ok {
			got = chosen.ID.Name
		}
		fixture.Equal(t, name+": the certain choice", got, tc.certain)
	}
}
