package platform

import "github.com/scaletx/scaletx/clusterapi/internal/wellknown"

const (
	scaleDownAnnotation       = wellknown.Prefix + "scale-down"
	ignoreOwnerAnnotation     = wellknown.Prefix + "ignore-replica-owner"
	managedByAnnotation       = clusterAPIGroup + "/replicas-managed-by"
	skipRemediationAnnotation = clusterAPIGroup + "/skip-remediation"
	pausedAnnotation          = clusterAPIGroup + "/paused"

	minSizeKey  = "/cluster-api-autoscaler-node-group-min-size"
	maxSizeKey  = "/cluster-api-autoscaler-node-group-max-size"
	optionsKey  = "/autoscaling-options-"
	capacityKey = "capacity.cluster-autoscaler.kubernetes.io/"
)
