package platform

import (
	"fmt"
	"hash/maphash"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// description is the part of a group's view that is costly to parse and that seldom changes.
type description struct {
	Settings      Settings
	InfraTemplate InfraRef
	// Revision changes with the parts of the template that only a new Machine can take on.
	Revision string

	// source is a hash of all that the rest comes from.
	source                         uint64
	multiZone                      bool
	fingerprint, strictFingerprint string
	learnedText                    string
	enrolment                      enrolment
	selector, badSpec              string
	templateCluster                string
	templateLabels                 labelSet
	// next keeps the last result of Template.
	next *atomic.Pointer[knownTemplate]
	// taught is a hash of the last Nodes that had nothing to add to learnedText.
	taught *atomic.Uint64
}

func (c *Client) describe(kind machineapi.Kind, u *unstructured.Unstructured) description {
	spec, malformed := readSpec(u)
	if len(spec.FailureDomains) == 1 {
		spec.Template.Spec.FailureDomain = spec.FailureDomains[0]
	}
	annotations := u.GetAnnotations()
	d := description{
		Settings: parseSettings(c.group, annotations, spec.Template), InfraTemplate: spec.Template.Spec.InfrastructureRef.ref(), Revision: revisionOf(u),
		multiZone: len(spec.FailureDomains) > 1, strictFingerprint: strictFingerprint(u), learnedText: annotations[wellknown.LearnedAnnotation],
		taught: new(atomic.Uint64), enrolment: parseEnrolment(annotations[wellknown.EnrolledAnnotation]),
		templateCluster: spec.Template.Metadata.Labels[c.clusterLabel], templateLabels: newLabelSet(spec.Template.Metadata.Labels), next: new(atomic.Pointer[knownTemplate]),
	}
	d.fingerprint = fingerprint(d.Revision, spec.FailureDomains)
	if malformed != nil {
		d.badSpec = fmt.Sprintf("its spec or status is malformed: %v", malformed)
	} else if kind == machineapi.MachinePool {
		d.selector = clusterAPIGroup + "/pool-name"
	} else if selector, err := metav1.LabelSelectorAsSelector(spec.Selector); err != nil {
		d.badSpec = fmt.Sprintf("spec.selector is not valid: %v", err)
	} else {
		d.selector = selector.String()
	}
	return d
}

var hashSeed = maphash.MakeSeed()

// sourceOfDescription leaves out what a transaction changes.
func sourceOfDescription(u *unstructured.Unstructured) uint64 {
	annotations, _, _ := unstructured.NestedFieldNoCopy(u.Object, "metadata", "annotations")
	return maphash.Comparable(hashSeed, [2]uint64{hashJSON(annotations, wellknown.LedgerAnnotation), hashJSON(u.Object["spec"], "replicas")})
}

// hashJSON hashes a decoded value, less one key of it.
func hashJSON(value any, skip string) (sum uint64) {
	switch v := value.(type) {
	case map[string]any:
		for key, field := range v {
			if key != skip || skip == "" {
				sum += maphash.Comparable(hashSeed, [2]uint64{maphash.String(hashSeed, key), hashJSON(field, "")})
			}
		}
	case []any:
		for _, item := range v {
			sum = maphash.Comparable(hashSeed, [2]uint64{sum, hashJSON(item, "")})
		}
	case string:
		sum = maphash.String(hashSeed, v)
	default:
		sum = maphash.Comparable(hashSeed, value)
	}
	return sum
}
