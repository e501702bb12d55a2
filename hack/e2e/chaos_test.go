package e2e

import (
	"context"
	"flag"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
)

var (
	chaosSeeds  = flag.String("chaos.seeds", "1,2,3,4,5", "the seeds of the chaos runs, which run side by side")
	chaosLength = flag.Duration("chaos.length", 5*time.Minute, "how long the faults of a chaos run last")
)

// The two tests do not call Parallel, as five control planes are what two cores can carry.

func TestStockInChaos(t *testing.T) {
	soakOnly(t)
	stock := stockBinary(t)
	forEachSeed(t, func(t *testing.T, seed uint64) {
		c := newChaos(t, newCluster(t, rig.Separate), seed, false)
		c.start = func(ctx context.Context) (*rig.Autoscaler, error) {
			a, err := c.cluster.Launch(stock, c.access(), hastyStock()...)
			if err != nil {
				return nil, err
			}
			return a, a.Await(ctx, a.Serving)
		}
		c.run(t)
	})
}

func TestKarpenterInChaos(t *testing.T) {
	soakOnly(t)
	forEachSeed(t, func(t *testing.T, seed uint64) {
		c := newChaos(t, karpenterCluster(t), seed, true)
		c.groups[0].pool(func(spec *karpv1.NodePoolSpec) {
			spec.Disruption.ConsolidationPolicy = karpv1.ConsolidationPolicyWhenEmptyOrUnderutilized
			spec.Disruption.ConsolidateAfter = karpv1.MustParseNillableDuration("0s")
		}, c.groups[1:]...)
		c.start = func(ctx context.Context) (*rig.Autoscaler, error) { return c.cluster.StartKarpenter(ctx, c.access()) }
		c.run(t)
		eventually(t, func(context.Context) error {
			if claims := nodeClaims(t, c.cluster); len(claims) > 0 {
				return fmt.Errorf("%d NodeClaims are left, such as %s", len(claims), claims[0].Name)
			}
			return nil
		})
	})
}

func forEachSeed(t *testing.T, test func(t *testing.T, seed uint64)) {
	for text := range strings.SplitSeq(*chaosSeeds, ",") {
		seed, err := strconv.ParseUint(text, 10, 64)
		check(t, err)
		t.Run("seed"+text, func(t *testing.T) {
			t.Parallel()
			test(t, seed)
		})
	}
}
