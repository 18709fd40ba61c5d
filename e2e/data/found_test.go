//go:build data

package data

import (
	"context"
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
)

// layout is what a finished move must leave as it found it. Its fields are exported for the comparison.
type layout struct {
	Spec any
	Pods []string
	// Volumes holds, for each volume, the name of its claim and its reclaim policy.
	Volumes []string
	Claims  []string
}

// state is a database at one moment.
type state struct {
	layout
	pods   map[string]*corev1.Pod
	claims map[string]types.UID
}

// observe leaves out the named volumes.
func (d *database) observe(t *testing.T, except ...string) state {
	t.Helper()
	cluster, err := api.Resource(kb.Clusters.Resource).Namespace(d.namespace).Get(context.Background(), d.name, metav1.GetOptions{})
	require.NoError(t, err)
	s := state{layout: layout{Spec: cluster.Object["spec"]}, pods: map[string]*corev1.Pod{}, claims: map[string]types.UID{}}
	for _, pod := range list(t, kube.Pods, d.namespace, kb.LabelWorkload) {
		if kube.OwnerKind(pod) == kb.InstanceSets.Name {
			s.pods[pod.Name] = pod
		}
	}
	for _, claim := range list(t, kube.Claims, d.namespace, "") {
		s.claims[claim.Name] = claim.UID
	}
	for _, volume := range volumesOf(t, d.namespace) {
		if !slices.Contains(except, volume.Name) {
			s.Volumes = append(s.Volumes, volume.Spec.ClaimRef.Name+" "+string(volume.Spec.PersistentVolumeReclaimPolicy))
		}
	}
	slices.Sort(s.Volumes)
	s.Pods, s.Claims = slices.Sorted(maps.Keys(s.pods)), slices.Sorted(maps.Keys(s.claims))
	return s
}

func claimOf(pod *corev1.Pod) string { return "data-" + pod.Name }

// requireMoved checks that these pods, and no others, have new claims on other nodes, and that all else is as it was.
func (d *database) requireMoved(t *testing.T, before state, moved ...*corev1.Pod) {
	t.Helper()
	after := d.requireAsFound(t, before)
	requireOnlyMoved(t, before, after, moved...)
}

func requireOnlyMoved(t *testing.T, before, after state, moved ...*corev1.Pod) {
	t.Helper()
	kept := maps.Clone(before.claims)
	for _, pod := range moved {
		assert.NotEqual(t, pod.Spec.NodeName, after.pods[pod.Name].Spec.NodeName, "the node of %s", pod.Name)
		assert.NotEqual(t, before.claims[claimOf(pod)], after.claims[claimOf(pod)], "the claim of %s", pod.Name)
		delete(kept, claimOf(pod))
	}
	require.Subset(t, after.claims, kept, "a claim was replaced that was not to move")
}

// requireAsFound checks the rows, and that nothing is left of a move but the named volumes.
func (d *database) requireAsFound(t *testing.T, before state, except ...string) (after state) {
	t.Helper()
	d.requireRows(t)
	// Kubernetes deletes pods, claims and volumes in its own time.
	require.NoError(t, retry(settling, func() error {
		after = d.observe(t, except...)
		difference := cmp.Diff(before.layout, after.layout)
		return unless(difference == "", "the Cluster is not as it was found (-before +after):\n%s", difference)
	}))
	d.assertTidy(t)
	return after
}

// assertTidy checks what berth itself must have undone before it exits.
func (d *database) assertTidy(t *testing.T) {
	t.Helper()
	assert.Empty(t, get(t, kb.Clusters, d.namespace, d.name).Annotations[annotationMove], "the record of a move is left")
	assert.Contains(t, []string{"", "{}"}, get(t, kb.InstanceSets, d.namespace, d.component()).Annotations[kb.AnnotationPins], "a pin is left")
	for _, request := range list(t, kb.OpsRequests, d.namespace, "") {
		assert.True(t, request.Ended(), "the request %s is still %s", request.Name, request.Status.Phase)
	}
	if d.standalone {
		return
	}
	var leftovers []string
	require.NoError(t, retry(settling, func() (err error) {
		leftovers, err = d.product.leftovers(t, d)
		return err
	}))
	assert.Empty(t, leftovers)
}
