package provisioningrequest

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/util/crd"
)

const (
	// passInterval is the time between passes while a request is unfinished. A pass that finds nothing to do makes no request.
	passInterval = time.Second
	// missingRightRetry is how long a missing right is taken to last, and failureRetry any other error.
	missingRightRetry = 10 * time.Minute
	failureRetry      = 5 * time.Second
)

// Run serves requests until ctx ends, whenever the cluster has their CRD. Call it once the engine leads.
func (c *Controller) Run(ctx context.Context) {
	c.events.Start(ctx)
	for toldOfRights := false; ctx.Err() == nil; {
		_, err := c.cluster.requests().List(ctx, metav1.ListOptions{Limit: 1})
		switch {
		case err == nil:
			c.serve(ctx)
		case apierrors.IsNotFound(err):
			// If the CRD was deleted during an attempt, no pass may have seen the request go.
			c.known = nil
			c.rollBackAbandoned(ctx)
			err = crd.AwaitChange(ctx, c.cluster.dynamic, c.cluster.discovery, Resource)
		case apierrors.IsForbidden(err) && !toldOfRights && crd.IsServed(c.cluster.discovery, Resource):
			toldOfRights = true
			c.engine.Log().Info(`ProvisioningRequests of the class `+Class+` are not served; "scaletx check" lists the rights for that`, "cause", err.Error())
		}
		wait := failureRetry
		if err == nil {
			wait = passInterval // A new CRD is served a moment after it exists.
		} else if apierrors.IsForbidden(err) {
			wait = missingRightRetry
		}
		select {
		case <-ctx.Done():
		case <-c.clock.After(wait):
		}
	}
}

// serve runs passes until ctx ends, or the CRD is deleted.
func (c *Controller) serve(ctx context.Context) {
	watching, stop := context.WithCancel(ctx)
	defer stop()
	informer := dynamicinformer.NewFilteredDynamicInformer(c.cluster.dynamic, Resource, metav1.NamespaceAll, 0, nil, nil).Informer()
	changed := make(chan struct{}, 1)
	notify := func(any) {
		select {
		case changed <- struct{}{}:
		default: // A pass is already due.
		}
	}
	// Neither call can fail before the informer runs.
	_, _ = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: notify, UpdateFunc: func(_, o any) { notify(o) }, DeleteFunc: notify})
	_ = informer.SetWatchErrorHandlerWithContext(func(ctx context.Context, r *cache.Reflector, err error) {
		if apierrors.IsNotFound(err) {
			stop()
		} else {
			cache.DefaultWatchErrorHandler(ctx, r, err)
		}
	})
	go informer.RunWithContext(watching)
	if !cache.WaitForCacheSync(watching.Done(), informer.HasSynced) {
		return
	}

	// The write that opens a scale-up can land long after its request has gone, or its sender has died.
	lastActive := c.clock.Now()
	for {
		var listed []*unstructured.Unstructured
		for _, item := range informer.GetStore().List() {
			if u, ok := item.(*unstructured.Unstructured); ok {
				listed = append(listed, u)
			}
		}
		unfinished := c.pass(ctx, listed)
		if abandoned := c.rollBackAbandoned(ctx); unfinished || abandoned {
			lastActive = c.clock.Now()
		}
		var again <-chan time.Time
		if c.clock.Since(lastActive) < 2*planner.LateWrite {
			again = c.clock.After(passInterval)
		}
		select {
		case <-watching.Done():
			return
		case <-changed:
		case <-again:
		}
	}
}
