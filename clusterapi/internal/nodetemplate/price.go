package nodetemplate

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// EstimatePrice prices an hour of the resources. It only has to rank sizes: the
// rates are round numbers near those of public clouds.
func EstimatePrice(resources corev1.ResourceList) float64 {
	const perCPU, perGiB, perGPU = 0.03, 0.004, 0.7
	price := perCPU*resources.Cpu().AsApproximateFloat64() + perGiB*resources.Memory().AsApproximateFloat64()/(1<<30)
	for _, name := range slices.Sorted(maps.Keys(resources)) {
		if quantity := resources[name]; strings.HasSuffix(string(name), "/gpu") {
			price += perGPU * quantity.AsApproximateFloat64()
		}
	}
	return price
}
