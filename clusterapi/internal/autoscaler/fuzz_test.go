package autoscaler

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"

	pb "github.com/scaletx/scaletx/clusterapi/internal/autoscaler/externalgrpc"
	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

func FuzzInstanceIDs(f *testing.F) {
	f.Add("workers", "f2xcbhxuuz3z", uint8(2), uint8(1))
	f.Add("a.b", "#/-1-of-2", uint8(11), uint8(0))
	f.Add("MachineSet/ns/a#tx-1-of-1", "", uint8(0), uint8(3))
	f.Fuzz(func(t *testing.T, name, transaction string, inScaleUp, outside uint8) {
		// A vacancy's ID is resolved without the engine.
		resolve := func(id string) (replicaRef, error) {
			return new(provider).resolve(&pb.ExternalGrpcNode{ProviderID: id})
		}
		if got, err := resolve(vacancyPrefix + name); got.victim.Name != "" || err == nil && !strings.HasPrefix(name+"#", got.group.String()+"#") {
			t.Fatalf("a made-up vacancy is %+v", got)
		}
		if len(validation.IsDNS1123Subdomain(name)) > 0 {
			return
		}
		g := &engine.Group{
			ID:       machineapi.ID{Kind: machineapi.MachineSet, Namespace: "ns", Name: name},
			Machines: []engine.Machine{{Name: name, ProviderID: "cloud:///0"}},
			Vacancies: append(slices.Repeat([]engine.Vacancy{{Pending: engine.Pending{Transaction: "tx-" + transaction}}}, int(inScaleUp)),
				make([]engine.Vacancy, outside)...),
		}
		list, seen := instances(&group{Group: g}), map[string]bool{}
		if len(list) != 1+len(g.Vacancies) || list[0].GetId() != "scaletx-machine:ns/"+name {
			t.Fatalf("got %v", list)
		}
		for _, instance := range list[1:] {
			id := instance.GetId()
			if got, err := resolve(id); err != nil || got != (replicaRef{group: g.ID}) || seen[id] {
				t.Fatalf("%q is repeated, or resolves to %+v, %v", id, got, err)
			}
			seen[id] = true
		}
		if inScaleUp > 0 {
			g.Vacancies = g.Vacancies[1:inScaleUp]
			if left := vacancyIDs(g); slices.ContainsFunc(left, func(id string) bool { return seen[id] }) {
				t.Fatalf("a repeated call would withdraw one of %q too", left)
			}
		}
	})
}
