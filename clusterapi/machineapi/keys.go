package machineapi

// The labels and annotations of scaletx.
const (
	// LedgerAnnotation holds a group's open transactions.
	LedgerAnnotation = "scaletx.dev/ledger"
	// RecoveryAnnotation, which users set, holds back recovery for a group or a Machine.
	RecoveryAnnotation = "scaletx.dev/recovery"
	// LearnedAnnotation holds what a group's Nodes have shown, for when it has none.
	LearnedAnnotation = "scaletx.dev/learned"
	// EnrolledAnnotation holds the line between the Machines that a group had before Karpenter came and the rest.
	EnrolledAnnotation = "scaletx.dev/enrolled"
	// ClaimLabel holds the UID of the claim that a Machine serves.
	ClaimLabel = "scaletx.dev/claim"
	// ClaimantAnnotation names the caller that made the claim. Several workload
	// clusters can share one management cluster, each with claims of its own.
	ClaimantAnnotation = "scaletx.dev/claimant"
	// MemberLabel offers a group to Karpenter, and shows that a Machine is claimed.
	MemberLabel = "node.cluster.x-k8s.io/karpenter-member"
	// MarkAnnotation holds the ID of the transaction that marked a Machine.
	// Cluster API copies annotations of this domain to the Node, which proves
	// that its cache has the mark.
	MarkAnnotation = "scaletx.node.cluster.x-k8s.io/mark"

	// LeavingLabel is on a Machine for as long as our delete mark is. The chart's admission policy finds the marked Machines by it.
	LeavingLabel = "scaletx.dev/leaving"

	// FieldManager is our name in managedFields.
	FieldManager = "scaletx"
)

const (
	scaleDownAnnotation       = ourKey + "scale-down"
	ignoreOwnerAnnotation     = ourKey + "ignore-replica-owner"
	managedByAnnotation       = clusterAPIGroup + "/replicas-managed-by"
	skipRemediationAnnotation = clusterAPIGroup + "/skip-remediation"
	pausedAnnotation          = clusterAPIGroup + "/paused"

	ourKey      = "scaletx.dev/"
	minSizeKey  = "/cluster-api-autoscaler-node-group-min-size"
	maxSizeKey  = "/cluster-api-autoscaler-node-group-max-size"
	optionsKey  = "/autoscaling-options-"
	capacityKey = "capacity.cluster-autoscaler.kubernetes.io/"
)
