package karpenter

import (
	"testing"

	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

func TestBurstIsSharedOutBySpareReplicasPriceAndSize(t *testing.T) {
	candidate := func(name string, price float64, size, spare int32) offer {
		g := testGroup(name, "4", price)
		g.Size, g.Spare = size, spare
		return offer{Group: &g}
	}
	for name, tc := range map[string]struct {
		candidates []offer
		// named is the group that each claim names, and foregone the one that it could be made with.
		named, foregone string
		want            string
	}{
		"the cheapest":       {candidates: []offer{candidate("a", 2, 0, 0), candidate("b", 1, 9, 1)}, foregone: "b", want: "bbbb"},
		"two spare replicas": {candidates: []offer{candidate("a", 2, 2, 2), candidate("b", 1, 0, 0)}, want: "aabb"},
		"one price":          {candidates: []offer{candidate("a", 1, 1, 0), candidate("b", 1, 0, 0)}, want: "baba"},
		"a named group":      {candidates: []offer{candidate("a", 2, 0, 0), candidate("b", 1, 1, 1)}, named: "MachineDeployment/ns/a", foregone: "b", want: "aaaa"},
	} {
		p := newProvider("", nil, &flags{})
		var got string
		var arrivals []func()
		for range tc.want {
			o, arrived := p.choose(tc.candidates, tc.named)
			got, arrivals = got+o.ID.Name, append(arrivals, arrived)
		}
		same(t, name+": the choices", got, tc.want)

		arrivals[0]()
		for _, arrived := range arrivals {
			arrived()
		}
		same(t, name+": the claims still counted", p.headed, map[machineapi.ID]int32{})

		got = ""
		if o, ok := foregone(tc.candidates); ok {
			got = o.ID.Name
		}
		same(t, name+": the foregone choice", got, tc.foregone)
	}
}
