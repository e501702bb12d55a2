// Package safetext makes text from users and clouds safe to store, log and print.
package safetext

import (
	"strings"
	"unicode"
)

const (
	// MaxBytes is the length of the longest result of [Clean].
	MaxBytes = 512
	// maxScannedBytes bounds the work of Clean, whatever it is given.
	maxScannedBytes = 64 << 10
)

// OneLine makes text safe for a terminal or a log. Each run of spaces and control characters becomes one space.
func OneLine(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, "?"), func(r rune) bool {
		return unicode.IsSpace(r) || !unicode.IsPrint(r)
	}), " ")
}

// Clean makes text from a cloud safe to store and show: it is [OneLine], cut with a mark if it is long.
func Clean(text string) string {
	whole := len(text) <= maxScannedBytes
	text = text[:min(len(text), maxScannedBytes)]
	text = OneLine(text)
	if whole && len(text) <= MaxBytes {
		return text
	}
	const cut = " [cut]"
	text = strings.ToValidUTF8(text[:min(len(text), MaxBytes-len(cut))], "")
	return strings.TrimSpace(strings.TrimSpace(text) + cut)
}

// Abridge shortens a value that an error message quotes.
func Abridge(text string) string {
	const shown = 80
	if len(text) > shown {
		return text[:shown] + "..."
	}
	return text
}
