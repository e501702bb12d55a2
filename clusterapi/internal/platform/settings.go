package platform

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/util/cause"
	"github.com/scaletx/scaletx/clusterapi/internal/util/safetext"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// Settings is what a group's annotations ask for.
type Settings struct {
	// Min and Max bound the group. Without a maximum, Max is the largest int32.
	Min, Max       int32
	HasMin, HasMax bool
	// BlankMin is set if the minimum is there and has no value. The group may grow, and keeps the nodes that it has.
	BlankMin bool
	// BadBounds is the problem that makes the bounds unusable, if there is one.
	BadBounds cause.Cause

	// Karpenter is set if the group has [MemberLabel].
	Karpenter bool

	Options Options
	// Waits is zero but for the waits that the group overrides.
	Waits planner.Policy
	// Recovery is off if its annotation is bad: someone wanted to hold it back.
	Recovery txn.Mode
	// Problems describes each bad annotation: its key, its value and the fix.
	Problems []string

	described   described
	removal     removal
	ignoreOwner bool
}

// Options are a group's overrides of cluster-autoscaler's flags. Nil means none.
type Options struct {
	ScaleDownUtilizationThreshold    *float64
	ScaleDownGPUUtilizationThreshold *float64
	ScaleDownUnneededTime            *time.Duration
	ScaleDownUnreadyTime             *time.Duration
	MaxNodeProvisionTime             *time.Duration
	MaxNodeStartupTime               *time.Duration
}

// annotationReader parses annotations and collects what is wrong with them.
type annotationReader struct {
	values   map[string]string
	problems []string
	// known lists the keys that were asked for.
	known []string
}

func (r *annotationReader) get(key string) (text string, present bool) {
	r.known = append(r.known, key)
	text, present = r.values[key]
	return text, present
}

func (r *annotationReader) complain(key, fix string) {
	r.problems = append(r.problems, fmt.Sprintf("annotation %s is %q: %s", key, safetext.Abridge(r.values[key]), fix))
}

// unset reports whether a value is what Helm, envsubst or Jinja write for a variable that has none.
func unset(text string) bool {
	return slices.Contains([]string{"", "<no value>", "<nil>", "null", "none"}, strings.ToLower(strings.TrimSpace(text)))
}

// read returns nil if the annotation is absent or bad.
func read[T any](r *annotationReader, key, fix string, parse func(string) (T, bool)) *T {
	text, present := r.get(key)
	if !present {
		return nil
	}
	value, ok := parse(strings.TrimSpace(text))
	if !ok || unset(text) {
		r.complain(key, fix)
		return nil
	}
	return &value
}

func (r *annotationReader) count(key string) *int32 {
	return read(r, key, `write a whole number of 0 or more, such as "3"`, func(text string) (int32, bool) {
		n, err := strconv.ParseInt(text, 10, 32)
		return int32(n), err == nil && n >= 0
	})
}

func (r *annotationReader) number(key, fix string, limit float64) *float64 {
	return read(r, key, fix, func(text string) (float64, bool) {
		f, err := strconv.ParseFloat(text, 64)
		return f, err == nil && f >= 0 && f <= limit
	})
}

// threshold also takes a number outside 0 to 1, as the in-tree provider does. Owners write -1 to keep every node.
func (r *annotationReader) threshold(key string) *float64 {
	return read(r, key, `write a number from 0 to 1, such as "0.5"`, func(text string) (float64, bool) {
		f, err := strconv.ParseFloat(text, 64)
		return f, err == nil && !math.IsNaN(f)
	})
}

func (r *annotationReader) duration(key string, least time.Duration) *time.Duration {
	fix := fmt.Sprintf(`write a duration of %s or more with its unit, such as "10m"`, least)
	return read(r, key, fix, func(text string) (time.Duration, bool) {
		d, err := time.ParseDuration(strings.ToLower(text))
		return d, err == nil && d >= least
	})
}

func parseSettings(apiGroup string, annotations map[string]string, template wireTemplate) Settings {
	r := &annotationReader{values: annotations}
	s := Settings{Max: math.MaxInt32}
	minKey, maxKey := apiGroup+minSizeKey, apiGroup+maxSizeKey
	if text, set := r.get(minKey); set && unset(text) {
		s.BlankMin = true
	} else if n := r.count(minKey); n != nil {
		s.Min, s.HasMin = *n, true
	}
	if n := r.count(maxKey); n != nil {
		s.Max, s.HasMax = *n, true
	}
	if s.Min > s.Max {
		r.complain(minKey, fmt.Sprintf("that is above the maximum of %d; lower it, or raise %s", s.Max, maxKey))
	}
	s.BadBounds = cause.TODO(strings.Join(r.problems, "; "))

	if s.BlankMin {
		r.complain(minKey, `with no minimum to go by, no node is removed; write a whole number of 0 or more, such as "3"`)
	}

	options := apiGroup + optionsKey
	s.Options = Options{
		ScaleDownUtilizationThreshold:    r.threshold(options + "scaledownutilizationthreshold"),
		ScaleDownGPUUtilizationThreshold: r.threshold(options + "scaledowngpuutilizationthreshold"),
		ScaleDownUnneededTime:            r.duration(options+"scaledownunneededtime", 0),
		ScaleDownUnreadyTime:             r.duration(options+"scaledownunreadytime", 0),
		MaxNodeProvisionTime:             r.duration(options+"maxnodeprovisiontime", time.Second),
		MaxNodeStartupTime:               r.duration(options+"maxnodestartuptime", 0),
	}
	for _, w := range s.Waits.Waits() {
		*w.Value = ptr.Deref(r.duration(wellknown.Prefix+w.Name, planner.MinWait), 0)
	}
	if text, set := r.get(wellknown.RecoveryAnnotation); set {
		var err error
		if s.Recovery, err = planner.ParseMode(text); err != nil {
			r.complain(wellknown.RecoveryAnnotation, err.Error()+"; until then it is off")
		}
	}
	s.described, s.removal = parseDescription(r, template), parseRemoval(r, template)
	s.ignoreOwner = ptr.Deref(read(r, ignoreOwnerAnnotation, `write "true" or "false"`, func(text string) (bool, bool) {
		b, err := strconv.ParseBool(text)
		return b, err == nil
	}), false)
	r.complainOfCSILimits()
	r.complainOfUnread()
	s.Problems = r.problems
	return s
}
