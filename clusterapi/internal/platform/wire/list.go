package wire

import (
	"encoding/json"
	"fmt"
	"io"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "sigs.k8s.io/json"
)

// ReadList decodes the reply to a list request, and passes on each object as it arrives.
// It fails on a list that is cut short, which must not pass for a shorter one.
func ReadList(body io.Reader, yield func(*unstructured.Unstructured)) (meta metav1.ListMeta, err error) {
	decoder := kjson.NewDecoderCaseSensitivePreserveInts(body)
	listed := false
	err = within(decoder, '{', func() error {
		key, err := decoder.Token()
		switch {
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
