package autoscaler

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourceclient "k8s.io/client-go/kubernetes/typed/resource/v1"
	"k8s.io/utils/clock"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/nodetemplate"
	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// A template crosses the protocol as a bare Node, without the ResourceSlices that would tell the core of its devices.
// But the core also simulates with every ResourceSlice of the cluster that has a node selector. So we publish one that
// selects a label which only our templates have. The real scheduler never uses it, as no real Node has that label.
//
// All simulated nodes share the devices of such a slice. It therefore holds one node's worth: with more, the core
// would pack too many pods onto one node.

const (
	// DevicesLabel is on a template, and holds the name of the slice that has its devices.
	DevicesLabel = "scaletx.dev/devices"
	// publisherLabel is on such a slice, and tells apart the autoscalers of one cluster.
	publisherLabel = "scaletx.dev/publisher"
	// republishTime is how soon a slice that someone has deleted is back, and one that was refused is tried again.
	republishTime = 30 * time.Second
)

// devicePublisher keeps a ResourceSlice in the workload cluster for each set of devices that a group declares.
type devicePublisher struct {
	engine *engine.Engine
	slices resourceclient.ResourceSliceInterface
	// identity is the same for every replica of one autoscaler.
	identity string
	changed  chan struct{}
	clock    clock.Clock

	mu     sync.Mutex
	wanted map[machineapi.ID]nodetemplate.Devices
}

func newDevicePublisher(eng *engine.Engine, config engine.Config) (*devicePublisher, error) {
	client, err := resourceclient.NewForConfig(config.Workload)
	if err != nil {
		return nil, fmt.Errorf("making a client for the workload cluster: %w", err)
	}
	return &devicePublisher{
		engine:   eng,
		slices:   client.ResourceSlices(),
		identity: shortDigest(fmt.Sprint(config.Selectors)),
		changed:  make(chan struct{}, 1),
		clock:    clock.RealClock{},
	}, nil
}

func shortDigest(text string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(text))) }

func (d *devicePublisher) sliceName(devices nodetemplate.Devices) string {
	return "scaletx-template-" + shortDigest(fmt.Sprint(d.identity, " ", devices.Driver, " ", devices.Count))
}

// setWanted says which groups have devices now. It does not wait.
func (d *devicePublisher) setWanted(wanted map[machineapi.ID]nodetemplate.Devices) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.wanted != nil && maps.Equal(d.wanted, wanted) {
		return
	}
	d.wanted = wanted
	select {
	case d.changed <- struct{}{}:
	default: // An earlier change has yet to be taken up, and this one goes with it.
	}
}

// run publishes until ctx ends. While no group has devices, it makes one request in all, for the slices of an earlier leader.
func (d *devicePublisher) run(ctx context.Context) {
	var again <-chan time.Time
	// Each group gets one report, until publishing has worked again.
	reported := map[machineapi.ID]bool{}
	for {
		select {
		case <-ctx.Done():
			return
		case <-d.changed:
		case <-again:
		}
		d.mu.Lock()
		wanted := d.wanted
		d.mu.Unlock()
		err := d.publish(ctx, wanted)
		permanent := apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || apierrors.IsInvalid(err)
		transient := err != nil && !permanent
		again = nil
		if len(wanted) > 0 || transient {
			again = d.clock.After(republishTime)
		}
		if err == nil {
			clear(reported)
		}
		for id := range wanted {
			if permanent && !reported[id] {
				reported[id] = true
				d.engine.ReportProblem(id, fmt.Sprintf("a pod with a ResourceClaim cannot wake it from zero: %v; "+
					"that takes Kubernetes 1.34 or later, and list, create and delete on resourceslices.resource.k8s.io in the workload cluster", err))
			}
		}
	}
}

// publish creates the slices that are wanted, and deletes any others of ours.
func (d *devicePublisher) publish(ctx context.Context, wanted map[machineapi.ID]nodetemplate.Devices) error {
	ctx, cancel := context.WithTimeout(ctx, republishTime)
	defer cancel()
	list, err := d.slices.List(ctx, metav1.ListOptions{LabelSelector: publisherLabel + "=" + d.identity})
	if err != nil {
		return err
	}
	missing := map[string]nodetemplate.Devices{}
	for _, devices := range wanted {
		missing[d.sliceName(devices)] = devices
	}
	var errs []error
	for i := range list.Items {
		name := list.Items[i].Name
		if _, needed := missing[name]; !needed {
			if err := d.slices.Delete(ctx, name, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
				errs = append(errs, err)
			}
		}
		delete(missing, name)
	}
	for _, name := range slices.Sorted(maps.Keys(missing)) {
		_, err := d.slices.Create(ctx, d.slice(missing[name]), metav1.CreateOptions{FieldManager: wellknown.FieldManager})
		if !apierrors.IsAlreadyExists(err) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func (d *devicePublisher) slice(devices nodetemplate.Devices) *resourcev1.ResourceSlice {
	name := d.sliceName(devices)
	slice := &resourcev1.ResourceSlice{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{publisherLabel: d.identity}},
		Spec: resourcev1.ResourceSliceSpec{
			Driver: devices.Driver, Pool: resourcev1.ResourcePool{Name: name, Generation: 1, ResourceSliceCount: 1},
			NodeSelector: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
				MatchExpressions: []corev1.NodeSelectorRequirement{{Key: DevicesLabel, Operator: corev1.NodeSelectorOpIn, Values: []string{name}}},
			}}},
		},
	}
	for i := range int(devices.Count) {
		slice.Spec.Devices = append(slice.Spec.Devices, resourcev1.Device{Name: devices.Name(i), Attributes: devices.Attributes()})
	}
	return slice
}
