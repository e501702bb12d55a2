package provisioningrequest

import (
	"errors"
	"strings"
	"testing"
	"time"
)

func TestValidity(t *testing.T) {
	seconds := func(text string) map[string]string { return map[string]string{"ValidUntilSeconds": text} }
	const advice = "write a whole number of seconds"
	for name, tc := range map[string]struct {
		parameters map[string]string
		want       time.Duration
		invalid    string
	}{
		"none":            {want: time.Hour},
		"seconds":         {parameters: seconds("600"), want: 10 * time.Minute},
		"with spaces":     {parameters: seconds(" 1\n"), want: time.Second},
		"empty":           {parameters: seconds(""), invalid: advice},
		"zero":            {parameters: seconds("0"), invalid: advice},
		"negative":        {parameters: seconds("-5"), invalid: advice},
		"with a unit":     {parameters: seconds("10m"), invalid: `is "10m"`},
		"would overflow":  {parameters: seconds("9223372037"), invalid: advice},
		"over a week":     {parameters: seconds("604801"), invalid: "the limit is 604800"},
		"a long value":    {parameters: seconds(strings.Repeat("9", 10_000)), invalid: advice},
		"another's":       {parameters: map[string]string{"ValidUntilSeconds": "600", "maxRunDurationSeconds": "1"}, invalid: `no parameter "maxRunDurationSeconds"`},
		"the wrong case":  {parameters: map[string]string{"validUntilSeconds": "600"}, invalid: "its only one is ValidUntilSeconds"},
		"a very long key": {parameters: map[string]string{strings.Repeat("k", 10_000): ""}, invalid: "its only one is ValidUntilSeconds"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := validity(tc.parameters)
			_, invalid := errors.AsType[invalidError](err)
			switch {
			case got != tc.want, (err != nil) != (tc.invalid != ""):
				t.Errorf("got %s and the error %v, want %s and %q", got, err, tc.want, tc.invalid)
			case err != nil && (!invalid || !strings.Contains(err.Error(), tc.invalid) || len(err.Error()) > 1000):
				t.Errorf("got the error %v, want a short invalidError that says %q", err, tc.invalid)
			}
		})
	}
}
