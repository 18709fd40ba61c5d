package actions

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/internal/protocol"
	"github.com/berth/berth/store"
)

func (c *cluster) writeTo(object store.Fact, action model.Action) error {
	action.Object = store.RefOf(object)
	return c.api.Write(c.t.Context(), &action, protocol.LiveObject{Fact: object, Version: "7"})
}

func TestEachVerbMakesOneConditionalRequest(t *testing.T) {
	const (
		plain, merge, steps = "application/json", "application/merge-patch+json", "application/json-patch+json"
		conditions          = `"uid":"uid","resourceVersion":"7"`
		conditionSteps      = `{"op":"test","path":"/metadata/uid","value":"uid"},` +
			`{"op":"replace","path":"/metadata/resourceVersion","value":"7"}`
		deletion = `{"apiVersion":"v1","kind":"DeleteOptions","preconditions":{` + conditions + `}}`
	)
	gpu := []corev1.Toleration{{Key: "gpu"}}
	pod := &store.Pod{Meta: named("a-db-2"), Spec: &store.PodSpec{}}
	tolerant := &store.Pod{Meta: pod.Meta, Spec: &store.PodSpec{Policy: store.Policy{Tolerations: []corev1.Toleration{{Key: "own"}}}}}
	edits := []model.Edit{{Path: "/spec/a~1b", From: `o"ld`, To: "new"}}
	for name, test := range map[string]struct {
		object store.Fact
		action model.Action
		want   call
	}{
		"select a node": {&store.Claim{Meta: named("data")}, model.Action{Verb: model.SelectNode, Node: "n1"}, call{
			"PATCH", "/api/v1/namespaces/shop/persistentvolumeclaims/data", merge,
			`{"metadata":{` + conditions + `,"annotations":{"volume.kubernetes.io/selected-node":"n1"}}}`,
		}},
		"bind": {pod, model.Action{Verb: model.Bind, Node: "n1"}, call{
			"POST", podPath + "/binding", plain,
			`{"apiVersion":"v1","kind":"Binding","metadata":{"namespace":"shop","name":"a-db-2",` + conditions + `},` +
				`"target":{"kind":"Node","name":"n1"}}`,
		}},
		"add a first toleration": {pod, model.Action{Verb: model.AddToleration, Tolerations: gpu}, call{
			"PATCH", podPath, steps, `[` + conditionSteps + `,{"op":"add","path":"/spec/tolerations","value":[{"key":"gpu"}]}]`,
		}},
		"add a further toleration": {tolerant, model.Action{Verb: model.AddToleration, Tolerations: gpu}, call{
			"PATCH", podPath, steps, `[` + conditionSteps + `,{"op":"add","path":"/spec/tolerations/-","value":{"key":"gpu"}}]`,
		}},
		"rewrite": {&store.Cluster{Meta: named("new")}, model.Action{Verb: model.RewritePolicy, Edits: edits}, call{
			"PATCH", "/apis/apps.kubeblocks.io/v1/namespaces/shop/clusters/new", steps,
			`[` + conditionSteps + `,{"op":"test","path":"/spec/a~1b","value":"o\"ld"},{"op":"replace","path":"/spec/a~1b","value":"new"}]`,
		}},
		"delete a pod":    {pod, model.Action{Verb: model.DeletePod}, call{"DELETE", podPath, plain, deletion}},
		"delete a helper": {pod, model.Action{Verb: model.ReplaceHelper}, call{"DELETE", podPath, plain, deletion}},
		"delete a Restore": {&store.Restore{Meta: named("r")}, model.Action{Verb: model.DeleteRestore}, call{
			"DELETE", "/apis/dataprotection.kubeblocks.io/v1/namespaces/shop/restores/r", plain, deletion,
		}},
		"evict": {pod, model.Action{Verb: model.Evict}, call{
			"POST", podPath + "/eviction", plain,
			`{"apiVersion":"policy/v1","kind":"Eviction","metadata":{"namespace":"shop","name":"a-db-2"},` +
				`"deleteOptions":{"preconditions":{` + conditions + `}}}`,
		}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			require.NoError(t, c.writeTo(test.object, test.action))
			require.Equal(t, []string{test.want.String()}, c.requests())
			assert.Equal(t, test.want.contentType, c.received()[0].contentType)
			assert.JSONEq(t, test.want.body, c.received()[0].body)
		})
	}
}

