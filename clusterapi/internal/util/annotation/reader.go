// Package annotation reads the annotations that people type. A bad value never fails the read: it counts as
// absent, and the reader keeps a message that names the annotation and says how to correct it.
package annotation

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/util/safetext"
)

// Reader reads the annotations of one object.
type Reader struct {
	values   map[string]string
	problems []string
	asked    []string
}

// NewReader returns a reader of these annotations.
func NewReader(values map[string]string) *Reader { return &Reader{values: values} }

// Get returns an annotation as it was typed, and adds its key to [Reader.Asked].
func (r *Reader) Get(key string) (text string, present bool) {
	r.asked = append(r.asked, key)
	text, present = r.values[key]
	return text, present
}

// Has reports whether the object has an annotation, whatever its value.
func (r *Reader) Has(key string) bool {
	_, present := r.values[key]
	return present
}

// Asked returns the keys that have been read so far, whether or not the object has them.
func (r *Reader) Asked() []string { return r.asked }

// Report records a problem with an annotation. fix tells the user what to do about it.
func (r *Reader) Report(key, fix string) {
	r.problems = append(r.problems, fmt.Sprintf("annotation %s is %q: %s", key, safetext.Abridge(r.values[key]), fix))
}

// Problems returns a message for each problem, in the order in which they were found.
func (r *Reader) Problems() []string { return r.problems }

// IsBlank reports whether a value is what Helm, envsubst or Jinja write for a variable that has none.
func IsBlank(text string) bool {
	return slices.Contains([]string{"", "<no value>", "<nil>", "null", "none"}, strings.ToLower(strings.TrimSpace(text)))
}

// Read parses one annotation. It returns nil if that is absent or bad, and reports a bad one with fix.
func Read[T any](r *Reader, key, fix string, parse func(string) (T, bool)) *T {
	text, present := r.Get(key)
	if !present {
		return nil
	}
	value, ok := parse(strings.TrimSpace(text))
	if !ok || IsBlank(text) {
		r.Report(key, fix)
		return nil
	}
	return &value
}

// Bool reads "true" or "false".
func (r *Reader) Bool(key string) *bool {
	return Read(r, key, `write "true" or "false"`, func(text string) (bool, bool) {
		b, err := strconv.ParseBool(text)
		return b, err == nil
	})
}

// Count reads a whole number of 0 or more.
func (r *Reader) Count(key string) *int32 {
	return Read(r, key, `write a whole number of 0 or more, such as "3"`, func(text string) (int32, bool) {
		n, err := strconv.ParseInt(text, 10, 32)
		return int32(n), err == nil && n >= 0
	})
}

// Duration reads a duration that is no shorter than least.
func (r *Reader) Duration(key string, least time.Duration) *time.Duration {
	fix := fmt.Sprintf(`write a duration of %s or more with its unit, such as "10m"`, least)
	return Read(r, key, fix, func(text string) (time.Duration, bool) {
		d, err := time.ParseDuration(strings.ToLower(text))
		return d, err == nil && d >= least
	})
}

// List splits an annotation on commas and line ends, and drops the items that are empty.
func (r *Reader) List(key string) []string {
	list, _ := r.Get(key)
	var items []string
	for item := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == '\n' }) {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
