// Command scaletx runs cluster-autoscaler with transactional scaling for Cluster API.
package main

import (
	"context"
	"os"

	"github.com/scaletx/scaletx/clusterapi/cli"
)

func main() {
	os.Exit(cli.Run(context.Background(), os.Args, os.Stdout, os.Stderr))
}
