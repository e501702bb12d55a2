package rig

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/util/cert"

	"github.com/scaletx/scaletx/clusterapi/hack/rig/ec2"
)

// AWSProviderVariable holds the path of the manager binary of OpenShift's machine-api-provider-aws.
const AWSProviderVariable = "SCALETX_OPENSHIFT_AWS_PROVIDER"

const awsCredentials = "aws-cloud-credentials" //nolint:gosec // It is the name of a Secret.

// awsProviderSpec is that of every group on OpenShift. The real provider and the rig's own actuator both
// take it. The first finds the group's behaviour by the tag, and the second by the field pool.
func awsProviderSpec(group string) string {
	return fmt.Sprintf(`{apiVersion: machine.openshift.io/v1beta1, kind: AWSMachineProviderConfig, pool: %s, tags: [{name: %s, value: %[1]s}],
    instanceType: %[3]s, placement: {region: %s, availabilityZone: %s}, credentialsSecret: {name: %s},
    ami: {id: ami-1}, subnet: {id: subnet-1}, securityGroups: [{id: sg-1}]}`, group, ec2.GroupTag, ec2.InstanceType, ec2.Region, ec2.Zone, awsCredentials)
}

// infrastructureCRD stands in for OpenShift's. The provider reads its endpoints from the object of this kind.
const infrastructureCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: infrastructures.config.openshift.io}
spec:
  group: config.openshift.io
  scope: Cluster
  names: {kind: Infrastructure, plural: infrastructures}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`

// AWSCluster is OpenShift with its real AWS provider, on a fake EC2. Its groups ignore [GroupSpec.Cloud].
//
// It has no scheduler and no node controller. So its Nodes, which are all light, run no pod and stay Ready.
type AWSCluster struct {
	*Cluster
	EC2      *ec2.Server
	Provider *Process
}

// NewAWSCluster starts a control plane, and runs the binary at provider on it. Instances join until ctx ends.
func (r *Rig) NewAWSCluster(ctx context.Context, prefix, provider string) (*AWSCluster, error) {
	p, err := startPlane(ctx, "aws", r.etcd)
	if err != nil {
		return nil, err
	}
	p.cloud = &cloud{pools: map[types.NamespacedName]*pool{}} // It is never started.
	c := &AWSCluster{Cluster: &Cluster{Name: prefix + "-" + rand.String(4), Management: p, Workload: p, Platform: OpenShift}}
	c.EC2 = ec2.Start(func(i ec2.Instance) {
		_ = p.Create(ctx, lightNode(i.Name, i.Group, i.ProviderID())) // A failure shows as a Machine that never joins.
	})
	if err := c.start(ctx, provider); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *AWSCluster) start(ctx context.Context, provider string) (err error) {
	p := c.Management
	if err := errors.Join(p.installMachineAPI(OpenShift), p.installCRDs([]byte(infrastructureCRD))); err != nil {
		return err
	}
	// Without these objects the provider would call the real EC2, so it starts only after them.
	if err := c.pointAtTheFake(ctx); err != nil {
		return err
	}
	if _, err := p.run(c.Name, "openshift", "--kubeconfig="+p.Kubeconfig, "--machine-controller=false"); err != nil {
		return err
	}
	health := "127.0.0.1:" + Port()
	c.Provider, err = Run(c.Name+"-provider", append([]string{"AWS_EC2_METADATA_DISABLED=true"}, roomy...), provider,
		"--kubeconfig="+p.Kubeconfig, "--namespace="+c.Name, "--metrics-bind-address=0", "--health-addr="+health, "--feature-gates=MachineAPIMigration=false")
	if err != nil {
		return err
	}
	p.processes = append(p.processes, c.Provider)
	return c.Provider.Await(ctx, healthy("http://"+health+"/readyz"))
}

// pointAtTheFake gives the provider the fake's address and certificate, and credentials that are good nowhere else.
func (c *AWSCluster) pointAtTheFake(ctx context.Context) error {
	bundle, err := cert.EncodeCertificates(c.EC2.Certificate())
	if err != nil {
		return err
	}
	var endpoints []any
	for _, service := range []string{"ec2", "elasticloadbalancing", "sts"} {
		endpoints = append(endpoints, map[string]any{"name": service, "url": c.EC2.URL})
	}
	const managed = "openshift-config-managed"
	return c.Management.Create(ctx,
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: c.Name}},
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: managed}},
		&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: managed, Name: "kube-cloud-config"}, Data: map[string]string{"ca-bundle.pem": string(bundle)}},
		&corev1.Secret{ObjectMeta: c.meta(awsCredentials), StringData: map[string]string{"aws_access_key_id": "dummy", "aws_secret_access_key": "dummy"}},
		&unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "config.openshift.io/v1", "kind": "Infrastructure", "metadata": map[string]any{"name": "cluster"},
			"status": map[string]any{"platformStatus": map[string]any{"type": "AWS", "aws": map[string]any{"region": ec2.Region, "serviceEndpoints": endpoints}}},
		}})
}

// Close ends the control plane, the provider and the fake.
func (c *AWSCluster) Close() {
	c.Management.Stop()
	c.EC2.Close()
}
