package errorrules

import (
	"slices"
	"strings"
	"testing"
)

func TestBadRulesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"- {class: Qouta, any: [x]}":                            `rule 1: the class is "Qouta"`,
		"- {class: Quota, any: [x]}\n- {class: Quota}":          "rule 2: it has no text",
		`- {class: Quota, any: [" "]}`:                          "would match every error",
		"- {class: Quota, contains: [x]}":                       "field contains not found",
		"class: Quota":                                          "write a YAML list",
		"- {class: Quota, any: [x]}\n---\n- {class: Timeout}\n": `rule 2: the class is "Timeout"`,
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func FuzzClasses(f *testing.F) {
	for _, seed := range []string{
		"", "[~]", "- {class: quota, any: [Out  OF cores]}", "- {class: Error, all: [a, b]}\n---\n- {class: Waiting, any: [c]}",
		"- {class: Quota, any: ['']}", "- &a {class: Quota, any: [x]}\n- *a", "- {class: Timeout, any: [x]}", "class: Quota",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		classes, err := Parse([]byte(text))
		if err != nil && len(classes.rules) > 0 {
			t.Fatalf("the refusal %q comes with rules", err)
		}
		for _, rule := range classes.rules {
			if !slices.Contains(ruleClasses, rule.Class) || rule.match("") != nil {
				t.Fatalf("the rule %+v has no class, or matches everything", rule)
			}
			message := strings.Join(slices.Concat(rule.Any, rule.All), "\n")
			if got := (&Provider{rules: classes.rules}).Judge("", Report{Message: message})[0]; got.rank > rule.rank && len(message) < 32<<10 {
				t.Fatalf("the rule %+v misses its own text: %+v", rule, got)
			}
		}
	})
}
