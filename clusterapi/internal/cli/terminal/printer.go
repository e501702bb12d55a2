// Package terminal prints text for people: wrapped and coloured on a terminal, and plain in a pipe.
//
// Much of the text comes from a cluster, where anyone could have put an escape code in it. So
// every method but [Printer.Raw] and [Printer.Paint] takes control characters out of its text.
// printer.go has lines and paragraphs, and table.go has tables.
package terminal

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/scaletx/scaletx/clusterapi/internal/util/safetext"
)

// Printer writes to a terminal, a pipe or a file.
type Printer struct {
	io.Writer
	// Width is 0 unless the output is a terminal.
	Width    int
	Coloured bool
}

// NewPrinter finds out whether out is a terminal, and how wide. It honours NO_COLOR and TERM=dumb.
func NewPrinter(out io.Writer) *Printer {
	file, isFile := out.(*os.File)
	if !isFile || os.Getenv("TERM") == "dumb" {
		return &Printer{Writer: out}
	}
	width, _, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return &Printer{Writer: out}
	}
	return &Printer{Writer: out, Width: width, Coloured: os.Getenv("NO_COLOR") == ""}
}

// Colour is the parameter of an ANSI escape code.
type Colour string

// The colours.
const (
	Plain  Colour = ""
	Bold   Colour = "1"
	Red    Colour = "31"
	Green  Colour = "32"
	Yellow Colour = "33"
)

// Paint returns text in a colour, if the output has colours.
func (p *Printer) Paint(c Colour, text string) string {
	if !p.Coloured || c == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

// Raw writes a line that is already safe and laid out, without its trailing spaces.
func (p *Printer) Raw(line string) { _, _ = fmt.Fprintln(p.Writer, strings.TrimRight(line, " ")) }

// Line writes text. On a terminal it is wrapped.
func (p *Printer) Line(c Colour, text string) { p.Paragraph("", c, text) }

// Paragraph writes text after a label of ours. On a terminal it is wrapped, and indented as far as the label goes.
func (p *Printer) Paragraph(label string, c Colour, text string) {
	p.Hanging(label, strings.Repeat(" ", utf8.RuneCountInString(label)), c, text)
}

// Hanging writes text after a label of ours, and starts each further line with indent.
func (p *Printer) Hanging(label, indent string, c Colour, text string) {
	prefix := label
	for _, line := range wrap(safetext.OneLine(text), p.Width-utf8.RuneCountInString(indent)) {
		p.Raw(prefix + p.Paint(c, line))
		prefix = indent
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
			lines = append(lines, line)
			line = ""
		}
		line = strings.TrimPrefix(line+" "+word, " ")
	}
	return append(lines, line)
}