func TestAnUnknownVerbOrKindMakesNoRequest(t *testing.T) {
	c := newCluster(t)
	require.EqualError(t, c.writeTo(&store.Pod{Meta: named("p")}, model.Action{Verb: "Reboot"}), `berth has no write "Reboot"`)
	require.ErrorContains(t, c.writeTo(&store.Backup{Meta: named("b")}, model.Action{Verb: model.DeleteRestore}), "no longer served")
	assert.Empty(t, c.requests())
}

func TestTheCopyOfAHelper(t *testing.T) {
	helper := func(version string) *corev1.Pod {
		return &corev1.Pod{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
			ObjectMeta: metav1.ObjectMeta{
				Namespace: "shop", Name: "a-db-2", UID: "uid", ResourceVersion: version,
				Labels: map[string]string{"ops": "rebuild"}, Annotations: map[string]string{"note": "kept"},
				OwnerReferences: []metav1.OwnerReference{{Name: "rebuild", Controller: new(true), BlockOwnerDeletion: new(true)}},
			},
			Spec: corev1.PodSpec{
				NodeSelector: map[string]string{corev1.LabelHostname: "n3", "pool": "db"},
				Containers:   []corev1.Container{{Name: "rebuild", Args: []string{secret}}},
			},
			Status: corev1.PodStatus{Phase: corev1.PodPending},
		}
	}
	copyHelper := func(t *testing.T, version string) (*cluster, func(context.Context) error, error) {
		c := newCluster(t)
		c.answer = func(received call) any { return map[string]any{"GET": helper(version)}[received.method] }
		create, err := c.api.CopyHelper(t.Context(), protocol.LiveObject{Fact: &store.Pod{Meta: named("a-db-2")}, Version: "7"}, "host-3")
		return c, create, err
	}

	t.Run("changes only the hostname", func(t *testing.T) {
		c, create, err := copyHelper(t, "7")
		require.NoError(t, err)
		require.NoError(t, create(t.Context()))
		require.Equal(t, []string{"GET " + podPath, "POST /api/v1/namespaces/shop/pods"}, c.requests())
		want, made := helper(""), new(corev1.Pod)
		want.UID, want.Status, want.OwnerReferences[0].BlockOwnerDeletion = "", corev1.PodStatus{}, nil
		want.Spec.NodeSelector[corev1.LabelHostname] = "host-3"
		require.NoError(t, json.Unmarshal([]byte(c.received("POST")[0].body), made))
		assert.Equal(t, want, made)
	})
	t.Run("leaves one that changed after the proof", func(t *testing.T) {
		_, _, err := copyHelper(t, "8")
		require.ErrorContains(t, err, "has changed")
	})
}

func TestAnnotationsAreOneConditionalPatch(t *testing.T) {
	c := newCluster(t)
	workload := protocol.LiveObject{Fact: &store.Workload{Meta: named("a-db")}, Version: "7"}
	require.NoError(t, c.api.Annotate(t.Context(), workload, protocol.Annotations{"set": new("value"), "removed": nil}))
	require.Equal(t, []string{"PATCH " + workloadPath}, c.requests())
	assert.Equal(t, "application/merge-patch+json", c.received()[0].contentType)
	assert.JSONEq(t, `{"metadata":{"uid":"uid","resourceVersion":"7","annotations":{"set":"value","removed":null}}}`, c.received()[0].body)
}

func TestRightsFollowTheSettings(t *testing.T) {
	events, binding := right{Verb: "create", Resource: "events"}, right{Verb: "create", Resource: "pods", Subresource: "binding"}
	eviction := right{Verb: "create", Resource: "pods", Subresource: "eviction"}
	assert.Equal(t, []right{events}, Rights(model.Settings{DryRun: true, MoveStarted: true}))
	assert.Equal(t, []right{events}, Rights(model.Settings{Disabled: model.Repairs()}))
	assert.Contains(t, Rights(model.Settings{}), binding)
	assert.NotContains(t, Rights(model.Settings{Disabled: []model.Repair{model.Place}}), binding)
	assert.NotContains(t, Rights(model.Settings{}), eviction)
	assert.Contains(t, Rights(model.Settings{MoveStarted: true}), eviction)
	assert.NotContains(t, Rights(model.Settings{MoveStarted: true, Disabled: []model.Repair{model.Repin}}), eviction)
}
