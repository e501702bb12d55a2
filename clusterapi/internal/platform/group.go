package platform

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/util/safetext"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// Scalable is a MachineDeployment, a MachineSet or a MachinePool.
type Scalable struct {
	Meta
	Kind machineapi.Kind
	// Deployment owns a MachineSet that is not a group in its own right.
	Deployment Owner
	Cluster    string
	Labels     map[string]string
	Replicas   int32
	Generation int64
	description

	// name is the text of its ID.
	name           string
	statusReplicas int32
	providerIDs    []string
	owned          string
	ledgerText     string
	ledger         planner.Ledger
	observed       int64
	revision       int64
	otherWriter    string
	paused         string
	resumed        time.Time
	unusable       string
	createBlocked  string
	created        time.Time
	// restoredBy is set if someone else has written the ledger, which is then left out.
	restoredBy string
	// erroring is set if the controller has seen the latest spec, and each reconcile since has ended in an error.
	erroring bool
	// hidesPause is set if the status would not show that the Cluster is paused.
	hidesPause bool
	// provisioned is set while a MachinePool's provider reports it as ready.
	provisioned bool
	// hasClusters, countsDeleting and ranking are the platform's.
	hasClusters, countsDeleting bool
	ranking                     ranking
	onDelete                    bool
	createsNothing              bool
	// keptLedger and longHistory are what [Live.Tidy] cleans up.
	keptLedger, longHistory bool
}

// ID returns the name that s has as a group.
func (s *Scalable) ID() machineapi.ID {
	return machineapi.ID{Kind: s.Kind, Namespace: s.Namespace, Name: s.Name}
}

// Ledger returns the group's own ledger. One that was copied from another object counts as none.
func (s *Scalable) Ledger() planner.Ledger { return s.ledger }

func (s *Scalable) owner() Owner { return Owner{Name: s.Name, UID: s.UID} }

// standsAs reports whether two versions of a group differ only in a status that decides nothing.
func (s *Scalable) standsAs(b *Scalable) bool {
	return s.UID == b.UID && s.Generation == b.Generation && s.ledgerText == b.ledgerText && s.source == b.source && s.Deployment == b.Deployment &&
		s.paused == b.paused && s.resumed.Equal(b.resumed) && s.unusable == b.unusable && s.otherWriter == b.otherWriter && s.restoredBy == b.restoredBy &&
		maps.Equal(s.Labels, b.Labels)
}

// Rolls reports whether the platform replaces the group's Machines when its template changes.
func (s *Scalable) Rolls() bool { return s.Kind == machineapi.MachineDeployment && !s.onDelete }

// InCluster reports whether s belongs to a Cluster API Cluster, whose Nodes need not be in the cluster that has s.
func (s *Scalable) InCluster() bool { return s.hasClusters && s.Cluster != "" }

// IsGroup reports whether s may be scaled directly.
func (s *Scalable) IsGroup() bool { return s.Deployment == Owner{} }

func (c *Client) parseScalable(kind machineapi.Kind, u *unstructured.Unstructured) *Scalable {
	return c.reparse(kind, u, nil)
}

