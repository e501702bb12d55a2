package errorrules

import (
	_ "embed"
	"fmt"
	"sync"
)

// File is a file of built-in rules. It is parsed once, when it is first needed.
type File struct{ parse func() (Rules, error) }

// NewFile returns the File that has this text.
func NewFile(text []byte) *File {
	return &File{sync.OnceValues(func() (Rules, error) { return Parse(text) })}
}

//go:embed clouds.yaml
var cloudsYAML []byte

var clouds = NewFile(cloudsYAML)

// Builtin merges the clouds' rules with those of the platforms.
//
// The order goes by class, and not by file: Waiting first, and then as [planner.RuleClasses] lists them.
// Within a class, the rules that have only "any" become one rule, so that their texts all rank alike.
// The rules that have "all" follow it, one by one.
func Builtin(platforms ...*File) (Rules, error) {
	var all []rule
	for _, file := range append([]*File{clouds}, platforms...) {
		parsed, err := file.parse()
		if err != nil {
			return Rules{}, fmt.Errorf("reading the built-in error rules: %w", err)
		}
		all = append(all, parsed.rules...)
	}
	var merged []rule
	for _, class := range ruleClasses {
		plain := rule{Class: class}
		var compound []rule
		for _, r := range all {
			if r.Class != class {
				continue
			}
			if len(r.All) == 0 {
				plain.Any = append(plain.Any, r.Any...)
			} else {
				compound = append(compound, r)
			}
		}
		if len(plain.Any) > 0 {
			merged = append(merged, plain)
		}
		merged = append(merged, compound...)
	}
	return Rules{merged}, nil
}
