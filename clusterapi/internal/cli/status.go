package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/printers"
)

type statusFlags struct {
	*connection
	output string
	watch  bool
}

func (a *app) statusCommand() *cobra.Command {
	var f statusFlags
	cmd := &cobra.Command{
		Use:   "status [GROUP]",
		Short: "Show which groups are short, why, and what happens next",
		Long: `Show each group's bounds and counts, its open transactions, its backoff and the
cloud's error. With a group, show its Machines too.

` + groupHelp,
		Args: cobra.MaximumNArgs(1),
		RunE: interruptible(f.run),
	}
	f.connection = a.connection(cmd).several(cmd)
	cmd.ValidArgsFunction = f.complete(groupNames)
	cmd.Flags().StringVarP(&f.output, "output", "o", "", "One of wide, json, yaml, jsonpath=TEMPLATE and go-template=TEMPLATE.")
	cmd.Flags().BoolVarP(&f.watch, "watch", "w", false, "Keep showing changes, until Ctrl-C.")
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"wide", "json", "yaml", "jsonpath=", "go-template="}, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

// printer returns one of kubectl's, or nil for our own table.
func (f *statusFlags) printer() (printers.ResourcePrinter, error) {
	if f.output == "" || f.output == "wide" {
		return nil, nil
	}
	p, err := genericclioptions.NewJSONYamlPrintFlags().ToPrinter(f.output)
	if genericclioptions.IsNoCompatiblePrinterError(err) {
		p, err = genericclioptions.NewKubeTemplatePrintFlags().ToPrinter(f.output)
	}
	if genericclioptions.IsNoCompatiblePrinterError(err) {
		return nil, fmt.Errorf("--output is %q: write wide, json, yaml, jsonpath=TEMPLATE or go-template=TEMPLATE", f.output)
	}
	return p, err
}

// watchInterval is how often --watch looks at the caches.
const watchInterval = 500 * time.Millisecond

func (f *statusFlags) run(ctx context.Context, args []string) error {
	printer, err := f.printer()
	if err != nil {
		return err
	}
	v, err := f.look(ctx, first(args))
	if err != nil {
		return err
	}
	defer v.close()
	ticker := f.clock.NewTicker(watchInterval)
	defer ticker.Stop()
	redraw := f.watch && printer == nil && f.out.width > 0
	var shown []byte
	for {
		reports, encoded, err := f.read(v, args)
		if err != nil {
			return err
		}
		if redraw || !bytes.Equal(encoded, shown) {
			var page bytes.Buffer
			switch {
			case printer != nil:
				err = printObject(printer, encoded, &page)
			case redraw:
				page.WriteString("\x1b[H\x1b[J")
			case shown != nil:
				page.WriteString("\n")
			}
			if printer == nil {
				f.draw(&screen{Writer: &page, width: f.out.width, coloured: f.out.coloured}, v, reports, len(args) > 0)
			}
			if err == nil {
				_, err = page.WriteTo(f.out)
			}
		}
		if shown = encoded; err != nil || !f.watch {
			return err
		}
		select {
		case <-ticker.C():
		case <-ctx.Done():
			return nil
		}
	}
}

// read returns the reports, and their JSON: one object for a named group, or else a list.
func (f *statusFlags) read(v *view, args []string) (reports []report, encoded []byte, err error) {
	statuses, err := v.groups(args)
	if err != nil {
		return nil, nil, err
	}
	reports = []report{}
	for _, s := range statuses {
		reports = append(reports, newReport(s, f.name, v.Now()))
	}
	slices.SortStableFunc(reports, func(a, b report) int { return strings.Compare(a.Namespace+"\x00"+a.Name, b.Namespace+"\x00"+b.Name) })
	if len(args) > 0 {
		encoded, err = json.Marshal(reports[0])
	} else {
		encoded, err = json.Marshal(reportList{APIVersion: reportVersion, Kind: "GroupStatusList", Items: reports})
	}
	return reports, encoded, err
}

func printObject(printer printers.ResourcePrinter, encoded []byte, out *bytes.Buffer) error {
	var object unstructured.Unstructured
	if err := utiljson.Unmarshal(encoded, &object.Object); err != nil {
		return err
	}
	return printer.PrintObj(&object, out)
}

func (f *statusFlags) draw(out *screen, v *view, reports []report, named bool) {
	switch now := v.Now(); {
	case len(reports) == 0 && v.namespace != "":
		out.line(plain, "There are no groups "+v.where()+". Try -A for every namespace.")
	case len(reports) == 0:
		out.line(plain, "There are no groups "+v.where()+".")
	case named && f.output != "wide":
		out.group(reports[0], now)
	default:
		out.groups(reports, v.namespace == "", f.output == "wide", now)
	}
}
