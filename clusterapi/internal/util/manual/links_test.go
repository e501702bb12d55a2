package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const root = "../../../.."

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func matches(pattern, text string) (found []string) {
	for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, m[1])
	}
	return found
}

func anchors(page string) []string {
	headings := matches(`(?m)^#+ (.*)`, page)
	for i, heading := range headings {
		headings[i] = strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
	}
	return headings
}

func TestEveryLinkLeadsSomewhereAndTheReadmeToEveryPage(t *testing.T) {
	pages, _ := filepath.Glob(root + "/docs/*.md")
	if len(pages) == 0 {
		t.Fatal("there are no pages")
	}
	readme := read(t, root+"/README.md")
	for _, page := range append(pages, root+"/README.md") {
		if name := strings.TrimPrefix(page, root+"/"); name != "README.md" && !strings.Contains(readme, "("+name+")") {
			t.Errorf("the README does not link to %s", name)
		}
		for _, link := range matches(`\]\(([^):]+)\)`, read(t, page)) {
			file, anchor, _ := strings.Cut(link, "#")
			target := filepath.Join(filepath.Dir(page), file)
			if file == "" {
				target = page
			}
			if _, err := os.Stat(target); err != nil || anchor != "" && !slices.Contains(anchors(read(t, target)), anchor) {
				t.Errorf("%s: %s leads nowhere", page, link)
			}
		}
	}
}

func TestEveryAlertHasASectionAndATest(t *testing.T) {
	rules, tests := read(t, root+"/clusterapi/deploy/chart/monitoring/alerts.yaml"), read(t, root+"/clusterapi/deploy/alerts_test.yaml")
	alerts, sections := matches(`alert: (\w+)`, rules), anchors(read(t, root+"/docs/troubleshooting.md"))
	if len(alerts) == 0 {
		t.Fatal("there are no alerts")
	}
	for _, alert := range alerts {
		if anchor := strings.ToLower(alert); !slices.Contains(sections, anchor) || !strings.Contains(rules, "troubleshooting.md#"+anchor+"\n") {
			t.Errorf("%s does not link to a section of its own", alert)
		}
		if !strings.Contains(tests, `"`+alert+`"`) {
			t.Errorf("%s has no test", alert)
		}
	}
}
