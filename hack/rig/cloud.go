package rig

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/scaletx/scaletx/clusterapi/internal/platform/supported"
)

// Cloud is how the infrastructure of one group behaves. The zero value works at once.
type Cloud struct {
	// Quota is the most instances that may exist, if it is set. An instance that
	// is refused stays failed, as on OpenStack.
	Quota *int
	// Account, if it is set, makes Quota count the instances of all the cluster's groups that have the same one.
	Account string
	// Remark ends the message of that refusal.
	Remark string
	// Final has the provider say, by status.failureReason, that it never tries a refused launch again.
	Final bool
	// FailureRate is the chance that a launch finds no capacity. If it is set, the first always does.
	FailureRate float64
	// SoldOut, if it is set, tells the launches that find no capacity.
	SoldOut func(Order) bool
	// BootDelay passes between an instance's launch and its provider ID.
	BootDelay time.Duration
	// NoHosts makes Machines wait for a host, as on bare metal.
	NoHosts bool
	// Vanish ends each instance after it has its provider ID, and before it is a Node.
	Vanish bool
	// VanishEarly ends each instance before it has a provider ID.
	VanishEarly bool
	// Terse keeps the cause of a failure out of the Ready condition, as on AWS.
	Terse bool
	// NotReady has a MachinePool's provider report it as not ready while it has fewer instances than replicas.
	NotReady bool
	// Linger keeps deleted Machines from going away.
	Linger bool
}

var hollowMachine = schema.GroupVersionKind{Group: "infrastructure.cluster.x-k8s.io", Version: "v1", Kind: "HollowMachine"}

const (
	finalizer = "rig.scaletx.dev/instance"
	// recheck is how soon a waiting instance notices a change to its Cloud.
	recheck = 300 * time.Millisecond
)

// cloud is the infrastructure provider. An instance is a hollow kubelet.
type cloud struct {
	client client.Client
	live   client.Reader

	mu        sync.Mutex
	pools     map[types.NamespacedName]*pool
	instances map[types.NamespacedName]*instance
}

// pool is the infrastructure of one group.
type pool struct {
	Cloud
	kubeletArgs []string
	group       string
	light       bool
	// takesPods gives a light Node room for pods.
	takesPods bool
	// workload has its Nodes.
	workload client.Client
	orders   []Order
	used     int
	failed   bool
	closed   bool
}

type instance struct {
	pool      *pool
	order     Order
	launched  time.Time
	kubelet   *Process
	state     instanceState
	needsNode bool
}

// instanceState is what a HollowMachine shows.
type instanceState struct {
	provisioned         bool
	ready, final, terse bool
	// givenUp is set if it has the failure fields.
	givenUp         bool
	reason, message string
}

func startCloud(ctx context.Context, config *rest.Config) (*cloud, error) {
	mgr, err := manager.New(config, manager.Options{
		Metrics: server.Options{BindAddress: "0"},
		Client:  client.Options{Cache: &client.CacheOptions{Unstructured: true}},
	})
	if err != nil {
		return nil, err
	}
	c := &cloud{client: mgr.GetClient(), live: mgr.GetAPIReader(), pools: map[types.NamespacedName]*pool{}, instances: map[types.NamespacedName]*instance{}}
	err = builder.ControllerManagedBy(mgr).For(newObject(hollowMachine)).WithOptions(controller.Options{MaxConcurrentReconciles: 4, SkipNameValidation: new(true)}).Complete(c)
	if err != nil {
		return nil, err
	}
	err = builder.ControllerManagedBy(mgr).For(newObject(hollowMachinePool)).WithOptions(controller.Options{SkipNameValidation: new(true)}).
		Complete(pools{client: mgr.GetClient(), live: mgr.GetAPIReader(), cloud: c})
	if err != nil {
		return nil, err
	}
	go func() { _ = mgr.Start(ctx) }() // A failure shows as Machines that never start.
	return c, nil
}

func newObject(gvk schema.GroupVersionKind) *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	u.SetGroupVersionKind(gvk)
	return u
}

func (c *cloud) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	u := newObject(hollowMachine)
	if err := c.client.Get(ctx, request.NamespacedName, u); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	stored := u.DeepCopy()
	var result reconcile.Result
	if u.GetDeletionTimestamp() != nil {
		gone, workload := c.terminate(request.NamespacedName)
		if !gone {
			return reconcile.Result{RequeueAfter: recheck}, nil
		}
		// A cloud controller removes the Node of an instance that ended before Cluster API had linked the two.
		var node corev1.Node
		if workload != nil && workload.Get(ctx, client.ObjectKey{Name: request.Name}, &node) == nil && supported.MachineOf(&node).Name == "" {
			_ = workload.Delete(ctx, &node) // A Node that is left shows in the test.
		}
		controllerutil.RemoveFinalizer(u, finalizer)
	} else {
		poolName, _, _ := unstructured.NestedString(u.Object, "spec", "pool")
		order, err := c.orderOf(ctx, u)
		if err != nil {
			return result, err
		}
		state, err := c.advance(request.NamespacedName, poolName, order)
		if err != nil {
			return result, err
		}
		if err := c.addLightNode(ctx, request.NamespacedName); err != nil {
			return result, err
		}
		if !state.final {
			result.RequeueAfter = recheck
		}
		controllerutil.AddFinalizer(u, finalizer)
		if err := state.writeTo(u); err != nil {
			return result, err
		}
	}
	if patch, err := client.MergeFrom(stored).Data(u); err != nil || string(patch) == "{}" {
		return result, err
	}
	return result, client.IgnoreNotFound(c.client.Patch(ctx, u, client.MergeFrom(stored)))
}

