package manual

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const (
	root   = "../../../.."
	readme = root + "/README.md"
	index  = root + "/docs/README.md"
)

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

// prose returns a page without its code blocks, in which nothing is a heading or a link.
func prose(page string) string {
	return regexp.MustCompile("(?ms)^ *```.*?^ *```").ReplaceAllString(page, "")
}

// anchors returns the anchors that GitHub gives to a page's headings.
func anchors(page string) []string {
	headings := matches(`(?m)^#+ (.*)`, prose(page))
	for i, heading := range headings {
		headings[i] = strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
	}
	return headings
}

// A link leads to a file of the repository, and perhaps to a heading in it.
type link struct{ file, anchor string }

// links returns the links of the page at this path, apart from those to other sites.
func links(t *testing.T, path string) (found []link) {
	t.Helper()
	for _, target := range matches(`\]\(([^):]+)\)`, prose(read(t, path))) {
		file, anchor, _ := strings.Cut(target, "#")
		if file == "" {
			file = filepath.Base(path)
		}
		found = append(found, link{filepath.Join(filepath.Dir(path), file), anchor})
	}
	return found
}

// pages returns the path of the README, and of every page in or below docs.
func pages(t *testing.T) []string {
	t.Helper()
	found := []string{readme}
	err := filepath.WalkDir(root+"/docs", func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".md" {
			found = append(found, path)
		}
		return err
	})
	if err != nil || len(found) == 1 {
		t.Fatalf("there are no pages: %v", err)
	}
	return found
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	for _, page := range pages(t) {
		for _, l := range links(t, page) {
			if _, err := os.Stat(l.file); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, l.file)
			} else if l.anchor != "" && !slices.Contains(anchors(read(t, l.file)), l.anchor) {
				t.Errorf("%s links to #%s, which %s does not have", page, l.anchor, l.file)
			}
		}
	}
}

// The README and the index in docs/README.md are the manual's table of contents.
func TestTheReadmeLeadsToEveryPage(t *testing.T) {
	listed := map[string]bool{readme: true}
	for _, l := range links(t, readme) {
		listed[l.file] = true
	}
	if listed[index] {
		for _, l := range links(t, index) {
			listed[l.file] = true
		}
	}
	for _, page := range pages(t) {
		if !listed[page] {
			t.Errorf("neither the README nor the index links to %s", page)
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
