package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/scaletx/scaletx/clusterapi/internal/util/safetext"
)

// screen writes for people. Text reaches the output only through it, and so without control characters.
type screen struct {
	io.Writer
	// width is 0 unless the output is a terminal.
	width    int
	coloured bool
}

func newScreen(out io.Writer) *screen {
	s := &screen{Writer: out}
	if file, ok := out.(*os.File); ok && os.Getenv("TERM") != "dumb" {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil {
			s.width, s.coloured = width, os.Getenv("NO_COLOR") == ""
		}
	}
	return s
}

// colour is the parameter of an ANSI escape code.
type colour string

const (
	plain  colour = ""
	bold   colour = "1"
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
)

func (s *screen) paint(c colour, text string) string {
	if !s.coloured || c == plain || text == "" {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

func (s *screen) raw(text string) { _, _ = fmt.Fprintln(s.Writer, strings.TrimRight(text, " ")) }

func (s *screen) line(c colour, text string) { s.paragraph("", c, text) }

// paragraph writes text after a label of ours. On a terminal it is wrapped, and indented as far as the label goes.
func (s *screen) paragraph(label string, c colour, text string) {
	s.hanging(label, strings.Repeat(" ", utf8.RuneCountInString(label)), c, text)
}

func (s *screen) hanging(label, indent string, c colour, text string) {
	for _, line := range wrap(safetext.OneLine(text), s.width-utf8.RuneCountInString(indent)) {
		s.raw(label + s.paint(c, line))
		label = indent
	}
}

// narrowest is the least width at which wrapping helps.
const narrowest = 20

// wrap never breaks a word, so that a name can be copied.
func wrap(text string, width int) (lines []string) {
	if width < narrowest {
		return []string{text}
	}
	line := ""
	for word := range strings.FieldsSeq(text) {
		if line != "" && utf8.RuneCountInString(line+word) >= width {
			lines, line = append(lines, line), ""
		}
		line = strings.TrimPrefix(line+" "+word, " ")
	}
	return append(lines, line)
}

// cell is one value of a table.
type cell struct {
	text   string
	colour colour
}

func cells(texts ...string) (row []cell) {
	for _, text := range texts {
		row = append(row, cell{text: text})
	}
	return row
}

// align returns the lines of a table. A tabwriter would count escape codes as text.
func (s *screen) align(rows [][]cell) []string {
	widths := map[int]int{}
	for _, row := range rows {
		for i := range row {
			row[i].text = safetext.OneLine(row[i].text)
			widths[i] = max(widths[i], utf8.RuneCountInString(row[i].text))
		}
	}
	lines := make([]string, len(rows))
	for r, row := range rows {
		for i, c := range row {
			lines[r] += s.paint(c.colour, c.text) + strings.Repeat(" ", widths[i]-utf8.RuneCountInString(c.text)+2)
		}
	}
	return lines
}

func count[N int | int32](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
