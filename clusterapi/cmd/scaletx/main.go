// Command scaletx runs cluster-autoscaler with transactional scaling for Cluster API.
package main

import (
	"context"
	"os"
	"runtime/debug"

	"github.com/scaletx/scaletx/clusterapi/internal/cli"
)

func main() {
	// Most of the heap is caches that last, and the process is mostly idle, so memory is worth more than processor time.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(30)
	}
	os.Exit(cli.Run(context.Background(), os.Args, os.Stdout, os.Stderr))
}
