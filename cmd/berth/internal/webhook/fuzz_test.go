package webhook

import (
	"context"
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/internal/loop"
	"github.com/berth/berth/store"
)

// FuzzReview wants every body answered with an error or an allowance, with no panic in the parser or the decision.
func FuzzReview(f *testing.F) {
	const rule = `"affinity":{"podAntiAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":[{"topologyKey":"k","labelSelector":{}}]}}`
	f.Add(reviewOf(pod))
	f.Add(reviewOf(cluster, `"operation":"UPDATE"`, `"oldObject":`+cluster))
	f.Add(reviewOf(`{"apiVersion":"apps.kubeblocks.io/v1","kind":"Cluster","metadata":{"name":"new"},"spec":{"componentSpecs":[` +
		`{"name":"db","componentDef":"db","replicas":2,"resources":{"requests":{"cpu":"1e3"}},"schedulingPolicy":{` + rule + `}}]}}`))
	f.Add(reviewOf(`{"apiVersion":"batch/v1","kind":"Job","metadata":{"name":"j","labels":{"extensions.kubeblocks.io/addon-name":"a"}},` +
		`"spec":{"template":{"spec":{` + rule + `,` + containers + `}}}}`))
	f.Add(reviewOf(`{"apiVersion":"operations.kubeblocks.io/v1alpha1","kind":"OpsRequest","metadata":{"generateName":"r-"},"spec":` +
		`{"type":"RebuildInstance","clusterName":"a","rebuildFrom":[{"componentName":"db","instances":[{"name":"a-db-0"}]}]}}`))
	facts := store.New(
		&store.Node{Meta: store.Meta{Name: "n1"}, Labels: map[string]string{"k": "v"}, Ready: true, MaxPods: 10},
		&store.Pod{Meta: store.Meta{Namespace: "default", Name: "other"}, Node: "n1"},
		&store.Cluster{Meta: store.Meta{Namespace: "default", Name: "a"}},
		&store.ComponentDefinition{Meta: store.Meta{Name: "db"}, Usability: store.Usability{Phase: "Available"}},
	).Snapshot()
	f.Fuzz(func(t *testing.T, body string) {
		h := newHarness(t)
		h.Decide = func(_ context.Context, review model.Review) (loop.Reviewed, error) {
			decisions, _ := fsm.Admit(model.DefaultSettings(), facts.With(), review)
			return loop.Reviewed{At: &loop.Moment{}, Review: review, Decisions: decisions}, nil
		}

		response := h.post(body)

		require.Empty(t, h.log.String(), "only a panic or a late answer is logged")
		if response.Code != http.StatusOK {
			require.Equal(t, http.StatusBadRequest, response.Code)
			require.NotContains(t, response.Body.String(), secret)
			return
		}
		var review admissionv1.AdmissionReview
		require.NoError(t, json.Unmarshal(response.Body.Bytes(), &review))
		require.True(t, review.Response.Allowed)
	})
}
