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

// pattern is a rule as a user writes it.
type pattern struct {
	Class txn.Class `yaml:"class"`
	Any   []string  `yaml:"any"`
	All   []string  `yaml:"all"`
}

type rule struct {
	pattern `yaml:",inline"`
	// On limits the rule to the status of one kind.
	On string `yaml:"on"`
	// Unmistakable is set if the texts mean the same whoever writes them.
	Unmistakable bool `yaml:"unmistakable"`

	// name tells a user which rule this is.
	name string
	// rank is lowest for the rule whose errors tell most.
	rank int
}

// Rules are a user's rules, which apply to every provider and come before the built-in ones. The first
// that matches an error decides its class. Among several errors, the one that matches the earliest rule tells most.
type Rules struct{ rules []rule }

// Parse reads a user's file of rules.
func Parse(text []byte) (Rules, error) {
	// A plain Unmarshal would drop every document but the first.
	documents := strictDecoder(text)
	var patterns []pattern
	for {
		var more []pattern
		err := documents.Decode(&more)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return Rules{}, fmt.Errorf("%w; write a YAML list of rules such as: - {class: Quota, any: [some text]}", err)
		}
		patterns = append(patterns, more...)
	}
	var rules []rule
	for i, p := range patterns {
		if err := p.normalize(); err != nil {
			return Rules{}, fmt.Errorf("rule %d: %w", i+1, err)
		}
		rules = append(rules, rule{pattern: p, name: fmt.Sprint("your rule ", i+1), rank: i - len(patterns)})
	}
	return Rules{rules}, nil
}

func strictDecoder(text []byte) *yaml.Decoder {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	return decoder
}

func (p *pattern) normalize() error {
	i := slices.IndexFunc(ruleClasses, func(c txn.Class) bool { return strings.EqualFold(string(c), strings.TrimSpace(string(p.Class))) })
	if i < 0 {
		return fmt.Errorf("the class is %q: write one of %v", p.Class, ruleClasses)
	}
	p.Class = ruleClasses[i]
	if len(p.Any)+len(p.All) == 0 {
		return errors.New(`it has no text to look for: add "any" or "all"`)
	}
	for _, texts := range [][]string{p.Any, p.All} {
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

// match returns the pattern's texts that an error has, or nil unless it has enough of them. The error must have been folded.
func (p *pattern) match(text string) []string {
	found := func(part string) bool { return strings.Contains(text, part) }
	if slices.ContainsFunc(p.All, func(part string) bool { return !found(part) }) {
		return nil
	}
	if len(p.Any) == 0 {
		return p.All
	}
	if i := slices.IndexFunc(p.Any, found); i >= 0 {
		return slices.Concat(p.All, p.Any[i:i+1])
	}
	return nil
}
