package machineapi

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/scaletx/scaletx/clusterapi/txn"
)

//go:embed classes.yaml
var builtinClasses []byte

// waiting is the class of a rule that rules out failure.
const waiting txn.Class = "Waiting"

type classRule struct {
	Class txn.Class `json:"class"`
	Any   []string  `json:"any"`
	All   []string  `json:"all"`
}

type classRules []classRule

func parseClassRules(text []byte) (classRules, error) {
	var rules classRules
	if err := yaml.UnmarshalStrict(text, &rules); err != nil {
		return nil, fmt.Errorf("reading failure classes: %w", err)
	}
	for _, r := range rules {
		for _, texts := range [][]string{r.Any, r.All} {
			for i := range texts {
				texts[i] = strings.ToLower(texts[i])
			}
		}
	}
	return rules, nil
}

func (r classRule) matches(text string) bool {
	found := func(part string) bool { return strings.Contains(text, part) }
	return slices.ContainsFunc(r.Any, found) && !slices.ContainsFunc(r.All, func(part string) bool { return !found(part) })
}

// cloudError is one thing that a platform says against a Machine.
type cloudError struct {
	reason, message string
	// terminal is set if the platform calls it a failure, and not just a state.
	terminal bool
}

func (e cloudError) String() string {
	if e.reason == "" || e.message == "" {
		return e.reason + e.message
	}
	return e.reason + ": " + e.message
}

// classify picks the most telling error. One that no rule knows gets a class
// only if it is terminal: a Machine that is not ready may just be booting.
func (rules classRules) classify(errs []cloudError) txn.Failure {
	for _, r := range rules {
		for _, e := range errs {
			if !r.matches(strings.ToLower(e.String())) {
				continue
			}
			if r.Class == waiting {
				return txn.Failure{Message: txn.Clean(e.String())}
			}
			return txn.Failure{Class: r.Class, Message: txn.Clean(e.String())}
		}
	}
	var hint string
	for _, e := range errs {
		if e.terminal {
			return txn.Failure{Class: txn.Error, Message: txn.Clean(e.String())}
		}
		hint = cmp.Or(hint, txn.Clean(e.String()))
	}
	return txn.Failure{Message: hint}
}
