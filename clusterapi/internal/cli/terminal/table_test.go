package terminal

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestColoursAndControlCharactersDoNotMoveColumns(t *testing.T) {
	got := (&Printer{Coloured: true}).Align([][]Cell{
		Cells("NAME", "STATE", "AGE"),
		{{Text: "Ready"}, {Text: "Ready", Colour: Green}, {Text: "5m"}},
		{{Text: "é\t\nb"}, {Colour: Red}, {Text: "1h"}},
	})
	want := []string{
		"NAME   STATE  AGE  ",
		"Ready  \x1b[32mReady\x1b[0m  5m   ",
		"é b           1h   ",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
