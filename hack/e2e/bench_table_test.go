package e2e

import (
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"
)

// row is a line of the table that the benchmarks fill.
type row struct {
	// place orders the rows.
	place                      int
	work, ours, beside, target string
	met                        bool
}

var table struct {
	sync.Mutex
	rows []row
}

func report(r row) {
	table.Lock()
	defer table.Unlock()
	table.rows = append(table.rows, r)
}

func printTable(out io.Writer) {
	if len(table.rows) == 0 {
		return
	}
	slices.SortStableFunc(table.rows, func(a, b row) int { return a.place - b.place })
	_, _ = fmt.Fprintf(out, "\nOn %d %s cores:\n\n| Work | scaletx | Beside it | Target | Met |\n|---|---|---|---|---|\n", runtime.NumCPU(), runtime.GOARCH)
	for _, r := range table.rows {
		_, _ = fmt.Fprintf(out, "| %s |\n", strings.Join([]string{r.work, r.ours, r.beside, r.target, map[bool]string{true: "yes", false: "NO"}[r.met]}, " | "))
	}
}

func seconds(d time.Duration) string {
	if d < 5*time.Second {
		return fmt.Sprintf("%.2f s", d.Seconds())
	}
	return fmt.Sprintf("%.1f s", d.Seconds())
}

func ratio[T time.Duration | float64](a, b T) float64 { return float64(a) / float64(b) }

func timed(f func()) time.Duration {
	start := time.Now()
	f()
	return time.Since(start)
}

// closely is until for a measurement, which the usual polling would blur.
func closely(done <-chan struct{}, every time.Duration, holds func() bool) bool {
	for !holds() {
		select {
		case <-done:
			return false
		case <-time.After(every):
		}
	}
	return true
}
