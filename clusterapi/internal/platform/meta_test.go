package platform

import (
	"slices"
	"strings"
	"testing"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

func TestProviderKey(t *testing.T) {
	if a, b := ProviderKey("aws:///us-east-1a/i-0AB"), ProviderKey("AWS:////us-east-1a/i-0ab"); a != b {
		t.Errorf("%q and %q differ", a, b)
	}
	if a, b := ProviderKey("azure:///scaleSets/a/virtualMachines/0"), ProviderKey("azure:///scaleSets/b/virtualMachines/0"); a == b {
		t.Errorf("both are %q", a)
	}
}

func FuzzProviderKey(f *testing.F) {
	for _, seed := range []string{"", "aws:///us-east-1a/i-0ab", "azure:///subscriptions/S/virtualMachines/0", "openstack:///0b1c ", "metal3://ns/host/m", "\xff/İ"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, id string) {
		upper := strings.Map(func(r rune) rune {
			if r > unicode.MaxASCII {
				return r
			}
			return unicode.ToUpper(r)
		}, id)
		for _, same := range []string{upper, strings.ReplaceAll(id, "/", "//"), " " + id + "\n"} {
			if ProviderKey(same) != ProviderKey(id) {
				t.Errorf("%q has another key", same)
			}
		}
		for _, other := range [][2]string{{"a/" + id, "b/" + id}, {id + "/0", id + "/1"}, {id + "a/b", id + "ab"}} {
			if ProviderKey(other[0]) == ProviderKey(other[1]) {
				t.Errorf("%q share a key", other)
			}
		}
	})
}

func FuzzID(f *testing.F) {
	for _, seed := range []string{"", "MachineDeployment/ns/a", "MachinePool/ns/a.b", "MachineSet//a", "MachineSet/ns/a/b", "Machine/ns/a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		id, err := machineapi.ParseID(text)
		if err == nil && (id.String() != text || id.Namespace == "" || id.Name == "" || !slices.Contains([]machineapi.Kind{machineapi.MachineDeployment, machineapi.MachineSet, machineapi.MachinePool}, id.Kind)) {
			t.Fatalf("got %+v", id)
		}
		if err != nil && (id != machineapi.ID{} || len(err.Error()) > 1<<10) {
			t.Fatalf("the refusal %q comes with %+v", err, id)
		}
		if want := (machineapi.ID{Kind: machineapi.MachineSet, Namespace: "ns", Name: text}); len(validation.IsDNS1123Subdomain(text)) == 0 {
			if got, err := machineapi.ParseID(want.String()); got != want {
				t.Fatalf("%s is read as %+v, %v", want, got, err)
			}
		}
	})
}
