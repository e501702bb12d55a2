package nodetemplate

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Groups and claims store the results of the functions in this file, so those must be the same in every release.

// revisionFields are the fields of a Machine template's spec that make a Machine what it is.
var revisionFields = [][]string{
	{"infrastructureRef", "kind"}, {"infrastructureRef", "name"}, {"bootstrap", "configRef", "kind"}, {"bootstrap", "configRef", "name"},
	{"bootstrap", "dataSecretName"}, {"version"}, {"failureDomain"}, {"providerSpec"}, {"versions"},
}

// revisionOf hashes the revisionFields of a group. The result is the same through every API version.
func revisionOf(u *unstructured.Unstructured) string {
	var values []any
	for _, path := range revisionFields {
		value, _, _ := unstructured.NestedFieldNoCopy(u.Object, append([]string{"spec", "template", "spec"}, path...)...)
		if value == "" {
			value = nil
		}
		values = append(values, value)
	}
	encoded, _ := json.Marshal(values) // It came from JSON.
	return digest(string(encoded))
}

// fingerprint changes only with what can change the next Node, and is the same through every API version.
func fingerprint(revision string, failureDomains []string) string {
	return digest(strings.Join(append([]string{revision}, slices.Sorted(slices.Values(failureDomains))...), "\n"))
}

// strictFingerprint changes with any field of the Machine template, and with the capacity annotations.
// It is what release v0.1.0 goes by.
func strictFingerprint(u *unstructured.Unstructured) string {
	template, _, _ := unstructured.NestedFieldNoCopy(u.Object, "spec", "template", "spec")
	annotations := u.GetAnnotations()
	maps.DeleteFunc(annotations, func(key, _ string) bool { return !strings.HasPrefix(key, CapacityPrefix) || key == priceKey })
	if len(annotations) == 0 {
		annotations = nil
	}
	zones, _, _ := unstructured.NestedFieldNoCopy(u.Object, "spec", "failureDomains")
	encoded, _ := json.Marshal([]any{template, zones, annotations}) // It came from JSON.
	return digest(string(encoded))
}

func digest(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }
