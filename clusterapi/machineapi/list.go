package machineapi

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "sigs.k8s.io/json"
)

// each makes one list request, and passes on its objects as they arrive. The dynamic
// client would hold them all at once, at ten times their size, and decode each twice.
func (c *Client) each(ctx context.Context, gvr schema.GroupVersionResource, namespace string, options metav1.ListOptions,
	yield func(*unstructured.Unstructured),
) (metav1.ListMeta, error) {
	if c.rest == nil {
		list, err := c.dynamic.Resource(gvr).Namespace(namespace).List(ctx, options)
		for i := 0; err == nil && i < len(list.Items); i++ {
			yield(&list.Items[i])
		}
		return metav1.ListMeta{}, err
	}
	body, err := c.rest.Get().AbsPath("/apis", gvr.Group, gvr.Version).NamespaceIfScoped(namespace, namespace != "").Resource(gvr.Resource).
		SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion).SetHeader("Accept", "application/json").Stream(ctx)
	if err != nil {
		return metav1.ListMeta{}, err
	}
	defer func() { _ = body.Close() }()
	return readList(body, yield)
}

// readList fails on a list that is cut short, which must not pass for a shorter one.
func readList(body io.Reader, yield func(*unstructured.Unstructured)) (meta metav1.ListMeta, err error) {
	decoder := kjson.NewDecoderCaseSensitivePreserveInts(body)
	listed := false
	err = within(decoder, '{', func() error {
		switch key, err := decoder.Token(); {
		case err != nil:
			return err
		case key == "metadata":
			return decoder.Decode(&meta)
		case key != "items":
			return decoder.Decode(new(json.RawMessage))
		}
		listed = true
		return within(decoder, '[', func() error {
			u := &unstructured.Unstructured{}
			err := decoder.Decode(&u.Object)
			if err == nil {
				yield(u)
			}
			return err
		})
	})
	if err == nil && !listed {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return meta, fmt.Errorf("the reply is not a whole list: %w", err)
	}
	return meta, nil
}

// within calls next for each member of the object or array that opens next.
func within(decoder kjson.Decoder, opening json.Delim, next func() error) error {
	token, err := decoder.Token()
	if err == nil && token != opening {
		err = fmt.Errorf("it has %v in place of %v", token, opening)
	}
	for err == nil && decoder.More() {
		err = next()
	}
	if err == nil {
		_, err = decoder.Token()
	}
	return err
}