// reparse takes what has not changed from an earlier view of the object, which may be nil.
func (c *Client) reparse(kind machineapi.Kind, u *unstructured.Unstructured, earlier *Scalable) *Scalable {
	s := &Scalable{Meta: MetaOf(u), Kind: kind, Labels: u.GetLabels(), Generation: u.GetGeneration(), created: u.GetCreationTimestamp().Time}
	if s.name = s.ID().String(); kind == machineapi.MachineSet {
		s.Deployment = ownerOf(u, machineapi.MachineDeployment)
	}
	wire, err := readGroup(u)
	if err != nil {
		s.unusable = fmt.Sprintf("its spec or status is malformed: %v", err)
		return s
	}
	annotations := u.GetAnnotations()
	s.Cluster, s.Replicas = cmp.Or(wire.ClusterName, s.Labels[c.clusterLabel]), wire.Replicas
	s.observed, s.statusReplicas = max(wire.Status.ObservedGeneration, wire.Status.observed("ScalingUp", "ScalingDown")), wire.Status.Replicas
	s.erroring, s.provisioned = s.observed > wire.Status.ObservedGeneration, wire.Status.Provisioned
	s.hasClusters = c.has(clusterKind)
	s.hidesPause = s.hasClusters && c.version == "v1beta1" &&
		len(wire.Status.conditions("Paused", metav1.ConditionFalse))+len(wire.Status.conditions("Paused", metav1.ConditionTrue)) == 0
	if text := annotations[c.revisionKey]; text != "" {
		s.revision, _ = strconv.ParseInt(text, 10, 64)
	}
	s.paused, s.resumed = pauseOf(kind, annotations, wire)
	s.createBlocked, s.countsDeleting, s.ranking = createBlocked(wire.Status.wireStatus), c.countsDeleting, c.ranking(wire.DeletePolicy)
	s.onDelete = wire.Strategy == "OnDelete"
	s.createsNothing = annotations[clusterAPIGroup+"/disable-machine-create"] == "true" || u.GetDeletionTimestamp() != nil
	if !s.IsGroup() {
		history := annotations[c.historyKey]
		s.keptLedger = c.keepsCopies && annotations[wellknown.LedgerAnnotation] != ""
		s.longHistory = len(history) > maxHistoryBytes && compactHistory(history) != history
		return s
	}

	if source := sourceOfDescription(u); earlier != nil && earlier.source == source {
		s.description = earlier.description
	} else {
		s.description = c.describe(kind, u)
		s.source = source
	}
	s.Cluster = cmp.Or(s.Cluster, s.templateCluster)
	_, s.Settings.Karpenter = s.Labels[wellknown.MemberLabel]
	s.providerIDs, s.otherWriter, s.ledgerText = wire.ProviderIDs, otherWriter(u), annotations[wellknown.LedgerAnnotation]
	if earlier != nil && earlier.ledgerText == s.ledgerText && earlier.unusable == "" && earlier.restoredBy == "" {
		s.ledger = earlier.ledger
	} else if ledger, err := planner.ParseLedger(s.ledgerText); err != nil {
		s.unusable = fmt.Sprintf("annotation %s is %q: %v; run the release that wrote it, or wait until the group has no more Machines than replicas, and then remove the annotation",
			wellknown.LedgerAnnotation, safetext.Abridge(s.ledgerText), err)
	} else if ledger.Owner == s.name {
		s.ledger = ledger
	}
	if s.ledger.UID == string(s.UID) {
		if s.restoredBy = ledgerRestoredBy(u); s.restoredBy != "" {
			s.ledger = planner.Ledger{}
		}
	}
	s.owned, s.unusable = c.ownedBy(s, annotations), cmp.Or(s.badSpec, s.unusable)
	if u.GetDeletionTimestamp() != nil {
		s.paused = "it is being deleted"
	}
	return s
}

func pauseOf(kind machineapi.Kind, annotations map[string]string, wire wireGroup) (why string, resumed time.Time) {
	if _, ok := annotations[pausedAnnotation]; ok {
		return fmt.Sprintf("the %s has the annotation %s", kind, pausedAnnotation), resumed
	}
	if wire.Paused {
		return fmt.Sprintf("the %s has spec.paused", kind), resumed
	}
	if wire.Status.handedOver() {
		return "its authoritative API is " + wire.Status.AuthoritativeAPI, resumed
	}
	// The condition shows a paused Cluster to those who may not read Clusters.
	for _, c := range wire.Status.conditions("Paused", metav1.ConditionTrue) {
		return cmp.Or(safetext.Clean(c.Message), "its Paused condition is true"), resumed
	}
	for _, c := range wire.Status.conditions("Paused", metav1.ConditionFalse) {
		resumed, _ = time.Parse(time.RFC3339, c.LastTransitionTime)
	}
	return "", resumed
}

func createBlocked(status wireStatus) string {
	for _, c := range status.conditions("MachinesCreated", metav1.ConditionFalse) {
		return safetext.Clean(cmp.Or(c.Message, c.Reason))
	}
	for _, c := range status.conditions("ScalingUp", metav1.ConditionTrue) {
		return safetext.Clean(c.Message)
	}
	return ""
}

// Cluster is a Cluster API Cluster.
type Cluster struct {
	Meta

	paused, connected, disconnected bool
}

// Connected reports whether Cluster API says that it can reach the workload cluster. c may be nil.
func (c *Cluster) Connected() bool { return c != nil && c.connected }

// Same reports whether two versions of a Cluster bear on its groups alike.
func (c *Cluster) Same(other *Cluster) bool {
	a, b := *c, *other
	a.ResourceVersion = b.ResourceVersion
	return a == b
}

func parseCluster(u *unstructured.Unstructured) *Cluster {
	wire, err := readGroup(u)
	return &Cluster{
		Meta: MetaOf(u), paused: wire.Paused || err != nil,
		connected:    len(wire.Status.conditions("RemoteConnectionProbe", metav1.ConditionTrue)) > 0,
		disconnected: len(wire.Status.conditions("RemoteConnectionProbe", metav1.ConditionFalse)) > 0,
	}
}
