// Command example adds one node to a group, in a transaction. It uses kubectl's cluster.
//
//	go run ./clusterapi/nodegroup/example MachineDeployment/default/workers
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/scaletx/scaletx/clusterapi/machineapi"
	"github.com/scaletx/scaletx/clusterapi/nodegroup"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 1 {
		return errors.New("usage: example KIND/NAMESPACE/NAME")
	}
	id, err := machineapi.ParseID(args[0])
	if err != nil {
		return err
	}
	cluster, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil).ClientConfig()
	if err != nil {
		return err
	}

	// The engine outlives a request, so that it can undo one that is cancelled.
	life, end := context.WithCancel(context.Background())
	defer end()
	engine, err := nodegroup.New(life, nodegroup.Config{
		Management: cluster, Workload: cluster, Caller: "example", OnDemand: true,
		Selectors: []nodegroup.Selector{{Namespace: id.Namespace}},
		Reported:  func(_ nodegroup.ID, note txn.Note) { fmt.Printf("%s: %s\n", note.Reason, note.Message) },
	})
	if err != nil {
		return err
	}
	if err := engine.Start(life); err != nil {
		return err
	}
	engine.Lead(life)
	defer engine.Flush(life)

	request, stop := signal.NotifyContext(life, os.Interrupt)
	defer stop()
	transaction, err := engine.Grow(request, id, 1)
	if err != nil {
		return err
	}
	// The engine commits when the Node joins, and rolls back if the Machine fails.
	if err := engine.Await(request, id); err != nil {
		return errors.Join(err, engine.RollBack(request, id, transaction), engine.Await(life, id))
	}
	return nil
}
