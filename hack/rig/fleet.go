package rig

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Fleet is many copies of the objects that real controllers have made for one group with
// one Node, with their conditions and managedFields. No controller looks after the copies.
type Fleet struct {
	Groups, MachinesEach int

	namespace, group string
	originals        map[string]original
}

type original struct{ name, uid, text string }

// fleetKinds has owners before what they own. From Machine on, there is one for each Machine.
var fleetKinds = []schema.GroupVersionKind{
	clusterv1.GroupVersion.WithKind("Cluster"), hollowMachine.GroupVersion().WithKind("HollowMachineTemplate"),
	clusterv1.GroupVersion.WithKind("MachineDeployment"), clusterv1.GroupVersion.WithKind("MachineSet"),
	corev1.SchemeGroupVersion.WithKind("Node"), clusterv1.GroupVersion.WithKind("Machine"), hollowMachine,
}

// Fleet reads the group's objects. The group must be a MachineDeployment with one joined Machine, and alone in its cluster.
func (g *Group) Fleet(ctx context.Context) (Fleet, error) {
	f := Fleet{namespace: g.ID.Namespace, group: g.ID.Name, originals: map[string]original{}}
	for _, kind := range fleetKinds {
		list, plane, choice := &unstructured.UnstructuredList{}, g.Cluster.Management, client.ListOption(client.InNamespace(f.namespace))
		if list.SetGroupVersionKind(kind); kind.Kind == "Node" {
			plane, choice = g.Cluster.Workload, client.MatchingLabels{GroupLabel: f.group}
		}
		if err := plane.Client.List(ctx, list, choice); err != nil || len(list.Items) != 1 {
			return f, fmt.Errorf("%s has %d of the kind %s: %w", g.ID, len(list.Items), kind.Kind, err)
		}
		u := &list.Items[0]
		u.SetResourceVersion("1")
		u.SetGeneration(1)
		if _, has, _ := unstructured.NestedInt64(u.Object, "status", "observedGeneration"); has {
			_ = unstructured.SetNestedField(u.Object, int64(1), "status", "observedGeneration")
		}
		text, err := json.Marshal(u.Object)
		if err != nil {
			return f, err
		}
		f.originals[kind.Kind] = original{u.GetName(), string(u.GetUID()), string(text)}
	}
	return f, nil
}

// Of returns the fleet at a size.
func (f Fleet) Of(groups, machinesEach int) Fleet {
	f.Groups, f.MachinesEach = groups, machinesEach
	return f
}

// MachineName is also the name of the Machine's Node.
func (f Fleet) MachineName(group, machine int) string {
	return fmt.Sprintf("g%05d-set-m%d", group, machine)
}

// render returns one copy. uids has those that a server has given so far, by kind.
func (f Fleet) render(kind string, group, machine int, uids map[string]string) string {
	name, shared := fmt.Sprintf("g%05d", group), `"kind":"HollowMachineTemplate","name":"`+f.group+`"`
	pairs := []string{
		shared, shared, `"pool":"` + f.group, `"pool":"` + f.group, `"replicas":1,`, fmt.Sprintf(`"replicas":%d,`, f.MachinesEach),
		f.originals["Machine"].name, f.MachineName(group, machine), f.originals["MachineSet"].name, name + "-set", f.group, name,
	}
	for i, k := range fleetKinds[2:] {
		if i < 2 {
			pairs = append(pairs, f.originals[k.Kind].uid, cmp.Or(uids[k.Kind], fmt.Sprintf("%08d-0000-4000-8000-%012d", i, group)))
		} else {
			pairs = append(pairs, f.originals[k.Kind].uid, cmp.Or(uids[k.Kind], fmt.Sprintf("%08d-%04d-4000-8000-%012d", i, machine, group)))
		}
	}
	text := f.originals[kind].text
	for i := 0; i < len(pairs); i += 2 {
		// A marker keeps a later pair from replacing part of an earlier one's result.
		text = strings.ReplaceAll(text, pairs[i], string(rune(i+1)))
	}
	for i := 0; i < len(pairs); i += 2 {
		text = strings.ReplaceAll(text, string(rune(i+1)), pairs[i+1])
	}
	return text
}

// NewBareCluster starts an API server that has the fleet, and no controller, scheduler or schema.
func (r *Rig) NewBareCluster(ctx context.Context, f Fleet) (*Cluster, error) {
	p, err := startPlane(ctx, "bare", r.etcd)
	if err != nil {
		return nil, err
	}
	var crds strings.Builder
	for _, kind := range fleetKinds {
		if kind.Group != "" {
			fmt.Fprintf(&crds, bareCRD, strings.ToLower(kind.Kind)+"s", kind.Group, kind.Kind, kind.Version)
		}
	}
	if err := p.installCRDs([]byte(crds.String())); err != nil {
		return nil, err
	}
	create := func(text string) (uid string, err error) {
		u := &unstructured.Unstructured{}
		if err = u.UnmarshalJSON([]byte(text)); err == nil {
			u.SetResourceVersion("")
			err = p.Create(ctx, u)
		}
		return string(u.GetUID()), err
	}
	err = p.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: f.namespace}})
	for i := 0; err == nil && i < 2; i++ {
		_, err = create(f.originals[fleetKinds[i].Kind].text)
	}
	var workers errgroup.Group
	workers.SetLimit(8)
	for group := range f.Groups {
		workers.Go(func() (err error) {
			uids := map[string]string{}
			for machine := range f.MachinesEach {
				for _, kind := range fleetKinds[2+2*min(machine, 1):] {
					if uids[kind.Kind], err = create(f.render(kind.Kind, group, machine, uids)); err != nil {
						return err
					}
				}
			}
			return nil
		})
	}
	return &Cluster{Name: f.namespace, Management: p, Workload: p, Platform: ClusterAPI}, cmp.Or(err, workers.Wait())
}

// bareCRD has no status subresource, so that one request stores a whole object.
const bareCRD = `---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]s.%[2]s}
spec:
  group: %[2]s
  names: {plural: %[1]s, kind: %[3]s}
  scope: Namespaced
  versions:
  - name: %[4]s
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
    subresources: {scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}}
`
