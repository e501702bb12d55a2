package platform

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/scaletx/scaletx/clusterapi/internal/wellknown"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// Ping sets a group's [wellknown.PingLabel], in the place of any other value. It returns the version that has it.
func (c *Client) Ping(ctx context.Context, id machineapi.ID, value string) (Meta, error) {
	u, err := c.get(ctx, id.Kind, id.Namespace, id.Name)
	if err != nil {
		return Meta{}, err
	}
	labels := orEmpty(u.GetLabels())
	labels[wellknown.PingLabel] = value
	if u, err = c.relabel(ctx, id.Kind, u, labels); err != nil {
		return Meta{}, err
	}
	if u.GetLabels()[wellknown.PingLabel] != value {
		return Meta{}, fmt.Errorf("admission has dropped the label %s", wellknown.PingLabel)
	}
	return MetaOf(u), nil
}

// Unping takes off a group's [wellknown.PingLabel] if it has this value. It reports whether it had, also after an error in the write.
func (c *Client) Unping(ctx context.Context, id machineapi.ID, value string) (found bool, err error) {
	u, err := c.get(ctx, id.Kind, id.Namespace, id.Name)
	if err != nil || u.GetLabels()[wellknown.PingLabel] != value {
		return false, err
	}
	labels := u.GetLabels()
	delete(labels, wellknown.PingLabel)
	_, err = c.relabel(ctx, id.Kind, u, labels)
	return true, err
}

// relabel replaces a group's labels, unless that write would start a rollout.
func (c *Client) relabel(ctx context.Context, kind machineapi.Kind, u *unstructured.Unstructured, labels map[string]string) (*unstructured.Unstructured, error) {
	u.SetLabels(labels)
	if c.parser.facts.RewritesTemplates {
		live := &Live{client: c, GroupObjects: GroupObjects{Group: c.parser.Scalable(kind, u, nil)}}
		if err := live.checkTemplate(ctx, u); err != nil {
			return nil, err
		}
	}
	return c.update(ctx, kind, u)
}
