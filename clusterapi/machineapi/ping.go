package machineapi

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// PingLabel asks any scaletx that is at work in a group to show itself, by taking the label off. It is not
// an annotation, because MachineDeployment controllers copy those to MachineSets, and Kubermatic's leaves the copy there.
const PingLabel = "scaletx.dev/ping"

// Ping sets a group's [PingLabel], in the place of any other value. It returns the version that has it.
func (c *Client) Ping(ctx context.Context, id ID, value string) (Meta, error) {
	u, err := c.get(ctx, id.Kind, id.Namespace, id.Name)
	if err != nil {
		return Meta{}, err
	}
	labels := orEmpty(u.GetLabels())
	labels[PingLabel] = value
	if u, err = c.relabel(ctx, id.Kind, u, labels); err != nil {
		return Meta{}, err
	}
	if u.GetLabels()[PingLabel] != value {
		return Meta{}, fmt.Errorf("admission has dropped the label %s", PingLabel)
	}
	return MetaOf(u), nil
}

// Unping takes off a group's [PingLabel] if it has this value. It reports whether it had, also after an error in the write.
func (c *Client) Unping(ctx context.Context, id ID, value string) (found bool, err error) {
	u, err := c.get(ctx, id.Kind, id.Namespace, id.Name)
	if err != nil || u.GetLabels()[PingLabel] != value {
		return false, err
	}
	labels := u.GetLabels()
	delete(labels, PingLabel)
	_, err = c.relabel(ctx, id.Kind, u, labels)
	return true, err
}

// relabel replaces a group's labels, unless that write would start a rollout.
func (c *Client) relabel(ctx context.Context, kind Kind, u *unstructured.Unstructured, labels map[string]string) (*unstructured.Unstructured, error) {
	u.SetLabels(labels)
	if c.rewritesTemplates {
		live := &Live{client: c, Family: Family{Group: c.parseScalable(kind, u)}}
		if err := live.checkTemplate(ctx, u); err != nil {
			return nil, err
		}
	}
	return c.update(ctx, kind, u)
}
