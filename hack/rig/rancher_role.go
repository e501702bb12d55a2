package rig

import (
	"context"
	"errors"
	"fmt"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The rules are those that Rancher makes in pkg/controllers/capr/autoscaler/rbac.go.

const rancherAccount = "rancher-autoscaler"

var readVerbs = []string{"get", "list", "watch"}

// StallRole keeps new Machines and MachineDeployments out of User's role until resume is called.
// The real Rancher adds them only when it next reconciles the Cluster.
func (r *Rancher) StallRole() (resume func()) { return r.role.stall() }

func (r *Rancher) createRole(ctx context.Context) error {
	c := r.cluster
	r.User = "system:serviceaccount:" + c.Name + ":" + rancherAccount
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: c.Name, Name: rancherAccount}}
	local, global := c.meta(rancherAccount), metav1.ObjectMeta{Name: c.Name + "-" + rancherAccount}
	return c.Management.Create(ctx,
		&corev1.ServiceAccount{ObjectMeta: local},
		&rbacv1.ClusterRole{ObjectMeta: global, Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{string(ClusterAPI)}, Resources: []string{"machinedeployments", "machinepools", "machines", "machinesets"}, Verbs: readVerbs},
		}},
		&rbacv1.ClusterRoleBinding{ObjectMeta: global, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: global.Name}, Subjects: subjects},
		&rbacv1.Role{ObjectMeta: local},
		&rbacv1.RoleBinding{ObjectMeta: local, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: local.Name}, Subjects: subjects})
}

// namespacedRules returns the rules for the objects that exist now. While there is no Machine, its rule has no names, and so allows all.
func (r *Rancher) namespacedRules(ctx context.Context) ([]rbacv1.PolicyRule, error) {
	var deployments clusterv1.MachineDeploymentList
	var machines clusterv1.MachineList
	api, ours := r.cluster.Management.Client, client.InNamespace(r.cluster.Name)
	if err := errors.Join(api.List(ctx, &deployments, ours), api.List(ctx, &machines, ours)); err != nil {
		return nil, err
	}
	var deploymentNames, machineNames []string
	for i := range deployments.Items {
		deploymentNames = append(deploymentNames, deployments.Items[i].Name)
	}
	for i := range machines.Items {
		machineNames = append(machineNames, machines.Items[i].Name)
	}
	write := func(resource string, names []string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{APIGroups: []string{string(ClusterAPI)}, Resources: []string{resource}, Verbs: []string{"get", "update", "patch"}, ResourceNames: names}
	}
	rules := []rbacv1.PolicyRule{write("machinedeployments", deploymentNames), write("machinedeployments/scale", deploymentNames), write("machines", machineNames)}
	if len(deployments.Items) > 0 {
		template := deployments.Items[0].Spec.Template.Spec.InfrastructureRef
		rules = append(rules, rbacv1.PolicyRule{APIGroups: []string{template.APIGroup}, Resources: []string{strings.ToLower(template.Kind) + "s"}, Verbs: readVerbs})
	}
	return rules, nil
}

func (r *Rancher) refreshRole(ctx context.Context) error {
	rules, err := r.namespacedRules(ctx)
	if err != nil {
		return err
	}
	return r.cluster.Management.Client.Update(ctx, &rbacv1.Role{ObjectMeta: r.cluster.meta(rancherAccount), Rules: rules})
}

// RoleIsCurrent returns an error until the API server lets User update every Machine and MachineDeployment that exists.
func (r *Rancher) RoleIsCurrent(ctx context.Context) error {
	rules, err := r.namespacedRules(ctx)
	if err != nil {
		return err
	}
	for _, rule := range rules {
		resource, subresource, _ := strings.Cut(rule.Resources[0], "/")
		for _, name := range rule.ResourceNames {
			review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: r.User, ResourceAttributes: &authorizationv1.ResourceAttributes{
				Namespace: r.cluster.Name, Verb: "update", Group: string(ClusterAPI), Resource: resource, Subresource: subresource, Name: name,
			}}}
			if err := r.cluster.Management.Create(ctx, review); err != nil {
				return err
			}
			if !review.Status.Allowed {
				return fmt.Errorf("the role does not name %s %s yet", resource, name)
			}
		}
	}
	return nil
}
