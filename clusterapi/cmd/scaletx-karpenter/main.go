// Command scaletx-karpenter runs Karpenter with transactional scaling for Cluster API.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/scaletx/scaletx/clusterapi/internal/karpenter"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	err := karpenter.Main(ctx, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "scaletx-karpenter:", err)
		os.Exit(1)
	}
}
