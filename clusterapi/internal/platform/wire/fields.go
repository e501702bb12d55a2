package wire

import (
	"fmt"
	"math"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/scaletx/scaletx/clusterapi/internal/util/safetext"
)

// Fields reads a decoded JSON object. Every watch event passes through it, where reflection would cost more than all the rest.
//
// A field that is missing or null reads as zero. So does one of another type, and [Fields.Err] then names the first of those.
type Fields struct {
	values map[string]any
	// err is shared by the Fields of an object and of all its parts.
	err *error
}

// FieldsOf returns the top-level fields of an object.
func FieldsOf(u *unstructured.Unstructured) Fields { return Fields{u.Object, new(error)} }

// Err returns the first error that any read from the same call of [FieldsOf] has met.
func (f Fields) Err() error { return *f.err }

// Map returns the object itself, and not a copy. It is nil if the object is missing.
func (f Fields) Map() map[string]any { return f.values }

// Object reads a nested object.
func (f Fields) Object(key string) Fields {
	return Fields{as[map[string]any](f, key, f.values[key]), f.err}
}

// Text reads a string.
func (f Fields) Text(key string) string { return as[string](f, key, f.values[key]) }

// Flag reads a boolean.
func (f Fields) Flag(key string) bool { return as[bool](f, key, f.values[key]) }

// Number reads an int64.
func (f Fields) Number(key string) int64 { return as[int64](f, key, f.values[key]) }

// Count reads an int32, and returns absent if there is none.
func (f Fields) Count(key string, absent int32) int32 {
	n := f.Number(key)
	if n < math.MinInt32 || n > math.MaxInt32 {
		f.fail(key, n)
		return absent
	}
	if f.values[key] == nil {
		return absent
	}
	return int32(n)
}

// Texts reads a list of strings.
func (f Fields) Texts(key string) (list []string) {
	for _, item := range as[[]any](f, key, f.values[key]) {
		list = append(list, as[string](f, key, item))
	}
	return list
}

// Objects reads a list of objects.
func Objects[T any](f Fields, key string, read func(Fields) T) []T {
	items := as[[]any](f, key, f.values[key])
	list := make([]T, len(items))
	for i, item := range items {
		list[i] = read(Fields{as[map[string]any](f, key, item), f.err})
	}
	return list
}

func as[T any](f Fields, key string, value any) T {
	typed, ok := value.(T)
	if !ok && value != nil {
		f.fail(key, value)
	}
	return typed
}

func (f Fields) fail(key string, value any) {
	if *f.err == nil {
		*f.err = fmt.Errorf("%s is %q, which is not of the field's type", key, safetext.Abridge(fmt.Sprint(value)))
	}
}
