package terminal

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/scaletx/scaletx/clusterapi/internal/util/safetext"
)

// Cell is one value of a table.
type Cell struct {
	Text   string
	Colour Colour
}

// Cells returns cells with no colour.
func Cells(texts ...string) (row []Cell) {
	for _, text := range texts {
		row = append(row, Cell{Text: text})
	}
	return row
}

// Align returns one line for each row of a table, for [Printer.Raw]. All rows must have the same number of cells.
func (p *Printer) Align(rows [][]Cell) []string {
	const padding = 2
	var table strings.Builder
	columns := tabwriter.NewWriter(&table, 0, 0, padding, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			_, _ = fmt.Fprint(columns, safetext.OneLine(cell.Text), "\t")
		}
		_, _ = fmt.Fprintln(columns)
	}
	_ = columns.Flush() // A strings.Builder never fails.

	// tabwriter would count escape codes as text, so the colours go on afterwards.
	lines := strings.Split(table.String(), "\n")[:len(rows)]
	for i, row := range rows {
		lines[i] = p.paintRow(lines[i], row)
	}
	return lines
}

// paintRow colours the cells of a row within its aligned line.
func (p *Printer) paintRow(line string, row []Cell) string {
	var painted strings.Builder
	for _, cell := range row {
		text := safetext.OneLine(cell.Text)
		padding, rest, _ := strings.Cut(line, text)
		painted.WriteString(padding + p.Paint(cell.Colour, text))
		line = rest
	}
	return painted.String() + line
}
