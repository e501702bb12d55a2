package platform_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/platformtest"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// announced is the first form of the annotation, which every later release must read. It raises the count from 3 to 4, at generation 7.
const announced = `{"from":3,"ledger":{"version":1,"owner":"MachineDeployment/ns/pool","uid":"u","replicas":4,"generation":8,` +
	`"grows":[{"id":"up","caller":"c","count":1,"started":"2030-01-01T00:00:00Z","deadline":"2030-01-01T00:15:00Z"}]}}`

type rancherPool struct {
	next, nextBy, replicasBy string
	replicas, generation     int
}

func (p rancherPool) parse(t *testing.T) (*platform.Scalable, planner.Group) {
	t.Helper()
	s := platformtest.Group(t, machineapi.MachineDeployment, platformtest.Object(t, fmt.Sprintf(`
metadata:
  {namespace: ns, name: pool, uid: u, generation: %d, annotations: {scaletx.dev/next: '%s'}, managedFields: [
    {manager: %s, fieldsV1: {"f:spec": {"f:replicas": {}}}},
    {manager: %s, fieldsV1: {"f:metadata": {"f:annotations": {"f:scaletx.dev/next": {}}}}}]}
spec: {replicas: %d, template: {metadata: {labels: {rke.cattle.io/rke-machine-pool-name: pool}}}}`, p.generation, p.next, p.replicasBy, p.nextBy, p.replicas)))
	state, _ := platform.GroupObjects{Group: s}.State(time.Time{})
	return s, state
}

func TestTheCountDecidesWhichLedgerIsInForce(t *testing.T) {
	const us = "scaletx"
	withdrawn := strings.Replace(announced, `"from":3`, `"from":3,"withdrawn":true`, 1)
	for name, tc := range map[string]struct {
		pool rancherPool
		want planner.Relay
	}{
		"the count is not sent yet":            {rancherPool{announced, us, "rancher", 3, 7}, planner.RelayAnnounced},
		"the group was paused and resumed":     {rancherPool{announced, us, "rancher", 3, 9}, planner.RelayAnnounced},
		"a person has set another count":       {rancherPool{announced, us, "rancher", 5, 8}, planner.RelayAnnounced},
		"a person has set the same by kubectl": {rancherPool{announced, us, "kubectl", 4, 8}, planner.RelayAnnounced},
		"it has come from a backup":            {rancherPool{announced, "velero", us, 4, 8}, planner.RelayAnnounced},
		"it is withdrawn":                      {rancherPool{withdrawn, us, "rancher", 3, 7}, planner.RelayWithdrawn},
		"we have written the count":            {rancherPool{announced, us, us, 4, 8}, planner.RelayStored},
		"Rancher has written it for us":        {rancherPool{withdrawn, us, "rancher", 4, 8}, planner.RelayStored},
	} {
		s, state := tc.pool.parse(t)
		if state.Relay != tc.want || s.Ledger().Busy() == tc.want.Undecided() || state.Unusable.Holds() || !s.CountIsRelayed() {
			t.Errorf("%s: got the state %d with the ledger %+v, want %d; unusable: %s", name, state.Relay, s.Ledger(), tc.want, state.Unusable)
		}
	}
}

func TestAConfirmedCountThatComesBackIsAwaited(t *testing.T) {
	for replicas, want := range map[int]planner.Relay{3: planner.RelayReverted, 4: planner.RelayStored, 6: planner.RelayStored} {
		if _, state := (rancherPool{`{"from":3,"stored":true}`, "scaletx", "rancher", replicas, 9}).parse(t); state.Relay != want {
			t.Errorf("at %d replicas: got the state %d, want %d", replicas, state.Relay, want)
		}
	}
}

func TestUnreadableNextLedgerStopsTheGroup(t *testing.T) {
	for _, next := range []string{"4", `{"from":3,"later":true}`, `{"from":3,"ledger":{"version":99}}`} {
		if _, state := (rancherPool{next, "scaletx", "scaletx", 4, 8}).parse(t); !strings.Contains(state.Unusable.String(), "annotation scaletx.dev/next is") {
			t.Errorf("%s: got %q", next, state.Unusable)
		}
	}
}
