package errorrules_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/scaletx/scaletx/clusterapi/internal/platform/errorrules"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// load returns the catalog of a platform that has these providers.
func load(providers ...string) (*errorrules.Catalog, error) {
	files := fstest.MapFS{"errors.yaml": {Data: []byte("- {class: Vanished, any: [of the platform]}")}}
	for i, text := range providers {
		files["providers/"+string(rune('a'+i))+".yaml"] = &fstest.MapFile{Data: []byte(text)}
	}
	return errorrules.NewBuiltin("Acme", files)()
}

func catalog(t *testing.T) *errorrules.Catalog {
	t.Helper()
	c, err := load(`
{name: One, source: s, match: [OneMachine.example.com], cloud: AWS, alsoRead: OneServer, rules: [
  {class: Error, any: [gave up]}, {class: Capacity, any: [sold out]}, {class: Waiting, any: [queued]},
  {class: Error, on: OneServer, any: [refused]}, {class: Quota, unmistakable: true, any: [OneQuotaCode]}]}`,
		`{name: Two, source: s, match: ["*.two.example.com"]}`)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func judge(p *errorrules.Provider, kind, message string) *errorrules.Finding {
	return &p.Judge(kind, errorrules.Report{Message: message})[0]
}

func TestARuleAppliesOnlyToItsOwnProvider(t *testing.T) {
	const one, two, unknown = "OneMachine.example.com", "AnyMachine.two.example.com", "OneMachine.other.example.com"
	for _, tc := range []struct {
		provider, kind, message string
		want                    txn.Class
	}{
		{one, "", "sold out", txn.Capacity},
		{two, "", "sold out", ""},
		{unknown, "", "sold out", ""},
		{one, "", "VcpuLimitExceeded", txn.Quota},
		{two, "", "VcpuLimitExceeded", ""},
		{unknown, "", "VcpuLimitExceeded", txn.Quota},
		{two, "", "OneQuotaCode", ""},
		{unknown, "", "OneQuotaCode", txn.Quota},
		{two, "", "of the platform", txn.Vanished},
		{unknown, "", "of the platform", txn.Vanished},
		{one, "OneMachine", "refused", ""},
		{"OneServer.example.com", "OneServer", "refused", txn.Error},
	} {
		if got := judge(catalog(t).Lookup(tc.provider), tc.kind, tc.message).Class; got != tc.want {
			t.Errorf("%q from %s: got the class %q, want %q", tc.message, tc.provider, got, tc.want)
		}
	}
}

func TestRulesRankByClassAfterTheUsers(t *testing.T) {
	user, err := errorrules.Parse([]byte("- {class: Error, any: [first of mine]}\n- {class: Quota, any: [second of mine, gave up at last]}"))
	if err != nil {
		t.Fatal(err)
	}
	p := catalog(t).With(user).Lookup("OneMachine.example.com")
	order := []string{"first of mine", "gave up at last", "queued", "VcpuLimitExceeded", "sold out", "of the platform", "gave up", "booting"}
	for i := 1; i < len(order); i++ {
		if earlier, later := judge(p, "", order[i-1]), judge(p, "", order[i]); !earlier.TellsMoreThan(later) || later.TellsMoreThan(earlier) {
			t.Errorf("%+v does not tell more than %+v", earlier, later)
		}
	}
	if got := judge(p, "", "sold out, so it is queued"); got.Failure().Class != "" || got.Rule != "the rule for One" {
		t.Errorf("a wait is judged as %+v", got)
	}
}

func TestBadProviderFilesAreNamed(t *testing.T) {
	const good = "{name: One, source: s, match: [one]}"
	for second, want := range map[string]string{
		good:                          `providers/b.yaml: another provider matches "one" too`,
		"{name: Two, match: [two]}":   "it needs a name, a source and a match",
		"{name: Two, matches: [two]}": "field matches not found",
		"{name: Two, source: s, match: [two], cloud: Nimbus}":           `no cloud "Nimbus"`,
		"{name: Two, source: s, match: [two], rules: [{class: Quota}]}": "rule 1 of Two: it has no text",
	} {
		if _, err := load(good, second); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", second, err, want)
		}
	}
}

func TestOnlyTheEndsOfAHugeErrorAreClassified(t *testing.T) {
	const code = " VcpuLimitExceeded "
	p, huge, long := catalog(t).Lookup(""), strings.Repeat("x", 4<<20), strings.Repeat("x", 32<<10-len(code))
	for name, tc := range map[string]struct {
		message string
		want    txn.Class
	}{
		"in the middle of 64 KiB": {long + "xxxxxxxxx" + code + long, txn.Quota},
		"in the first 32 KiB":     {long + code + huge, txn.Quota},
		"in the last 32 KiB":      {huge + code + long, txn.Quota},
		"between those":           {huge + code + huge, txn.Error},
	} {
		got := p.Judge("", errorrules.Report{Message: tc.message, Terminal: true})[0].Failure()
		if got.Class != tc.want || len(got.Message) > 512 || !strings.HasSuffix(got.Message, " [cut]") {
			t.Errorf("%s: got the class %q, and %.600q", name, got.Class, got.Message)
		}
	}
}
