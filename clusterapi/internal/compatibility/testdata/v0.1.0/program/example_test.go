package nodegroup_test

import (
	"context"
	"errors"
	"log"

	"k8s.io/client-go/rest"

	"github.com/scaletx/scaletx/clusterapi/machineapi"
	"github.com/scaletx/scaletx/clusterapi/nodegroup"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// An autoscaler that runs in a pod puts its increments in transactions.
func Example() {
	ctx := context.Background()
	cluster, err := rest.InClusterConfig()
	if err != nil {
		log.Fatal(err)
	}
	engine, err := nodegroup.New(ctx, nodegroup.Config{Management: cluster, Workload: cluster, Caller: "my-autoscaler"})
	if err == nil {
		err = engine.Start(ctx)
	}
	if err != nil {
		log.Fatal(err)
	}
	engine.Lead(ctx) // With leader election, pass the context of the term.

	workers := nodegroup.ID{Kind: machineapi.MachineDeployment, Namespace: "default", Name: "workers"}
	switch transaction, err := engine.Grow(ctx, workers, 2); {
	case errors.Is(err, txn.ErrBackoff):
		log.Print("try another group: ", err)
	case err != nil:
		log.Print("nothing was added: ", err)
	default:
		log.Print("what does not join is rolled back by ", transaction)
	}
}
