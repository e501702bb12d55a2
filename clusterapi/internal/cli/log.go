package cli

import (
	"io"
	"strings"
	"unicode"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2/textlogger"
)

func newLogger(out io.Writer) logr.Logger {
	return textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(oneLineWriter{out}))).WithName("scaletx")
}

// oneLineWriter keeps each log entry on one line. The logger quotes a value only if it has no line break.
type oneLineWriter struct{ out io.Writer }

func (w oneLineWriter) Write(entry []byte) (int, error) {
	line := strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, strings.TrimSuffix(string(entry), "\n"))
	_, err := io.WriteString(w.out, line+"\n")
	return len(entry), err
}
