package groupconfig

import (
	"math"
	"strconv"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/util/annotation"
)

// Options are a group's overrides of cluster-autoscaler's flags. Nil means none.
type Options struct {
	ScaleDownUtilizationThreshold    *float64
	ScaleDownGPUUtilizationThreshold *float64
	ScaleDownUnneededTime            *time.Duration
	ScaleDownUnreadyTime             *time.Duration
	MaxNodeProvisionTime             *time.Duration
	MaxNodeStartupTime               *time.Duration
}

func readOptions(r *annotation.Reader, prefix string) Options {
	return Options{
		ScaleDownUtilizationThreshold:    readThreshold(r, prefix+"scaledownutilizationthreshold"),
		ScaleDownGPUUtilizationThreshold: readThreshold(r, prefix+"scaledowngpuutilizationthreshold"),
		ScaleDownUnneededTime:            r.Duration(prefix+"scaledownunneededtime", 0),
		ScaleDownUnreadyTime:             r.Duration(prefix+"scaledownunreadytime", 0),
		MaxNodeProvisionTime:             r.Duration(prefix+"maxnodeprovisiontime", time.Second),
		MaxNodeStartupTime:               r.Duration(prefix+"maxnodestartuptime", 0),
	}
}

// readThreshold also takes a number outside 0 to 1, as the in-tree provider does. Owners write -1 to keep every node.
func readThreshold(r *annotation.Reader, key string) *float64 {
	return annotation.Read(r, key, `write a number from 0 to 1, such as "0.5"`, func(text string) (float64, bool) {
		f, err := strconv.ParseFloat(text, 64)
		return f, err == nil && !math.IsNaN(f)
	})
}
