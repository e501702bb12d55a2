package planner

import (
	"fmt"
	"strings"
)

// length is len for lists of a group's replicas, whose count is an int32.
func length[T any](list []T) int32 {
	return int32(len(list)) //nolint:gosec // No cluster holds 2^31 Machines.
}

// filter returns a new list of the elements that pass the test.
func filter[T any](list []T, test func(T) bool) (passed []T) {
	for _, element := range list {
		if test(element) {
			passed = append(passed, element)
		}
	}
	return passed
}

// countIf counts the elements that pass the test.
func countIf[T any](list []T, test func(T) bool) (n int32) {
	for _, element := range list {
		if test(element) {
			n++
		}
	}
	return n
}

// trueFirst is a comparison for sorting.
func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// listNames spells out a few names for a message.
func listNames(names []string) string {
	const shown = 5
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
