package monitor

import (
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/scaletx/scaletx/clusterapi/machineapi"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

func get(t *testing.T, m *Monitor, path string) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	m.handler().ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
	return reply
}

func TestNotesAreCountedUnderFixedLabels(t *testing.T) {
	m := New()
	for _, note := range []txn.Note{
		{Reason: txn.RolledBack}, {Reason: txn.RolledBack, Class: txn.Quota}, {Reason: txn.RolledBack, Class: "forged"},
		{Reason: txn.BystanderLost}, {Reason: txn.ScaleUpStarted},
	} {
		m.Count(machineapi.ID{}, note)
	}
	text := get(t, m, "/metrics").Body.String()
	for _, want := range []string{
		`scaletx_transactions_total{outcome="rolled_back"} 3`, `scaletx_transactions_total{outcome="scaled_up"} 0`, `scaletx_rollbacks_total{class="None"} 1`,
		`scaletx_rollbacks_total{class="Quota"} 1`, `scaletx_rollbacks_total{class="Error"} 1`, "scaletx_lost_bystanders_total 1", "scaletx_leader 0",
	} {
		if !strings.Contains(text, want+"\n") || strings.Contains(text, "forged") {
			t.Fatalf("want %s, and no forged label, in:\n%s", want, text)
		}
	}
}

func TestAliveAndNotReadyBeforeTheCachesAreFilled(t *testing.T) {
	if alive, ready := get(t, New(), "/healthz").Code, get(t, New(), "/readyz").Code; alive != http.StatusOK || ready != http.StatusServiceUnavailable {
		t.Errorf("got %d and %d", alive, ready)
	}
}

func TestManualHasEveryMetric(t *testing.T) {
	page, err := os.ReadFile("../../../docs/reference/monitoring.md")
	if err != nil {
		t.Fatal(err)
	}
	descriptions := make(chan *prometheus.Desc, 100)
	New().Describe(descriptions)
	close(descriptions)
	for d := range descriptions {
		if name := regexp.MustCompile(`scaletx_\w+`).FindString(d.String()); !strings.Contains(string(page), "`"+name+"`") {
			t.Errorf("%s is missing", name)
		}
	}
}
