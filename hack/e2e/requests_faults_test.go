package e2e

import (
	"bytes"
	"testing"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
)

// The cases take turns, since requests that overlap are served differently. Each has groups of its own.
func TestRequestsThatEndOtherwise(t *testing.T) {
	soakOnly(t)
	t.Parallel()
	c := requestCluster(t)
	ca, workload := launchBehindProxies(t, c)
	t.Run("deleted", func(t *testing.T) { deletedRequestIsRolledBack(t, core{ca.CloudProviderClient, t}, c) })
	t.Run("booking-ends", func(t *testing.T) { bookingExpires(t, core{ca.CloudProviderClient, t}, c) })
	t.Run("one-quota", func(t *testing.T) { oneOfTwoGetsTheQuota(t, core{ca.CloudProviderClient, t}, c) })
	t.Run("crd-removed", func(t *testing.T) { crdIsRemovedAndComesBack(t, core{ca.CloudProviderClient, t}, c, workload) })
}

func deletedRequestIsRolledBack(t *testing.T, ca core, c *rig.Cluster) {
	g := newGroup(t, c, rig.GroupSpec{Name: "deleted", Cloud: rig.Cloud{Quota: new(1)}, Annotations: failsOnCue()})
	ca.knows(g)
	request := ask(t, g.ownApp(), 2)
	request.tells("1 of 2 nodes of " + g.ID.String() + " have joined")
	check(t, request.Delete(t.Context()))
	g.gotNothing()
	g.roseAndFell(0, 2, 0)
}

// The CRD takes its requests with it. It has gone by the time that scaletx asks whether they are still there.
func crdIsRemovedAndComesBack(t *testing.T, ca core, c *rig.Cluster, workload *rig.Proxy) {
	g := newGroup(t, c, rig.GroupSpec{Name: "orphaned", Cloud: rig.Cloud{Quota: new(1)}, Annotations: failsOnCue()})
	ca.knows(g)
	ask(t, g.ownApp(), 2).tells("1 of 2 nodes")
	crdGone := make(chan struct{})
	workload.Inject(rig.Fault{Match: func(r rig.Request) bool { return r.Verb == "list" && r.Resource == "provisioningrequests" }, Hold: crdGone})
	err := c.RemoveProvisioningRequests(t.Context())
	close(crdGone)
	check(t, err)
	g.gotNothing()

	check(t, c.InstallProvisioningRequests(t.Context()))
	app := g.ownApp()
	app.Name = "next"
	ask(t, app, 1).isProvisioned(g, 1)
}

func bookingExpires(t *testing.T, ca core, c *rig.Cluster) {
	g := newGroup(t, c, rig.GroupSpec{Name: "booked"})
	ca.knows(g)
	request := ask(t, g.ownApp(), 1)
	equal(t, "BookingExpired at the start", request.isProvisioned(g, 1).Is("BookingExpired"), false)
	node := g.gotAll(1)[0]
	ca.loopUntil(g, "the Node to run", func(s seen) bool { return len(s.running()) == 1 })
	equal(t, "the Node's minimum", ca.groupOf(realNode(node)).GetMinSize(), 1)

	request.endBooking()
	g.endBooking(node)
	s := request.until("BookingExpired", func(s rig.RequestState) bool { return s.Is("BookingExpired") })
	equal(t, "it is still Provisioned", s.Is("Provisioned"), true)
	ca.loopUntil(g, "the Node to be free to go", func(seen) bool { return ca.groupOf(realNode(node)).GetMinSize() == 0 })
	check(t, ca.delete(t.Context(), g, realNode(node)))
	g.gotNothing()
	g.went(0, 1, 0)
}

// A quota of 4 is split evenly between two requests for 3, so that both fail at first.
func oneOfTwoGetsTheQuota(t *testing.T, ca core, c *rig.Cluster) {
	halfOfTheQuota := func(name string) *group {
		return newGroup(t, c, rig.GroupSpec{Name: name, Cloud: rig.Cloud{Quota: new(2)}, Annotations: failsOnCue("backoff-initial", "5s", "backoff-max", "5s")})
	}
	first, second := halfOfTheQuota("first"), halfOfTheQuota("second")
	ca.knows(first, second)
	older, younger := ask(t, first.ownApp(), 3), ask(t, second.ownApp(), 3)
	for _, g := range []*group{first, second} {
		g.holds(2)
		g.until("the failure", func(s rig.State) bool { return outOfQuota(s) == 1 })
	}
	for _, g := range []*group{first, second} {
		g.SetCloud(rig.Cloud{Quota: new(4), Account: "project"})
		g.cueFailure()
	}

	older.isProvisioned(first, 3)
	younger.fails("NoGroupCanServe", "Quota exceeded for volumes: 4 of 4 in use")
	first.gotAll(3)
	second.gotNothing()
	equal(t, "Machines made", []int{len(first.history.Made()), len(second.history.Made())}, []int{6, 6})
}

func TestRequestOutlivesItsLeader(t *testing.T) {
	soakOnly(t)
	t.Parallel()
	c := requestCluster(t)
	for name, killsAfter := range map[string]func(*group, rig.Request) bool{
		"attempt-recorded": func(_ *group, r rig.Request) bool {
			return r.Resource == "provisioningrequests" && r.IsWrite() && bytes.Contains(r.Body, []byte("have joined"))
		},
		"increment": func(g *group, r rig.Request) bool { return g.write(r) && writeName(r) == "replicas=2,whole" },
		"commit":    func(g *group, r rig.Request) bool { return g.write(r) && writeName(r) == "replicas=2" },
		"label": func(_ *group, r rig.Request) bool {
			return r.Resource == "nodes" && r.IsWrite() && bytes.Contains(r.Body, []byte("scaletx.dev/provisioning-request"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGroup(t, c, rig.GroupSpec{Name: name})
			leader, workload := launchBehindProxies(t, c)
			leader.knows(g)
			kill := rig.Fault{Times: 1, Match: func(r rig.Request) bool { return killsAfter(g, r) }, BeforeReply: leader.Kill}
			faults := []*rig.Fault{leader.proxy.Inject(kill), workload.Inject(kill)}
			request := ask(t, g.ownApp(), 2)
			exitStatus(t, leader.Process)
			equal(t, "kills", faults[0].Hits()+faults[1].Hits(), 1)

			launch(t, c, pinningFlag).loop()
			s := request.isProvisioned(g, 2)
			equal(t, "the pods' Nodes", run(t, request.pinned(s), 2), g.gotAll(2))
			g.settled()
			g.went(0, 2)
			equal(t, "Machines made", len(g.history.Made()), 2)
		})
	}
}
