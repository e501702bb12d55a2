package wire

import (
	"cmp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// Ref refers to an object in the same namespace. It has either an APIGroup or an APIVersion.
type Ref struct {
	APIGroup   string `json:"apiGroup"`
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
}

func readRef(f Fields) Ref {
	return Ref{APIGroup: f.Text("apiGroup"), APIVersion: f.Text("apiVersion"), Kind: f.Text("kind"), Name: f.Text("name")}
}

// OwnerRefs returns all owners of an object.
func OwnerRefs(u *unstructured.Unstructured) []Ref {
	return Objects(FieldsOf(u).Object("metadata"), "ownerReferences", readRef)
}

// GroupKind returns the kind of the object.
func (r Ref) GroupKind() schema.GroupKind {
	return schema.GroupKind{Group: cmp.Or(r.APIGroup, schema.FromAPIVersionAndKind(r.APIVersion, r.Kind).Group), Kind: r.Kind}
}

// Owner is the object that controls another. It is zero if there is none.
type Owner struct {
	Name string
	UID  types.UID
}

// OwnerOf returns the first owner of an object that is of this kind.
func OwnerOf(u *unstructured.Unstructured, kind machineapi.Kind) Owner {
	references, _, _ := unstructured.NestedFieldNoCopy(u.Object, "metadata", "ownerReferences")
	list, _ := references.([]any)
	for _, item := range list {
		if ref, _ := item.(map[string]any); ref["kind"] == string(kind) {
			name, _ := ref["name"].(string)
			uid, _ := ref["uid"].(string)
			return Owner{Name: name, UID: types.UID(uid)}
		}
	}
	return Owner{}
}
