package rig

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"sync"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// HeldScale stops a write to /scale at a known point: the webhook has changed the quantity, and the API server has stored nothing yet.
type HeldScale struct {
	copied, released chan struct{}
	release          func()
}

// HoldScale has the webhook hold the next request that is not a dry run, until [HeldScale.Release]. The API server waits for 10 seconds.
func (r *Rancher) HoldScale() *HeldScale {
	h := &HeldScale{copied: make(chan struct{}), released: make(chan struct{})}
	h.release = sync.OnceFunc(func() { close(h.released) })
	r.mu.Lock()
	defer r.mu.Unlock()
	r.hold = h
	return h
}

// Wait returns once the webhook has copied the count to the quantity.
func (h *HeldScale) Wait(ctx context.Context) error {
	if !receive(ctx, h.copied) {
		return errors.New("nothing was written to /scale")
	}
	return nil
}

// Release lets the webhook admit the request. It may be called again.
func (h *HeldScale) Release() { h.release() }

func (r *Rancher) startWebhook(ctx context.Context) error {
	server := httptest.NewUnstartedServer(http.HandlerFunc(r.admit))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	config := &registrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: r.cluster.Name + "-rancher"},
		Webhooks: []registrationv1.ValidatingWebhook{{
			Name: "rancher.rig.scaletx.dev", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(registrationv1.SideEffectClassNoneOnDryRun),
			ClientConfig:      registrationv1.WebhookClientConfig{URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})},
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: r.cluster.Name}},
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Update},
				Rule:       registrationv1.Rule{APIGroups: []string{string(ClusterAPI)}, APIVersions: []string{"v1beta2"}, Resources: []string{"machinedeployments/scale"}},
			}},
		}},
	}
	context.AfterFunc(ctx, func() {
		_ = r.cluster.Management.Client.Delete(context.WithoutCancel(ctx), config) // The rig may have stopped.
		server.CloseClientConnections()
		server.Close()
	})
	return r.cluster.Management.Create(ctx, config.DeepCopy())
}

// admit allows every request. Copying the count is a side effect, which stays even if the API server then turns the request down.
func (r *Rancher) admit(w http.ResponseWriter, in *http.Request) {
	var review admissionv1.AdmissionReview
	var scale autoscalingv1.Scale
	err := json.NewDecoder(in.Body).Decode(&review)
	if err == nil {
		err = json.Unmarshal(review.Request.Object.Raw, &scale)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if hold := r.copyCount(&scale, *review.Request.DryRun); hold != nil {
		close(hold.copied)
		receive(in.Context(), hold.released)
	}
	review.Request, review.Response = nil, &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review) //nolint:errchkjson // The API server may have left.
}

// copyCount returns the hold that the request is subject to, or nil.
func (r *Rancher) copyCount(scale *autoscalingv1.Scale, dryRun bool) (hold *HeldScale) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if dryRun {
		r.dryRuns++
		return nil
	}
	r.quantities[scale.Name] = scale.Spec.Replicas
	r.pools.trigger()
	hold, r.hold = r.hold, nil
	return hold
}

// awaitWebhook sends dry runs until one reaches the webhook, since the API server takes a moment to load a new one.
func (r *Rancher) awaitWebhook(ctx context.Context, md *clusterv1.MachineDeployment) error {
	ctx, cancel := context.WithTimeout(ctx, installTimeout)
	defer cancel()
	return Until(ctx, func(ctx context.Context) error {
		scale := &autoscalingv1.Scale{ObjectMeta: r.cluster.meta(md.Name), Spec: autoscalingv1.ScaleSpec{Replicas: *md.Spec.Replicas}}
		if err := r.cluster.Management.Client.SubResource("scale").Update(ctx, md, client.WithSubResourceBody(scale), client.DryRunAll); err != nil {
			return err
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.dryRuns == 0 {
			return errors.New("the API server does not call Rancher's webhook")
		}
		return nil
	})
}
