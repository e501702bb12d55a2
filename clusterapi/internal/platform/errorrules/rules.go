package errorrules

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// Waiting is the class of an error that rules out failure, such as a wait for a bare-metal host.
const Waiting txn.Class = "Waiting"

// ruleClasses are the classes that a rule may name, in the order in which the built-in rules try them.
var ruleClasses = append([]txn.Class{Waiting}, planner.RuleClasses()...)

type rule struct {
	Class txn.Class `yaml:"class"`
	Any   []string  `yaml:"any"`
	All   []string  `yaml:"all"`
}

// Rules is a list of rules, each of which gives some errors a failure class. The first rule that matches an
// error decides its class. Among several errors, the one that matches the earliest rule tells most.
type Rules struct{ rules []rule }

// Before returns the rules of c, followed by those of later.
func (c Rules) Before(later Rules) Rules { return Rules{slices.Concat(c.rules, later.rules)} }

// Parse reads rules in the format of clouds.yaml.
func Parse(text []byte) (Rules, error) {
	// A plain Unmarshal would drop every document but the first.
	documents := yaml.NewDecoder(bytes.NewReader(text))
	documents.KnownFields(true)
	var rules []rule
	for {
		var more []rule
		err := documents.Decode(&more)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return Rules{}, fmt.Errorf("%w; write a YAML list of rules such as: - {class: Quota, any: [some text]}", err)
		}
		rules = append(rules, more...)
	}
	for i := range rules {
		if err := rules[i].normalize(); err != nil {
			return Rules{}, fmt.Errorf("rule %d: %w", i+1, err)
		}
	}
	return Rules{rules}, nil
}

func (r *rule) normalize() error {
	i := slices.IndexFunc(ruleClasses, func(c txn.Class) bool { return strings.EqualFold(string(c), strings.TrimSpace(string(r.Class))) })
	if i < 0 {
		return fmt.Errorf("the class is %q: write one of %v", r.Class, ruleClasses)
	}
	r.Class = ruleClasses[i]
	if len(r.Any)+len(r.All) == 0 {
		return errors.New(`it has no text to look for: add "any" or "all"`)
	}
	for _, texts := range [][]string{r.Any, r.All} {
		for i := range texts {
			texts[i] = fold(texts[i])
			if texts[i] == "" {
				return errors.New("it has an empty text, which would match every error: take that out")
			}
		}
	}
	return nil
}

// fold makes letter case and the breaks between words of no account.
func fold(text string) string { return strings.ToLower(strings.Join(strings.Fields(text), " ")) }

// matches takes a text that has been folded.
func (r rule) matches(text string) bool {
	found := func(part string) bool { return strings.Contains(text, part) }
	missing := func(part string) bool { return !found(part) }
	return (len(r.Any) == 0 || slices.ContainsFunc(r.Any, found)) && !slices.ContainsFunc(r.All, missing)
}
