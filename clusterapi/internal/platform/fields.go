package platform

import (
	"fmt"
	"math"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/scaletx/scaletx/clusterapi/internal/util/safetext"
)

// fields reads a decoded JSON object. Every watch event passes through it, where
// reflection would cost more than all the rest. A field that is missing or null
// is zero. So is one of another type, and the first of those is kept as the error.
type fields struct {
	values map[string]any
	err    *error
}

func fieldsOf(u *unstructured.Unstructured, err *error) fields { return fields{u.Object, err} }

func as[T any](f fields, key string, value any) T {
	typed, ok := value.(T)
	if !ok && value != nil {
		f.fail(key, value)
	}
	return typed
}

func (f fields) fail(key string, value any) {
	if *f.err == nil {
		*f.err = fmt.Errorf("%s is %q, which is not of the field's type", key, safetext.Abridge(fmt.Sprint(value)))
	}
}

func (f fields) object(key string) fields {
	return fields{as[map[string]any](f, key, f.values[key]), f.err}
}
func (f fields) text(key string) string  { return as[string](f, key, f.values[key]) }
func (f fields) flag(key string) bool    { return as[bool](f, key, f.values[key]) }
func (f fields) number(key string) int64 { return as[int64](f, key, f.values[key]) }

func (f fields) count(key string, absent int32) int32 {
	n := f.number(key)
	switch {
	case n < math.MinInt32 || n > math.MaxInt32:
		f.fail(key, n)
	case f.values[key] != nil:
		return int32(n)
	}
	return absent
}

func (f fields) texts(key string) (list []string) {
	for _, item := range as[[]any](f, key, f.values[key]) {
		list = append(list, as[string](f, key, item))
	}
	return list
}

// objects reads a list of objects.
func objects[T any](f fields, key string, read func(fields) T) []T {
	items := as[[]any](f, key, f.values[key])
	list := make([]T, len(items))
	for i, item := range items {
		list[i] = read(fields{as[map[string]any](f, key, item), f.err})
	}
	return list
}
