package cli

import (
	"io"
	"strings"
	"unicode"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2/textlogger"
)

func newLogger(out io.Writer) logr.Logger {
	return textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(entries{out}))).WithName("scaletx")
}

// entries keeps each log entry on one line. The logger quotes a value only if it has no line break.
type entries struct{ out io.Writer }

func (e entries) Write(entry []byte) (int, error) {
	line := strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, strings.TrimSuffix(string(entry), "\n"))
	_, err := io.WriteString(e.out, line+"\n")
	return len(entry), err
}
