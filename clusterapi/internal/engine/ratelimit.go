package engine

import (
	"cmp"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"
)

// withRateLimit lifts client-go's default of 5 requests a second, which one transaction would
// use up, and leaves fairness to the API server. A limit that the caller set holds for all
// the clients that are made from the result, taken together.
func withRateLimit(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	switch {
	case config.RateLimiter != nil:
	case config.QPS > 0, config.QPS == 0 && config.Burst > 0:
		config.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(cmp.Or(config.QPS, float32(config.Burst)), cmp.Or(config.Burst, rest.DefaultBurst))
	default:
		config.QPS = -1
	}
	return config
}
