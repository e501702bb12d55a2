package karpenter

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/catalog"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/enrolment"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/inservice"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/launch"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/reconciler"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/schedulerview"
	"github.com/scaletx/scaletx/clusterapi/internal/karpenter/workload"
	"github.com/scaletx/scaletx/clusterapi/internal/util/host"
)

// settings are what the flags and the workload cluster have decided.
type settings struct {
	// caller is the engine's name in ledgers, and on the Machines that it claims.
	caller                     string
	launchTimeout, repairAfter time.Duration
	// batchTime is the core's --batch-max-duration.
	batchTime time.Duration
	// overlaysEnabled is set if the core has its NodeOverlay gate on, and draEnabled if it schedules pods with ResourceClaims.
	overlaysEnabled, draEnabled bool
}

// backend is what exists before the core does.
type backend struct {
	settings
	engine     *engine.Engine
	config     engine.Config
	scheduler  host.Scheduler
	autoscaler catalog.Autoscaler
}

// parts holds the parts of the provider that the core, the watches and leader election call.
type parts struct {
	provider *provider
	launcher *launch.Launcher
	loop     *reconciler.Loop
}

// newParts builds the provider, and starts nothing. markUnconsolidated has the core look again for nodes to consolidate.
func newParts(b backend, cluster *workload.Client, markUnconsolidated func()) *parts {
	groups := &catalog.Catalog{
		Engine: b.engine, Workload: cluster, Autoscaler: b.autoscaler, Scheduler: b.scheduler,
		OverlaysEnabled: b.overlaysEnabled, BatchTime: b.batchTime,
	}
	enroller := enrolment.New(b.engine, cluster)
	inService := inservice.Guard{Workload: cluster, Reporter: b.engine, Scheduler: b.scheduler}
	trigger := reconciler.Trigger(b.engine.Changes())
	inFlight := launch.NewInFlight(cluster.Cache, trigger.Fire)
	orphans := &launch.Orphans{Engine: b.engine, Workload: cluster, InFlight: inFlight, Caller: b.caller}

	launcher := &launch.Launcher{
		Engine:      b.engine,
		Catalog:     groups,
		Workload:    cluster,
		Scheduler:   b.scheduler,
		Timeout:     b.launchTimeout,
		InFlight:    inFlight,
		Chooser:     launch.NewChooser(groups, cluster),
		Provisioner: launch.Provisioner{Engine: b.engine, Enroller: enroller, Orphans: orphans, Scheduler: b.scheduler},
		Finisher:    launch.Finisher{Catalog: groups, Workload: cluster, InService: inService, Scheduler: b.scheduler},
	}

	migration := reconciler.Migration{Engine: b.engine, Workload: cluster, Catalog: groups}
	problems := &reconciler.Problems{Reporter: b.engine, DRAEnabled: b.draEnabled}
	adopter := &reconciler.Adopter{Workload: cluster, InService: inService, Reporter: b.engine, Scheduler: b.scheduler}
	periodic := &reconciler.Reconciler{
		Engine:       b.engine,
		Cache:        cluster.Cache,
		Catalog:      groups,
		NodeClasses:  &reconciler.NodeClasses{Catalog: groups, Workload: cluster, Enroller: enroller, Problems: problems},
		NodeClaims:   &reconciler.NodeClaims{Engine: b.engine, Workload: cluster, Migration: migration, Scheduler: b.scheduler, MarkUnconsolidated: markUnconsolidated},
		Machines:     &reconciler.Machines{Orphans: orphans, Enroller: enroller, Adopter: adopter, Migration: migration},
		Availability: &reconciler.Availability{Catalog: groups, MarkUnconsolidated: markUnconsolidated},
	}

	return &parts{
		provider: &provider{engine: b.engine, workload: cluster, catalog: groups, launcher: launcher, repairAfter: b.repairAfter},
		launcher: launcher,
		loop:     &reconciler.Loop{Reconciler: periodic, Trigger: trigger, Scheduler: b.scheduler, Log: b.engine.Log()},
	}
}

// schedulerView wraps the core's client in the one that its controllers are given.
func (p *parts) schedulerView(b backend, core client.Client) client.Client {
	return &schedulerview.Client{Client: core, Engine: b.engine, Catalog: p.provider.catalog, Preselector: p.launcher.Chooser, Scheduler: b.scheduler}
}

// lead does the leader's work until ctx ends. Call it once the engine leads.
func (p *parts) lead(ctx context.Context, resync time.Duration) {
	p.launcher.Elected()
	p.loop.Scheduler.Go(func() { p.provider.handleInterruptions(ctx) })
	p.loop.Run(ctx, resync)
}
