package karpenter

import (
	"flag"
	"testing"

	"sigs.k8s.io/karpenter/pkg/operator/options"

	"github.com/scaletx/scaletx/clusterapi/internal/util/manual"
)

func TestManualHasEveryFlag(t *testing.T) {
	fs, text := &options.FlagSet{FlagSet: flag.NewFlagSet("", flag.ContinueOnError)}, manual.FlagsHead
	new(flags).AddFlags(fs)
	fs.VisitAll(func(f *flag.Flag) { text += manual.Flag("--"+f.Name, f.DefValue, f.Usage) })
	manual.Check(t, "../../../docs/reference/configuration.md", "scaletx-karpenter", text)
}
