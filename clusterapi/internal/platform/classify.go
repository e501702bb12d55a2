package platform

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/scaletx/scaletx/clusterapi/internal/util/safetext"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

//go:embed classes.yaml
var builtinClasses []byte

// waiting is the class of a rule that rules out failure.
const waiting txn.Class = "Waiting"

var ruleClasses = []txn.Class{waiting, txn.Quota, txn.Capacity, txn.Vanished, txn.Error}

type classRule struct {
	Class txn.Class `yaml:"class"`
	Any   []string  `yaml:"any"`
	All   []string  `yaml:"all"`
}

// Classes maps the errors of clouds to failure classes. The first rule that matches wins.
type Classes struct{ rules []classRule }

// ParseClasses reads rules in the format of classes.yaml.
func ParseClasses(text []byte) (Classes, error) {
	var rules []classRule
	// A plain Unmarshal would drop every document but the first.
	for documents := yaml.NewDecoder(bytes.NewReader(text)); ; {
		documents.KnownFields(true)
		var more []classRule
		if err := documents.Decode(&more); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return Classes{}, fmt.Errorf("%w; write a YAML list of rules such as: - {class: Quota, any: [some text]}", err)
		}
		rules = append(rules, more...)
	}
	for i := range rules {
		if err := rules[i].normalize(); err != nil {
			return Classes{}, fmt.Errorf("rule %d: %w", i+1, err)
		}
	}
	return Classes{rules}, nil
}

func (r *classRule) normalize() error {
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
			if texts[i] = fold(texts[i]); texts[i] == "" {
				return errors.New("it has an empty text, which would match every error: take that out")
			}
		}
	}
	return nil
}

// fold makes letter case and the breaks between words of no account.
func fold(text string) string { return strings.ToLower(strings.Join(strings.Fields(text), " ")) }

func (r classRule) matches(text string) bool {
	found := func(part string) bool { return strings.Contains(text, part) }
	return (len(r.Any) == 0 || slices.ContainsFunc(r.Any, found)) && !slices.ContainsFunc(r.All, func(part string) bool { return !found(part) })
}

// cloudError is one thing that a platform says against a Machine.
type cloudError struct {
	reason, message string
	// terminal is set if the platform calls it a failure, and not just a state.
	terminal bool
	// class is set if the platform's fields leave no doubt, whatever the text.
	class txn.Class
}

func (e cloudError) String() string {
	if e.reason == "" || e.message == "" {
		return e.reason + e.message
	}
	return e.reason + ": " + e.message
}

// endBytes is the most that Kubernetes allows in the message of a condition.
const endBytes = 32 << 10

// ends bounds the work that an error can cause. It keeps both ends of a long
// text, since a code tends to come first, and the cause of a wrapped error last.
func ends(text string) string {
	if len(text) <= 2*endBytes {
		return text
	}
	return text[:endBytes] + " [cut] " + text[len(text)-endBytes:]
}

// verdict is a failure and how telling it is. The lowest rank tells most.
type verdict struct {
	txn.Failure
	rank int
	// since is a time from which the failure has shown without a break, or zero if that is unknown.
	since time.Time
}

// date sets since from the object that shows the failure, so that a restart does not start its wait again.
func (v *verdict) date(u *unstructured.Unstructured) {
	if v.Class != "" {
		v.since = statusWritten(u)
	}
}

// classify picks the most telling error. One that no rule knows gets a class
// only if it is terminal: a Machine that is not ready may just be booting.
func (c Classes) classify(errs []cloudError) verdict {
	best := verdict{rank: math.MaxInt}
	for _, e := range errs {
		e.reason, e.message = ends(e.reason), ends(e.message)
		text := fold(e.String())
		class, rank := e.class, -1
		if class == "" {
			rank = slices.IndexFunc(c.rules, func(r classRule) bool { return r.matches(text) })
		}
		switch {
		case class != "":
		case rank >= 0:
			class = c.rules[rank].Class
		case e.terminal:
			class, rank = txn.Error, len(c.rules)
		default:
			rank = len(c.rules) + 1
		}
		if class == waiting {
			class = ""
		}
		if rank < best.rank && text != "" {
			best = verdict{Failure: txn.Failure{Class: class, Message: safetext.Clean(e.String())}, rank: rank}
		}
	}
	return best
}
