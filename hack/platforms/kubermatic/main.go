// Command kubermatic runs the real MachineDeployment and MachineSet controllers of
// Kubermatic's machine-controller, with a Machine controller for the rig's cloud.
package main

import (
	"errors"
	"flag"
	"log"

	"go.uber.org/zap"
	"k8c.io/machine-controller/pkg/controller/machinedeployment"
	"k8c.io/machine-controller/pkg/controller/machineset"
	clusterv1alpha1 "k8c.io/machine-controller/sdk/apis/cluster/v1alpha1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/scaletx/scaletx/hack/platforms/internal/hollow"
)

func main() {
	flag.Parse()
	ctrl.SetLogger(klog.Background())
	log.Fatal(run())
}

func run() error {
	logger, err := zap.NewProduction()
	if err := errors.Join(err, clusterv1alpha1.AddToScheme(scheme.Scheme)); err != nil {
		return err
	}
	mgr, err := manager.New(ctrl.GetConfigOrDie(), manager.Options{Metrics: server.Options{BindAddress: "0"}})
	if err != nil {
		return err
	}
	err = errors.Join(
		machinedeployment.Add(mgr, logger.Sugar()),
		machineset.Add(mgr, logger.Sugar()),
		ctrl.NewControllerManagedBy(mgr).For(&clusterv1alpha1.Machine{}).
			Watches(hollow.Object(client.ObjectKey{}), &handler.EnqueueRequestForObject{}).
			Complete(machines{mgr.GetClient()}))
	if err != nil {
		return err
	}
	return mgr.Start(ctrl.SetupSignalHandler())
}