func (c *cloud) advance(key types.NamespacedName, poolName string, order Order) (instanceState, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	in := c.instances[key]
	if in == nil {
		in = &instance{order: order, pool: c.pools[types.NamespacedName{Namespace: key.Namespace, Name: poolName}]}
		if in.pool == nil {
			return instanceState{}, fmt.Errorf("%s has no pool %q", key, poolName)
		}
		c.instances[key], in.pool.orders = in, append(in.pool.orders, order)
	}
	p := in.pool
	if in.state == (instanceState{}) && p.SoldOut != nil && p.SoldOut(order) {
		in.state = instanceState{final: true, reason: "InstanceStateError", message: "InsufficientInstanceCapacity: none is left in this zone"}
	}
	if in.state == (instanceState{}) && p.FailureRate > 0 && (!p.failed || rand.Float64() < p.FailureRate) {
		p.failed = true
		in.state = instanceState{final: true, reason: "InstanceProvisionFailed", message: "InsufficientInstanceCapacity: none is left in this zone"}
	}
	used := c.usedOfQuota(key.Namespace, p)
	if in.launched.IsZero() && !in.state.final && !p.NoHosts && (p.Quota == nil || used < *p.Quota) {
		in.launched = time.Now()
		p.used++
	}
	switch {
	case in.state.final, p.closed:
		in.state.final = true
	case in.launched.IsZero() && p.NoHosts:
		in.state = instanceState{reason: "AssociateBareMetalHostFailed", message: "no available host found"}
	case in.launched.IsZero():
		in.state = instanceState{final: true, givenUp: p.Final, reason: "InstanceStateError", message: fmt.Sprintf("Quota exceeded for volumes: %d of %d in use%s", used, *p.Quota, p.Remark)}
	case time.Since(in.launched) < p.BootDelay:
		in.state = instanceState{reason: "InstanceNotReady", message: "the instance is booting"}
	case p.Vanish, p.VanishEarly:
		in.state = ended(p.Vanish)
	case p.light:
		in.needsNode, in.state = true, instanceState{provisioned: true, ready: true, final: true, reason: "Ready"}
	default:
		args := slices.Concat([]string{"--name=" + key.Name, "--kubelet-port=" + Port()}, p.kubeletArgs, in.order.kubeletArgs())
		kubelet, err := Run("kubelet-"+key.Name, roomy, Binary("kubemark"), args...)
		if err != nil {
			return in.state, err
		}
		in.kubelet, in.state = kubelet, instanceState{provisioned: true, ready: true, final: true, reason: "Ready"}
	}
	in.state.terse = p.Terse
	return in.state, nil
}

// usedOfQuota returns how many instances count against a pool's quota. The caller holds the lock.
func (c *cloud) usedOfQuota(namespace string, p *pool) (used int) {
	if p.Account == "" {
		return p.used
	}
	for key, other := range c.pools {
		if key.Namespace == namespace && other.Account == p.Account {
			used += other.used
		}
	}
	return used
}

func ended(provisioned bool) instanceState {
	return instanceState{provisioned: provisioned, final: true, reason: "InstanceTerminated", message: "the instance ended after launch"}
}

// end has the cloud report an instance as gone, and kills its kubelet unless that is a mistake.
func (c *cloud) end(ctx context.Context, key types.NamespacedName, mistake bool) error {
	c.mu.Lock()
	in := c.instances[key]
	if in.state = ended(true); !mistake {
		in.kubelet.Kill()
	}
	c.mu.Unlock()
	_, err := c.Reconcile(ctx, reconcile.Request{NamespacedName: key})
	return err
}

// terminate reports whether the instance is gone, and where it may have left a Node.
func (c *cloud) terminate(key types.NamespacedName) (gone bool, workload client.Client) {
	c.mu.Lock()
	defer c.mu.Unlock()
	in := c.instances[key]
	if in == nil {
		return true, nil
	}
	if in.pool.Linger && !in.pool.closed {
		return false, nil
	}
	if in.kubelet != nil {
		in.kubelet.Kill()
		workload = in.pool.workload
	}
	if !in.launched.IsZero() {
		in.pool.used--
	}
	delete(c.instances, key)
	return true, workload
}

// closeNamespace ends the instances of a namespace, and starts no more.
func (c *cloud) closeNamespace(namespace string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, p := range c.pools {
		p.closed = p.closed || key.Namespace == namespace
	}
	for key, in := range c.instances {
		if key.Namespace == namespace && in.kubelet != nil {
			in.kubelet.Kill()
		}
	}
}

func (s instanceState) writeTo(u *unstructured.Unstructured) error {
	var status struct {
		Initialization struct {
			Provisioned bool `json:"provisioned"`
		} `json:"initialization"`
		Conditions     []metav1.Condition `json:"conditions"`
		FailureReason  string             `json:"failureReason,omitempty"`
		FailureMessage string             `json:"failureMessage,omitempty"`
	}
	if s.givenUp {
		status.FailureReason, status.FailureMessage = "CreateError", s.message
	}
	status.Initialization.Provisioned = s.provisioned
	status.Conditions = []metav1.Condition{{
		Type: "Ready", Status: metav1.ConditionFalse, Reason: s.reason, Message: s.message, LastTransitionTime: u.GetCreationTimestamp(),
	}}
	if s.ready {
		status.Conditions[0].Status = metav1.ConditionTrue
	} else if s.terse {
		status.Conditions = append(status.Conditions, status.Conditions[0])
		status.Conditions[0].Reason, status.Conditions[0].Message, status.Conditions[1].Type = "NotReady", "0 of 2 completed", "InstanceReady"
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&status)
	if err != nil {
		return err
	}
	u.Object["status"] = fields
	if !s.provisioned {
		return nil
	}
	return unstructured.SetNestedField(u.Object, "kubemark://"+u.GetName(), "spec", "providerID")
}
