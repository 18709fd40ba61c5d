package watching

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/berth/berth/e2e/internal/controlplane"
	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers"
)

var (
	pods        = corev1.SchemeGroupVersion.WithResource("pods")
	oldClusters = schema.GroupVersionResource{Group: "apps.kubeblocks.io", Version: "v1alpha1", Resource: "clusters"}
	clusters    = oldClusters.GroupResource().WithVersion("v1")
	oldRequests = schema.GroupVersionResource{Group: "apps.kubeblocks.io", Version: "v1alpha1", Resource: "opsrequests"}
	requests    = schema.GroupVersionResource{Group: "operations.kubeblocks.io", Version: "v1alpha1", Resource: "opsrequests"}
)

const podSpec = "spec: {containers: [{name: c, image: i}]}"

func patch(t *testing.T, cp *controlplane.ControlPlane, resource schema.GroupVersionResource, key store.Key, operations string) {
	t.Helper()
	_, err := cp.Dynamic.Resource(resource).
		Namespace(key.Namespace).
		Patch(t.Context(), key.Name, types.JSONPatchType, []byte(operations), metav1.PatchOptions{})
	require.NoError(t, err)
}

func reader(t *testing.T, config *rest.Config) *watchers.Watchers {
	w, err := watchers.New(config, watchers.Options{})
	require.NoError(t, err)
	return w
}

func TestChangesArriveThroughWatchesAloneAndOutlastTheServer(t *testing.T) {
	t.Parallel()
	cp := controlplane.ForTest(t, controlplane.Options{})
	pod := inDefault(store.KindPod, "p")
	create(t, cp, pods, pod, podSpec)
	o := observe(t, withRights(t, cp, "berth", watchers.Rights()))
	o.awaitSync(t)
	require.NotNil(t, o.latest(pod), "synced means delivered")
	reads := o.reads.Load()

	patch(t, cp, pods, pod, `[{"op": "add", "path": "/metadata/annotations", "value": {"not": "kept"}}]`)
	patch(t, cp, pods, pod, `[{"op": "add", "path": "/metadata/labels", "value": {"a": "b"}}]`)
	eventually(t, "the label arrives", func() bool { return o.latest(pod).(*store.Pod).Labels == "a=b" })
	assert.Len(t, o.history(pod), 2, "the annotation is no change")
	assert.Equal(t, reads, o.reads.Load())
	assert.Zero(t, o.failures.Load())

	cp.StopAPIServer()
	require.ErrorContains(t, o.Check(t.Context()), "cannot reach the API server at "+cp.Config.Host)
	eventually(t, "the outage is reported", func() bool { return o.logged(`"cannot watch; retrying" kind=Pod `) == 1 })
	require.NoError(t, cp.StartAPIServer(t.Context()))
	require.NoError(t, cp.Client.CoreV1().Pods("default").Delete(t.Context(), "p", metav1.DeleteOptions{}))
	eventually(t, "the deletion arrives", func() bool { return o.latest(pod) == nil })
}

func TestKindsAppearChangeVersionAndVanish(t *testing.T) {
	t.Parallel()
	cp := controlplane.ForTest(t, controlplane.Options{})
	o := observe(t, withRights(t, cp, "berth", watchers.Rights()))
	o.awaitSync(t)
	require.ErrorIs(t, o.Check(t.Context()), watchers.ErrNoKubeBlocks)
	cluster, crd := inDefault(store.KindCluster, "db"), store.Key{Name: clusters.GroupResource().String()}
	serve := func(version int, served bool) {
		patch(t, cp, controlplane.CRDResource, crd,
			fmt.Sprintf(`[{"op": "replace", "path": "/spec/versions/%d/served", "value": %t}]`, version, served))
	}

	define(t, cp, store.KindCluster, oldClusters, "- {name: v1, served: false, storage: false, schema: *any}")
	create(t, cp, oldClusters, cluster, "")
	o.awaitResource(t, store.KindCluster, oldClusters)
	eventually(t, "the Cluster arrives", func() bool { return o.latest(cluster) != nil })
	eventually(t, "KubeBlocks is found", func() bool { return o.Check(t.Context()) == nil })
	stale := reader(t, cp.Config)
	require.NoError(t, stale.Check(t.Context()))

	serve(1, true)
	o.awaitResource(t, store.KindCluster, clusters)
	assert.Len(t, o.history(cluster), 1, "a new version of the same object is no change")
	patch(t, cp, clusters, cluster, `[{"op": "add", "path": "/status", "value": {"phase": "Running"}}]`)
	eventually(t, "the new version is watched", func() bool { return o.latest(cluster).(*store.Cluster).Phase == "Running" })

	serve(0, false)
	eventually(t, "a version that has gone is an error", func() bool {
		fact, _, err := stale.Get(t.Context(), cluster)
		assert.False(t, fact == nil && err == nil, "the Cluster was taken for absent")
		return err != nil
	})

	serve(1, false)
	o.awaitResource(t, store.KindCluster, schema.GroupVersionResource{})
	assert.Nil(t, o.latest(cluster), "nobody deleted it, but it is no longer served")
	serve(1, true)
	o.awaitResource(t, store.KindCluster, clusters)
	assert.NotNil(t, o.latest(cluster))

	require.NoError(t, cp.Dynamic.Resource(controlplane.CRDResource).Delete(t.Context(), crd.Name, metav1.DeleteOptions{}))
	o.awaitResource(t, store.KindCluster, schema.GroupVersionResource{})
	assert.Nil(t, o.latest(cluster))
}

func TestRequestsMoveToTheirNewGroup(t *testing.T) {
	t.Parallel()
	cp := controlplane.ForTest(t, controlplane.Options{})
	before, after := inDefault(store.KindRequest, "before"), inDefault(store.KindRequest, "after")
	define(t, cp, store.KindRequest, oldRequests, "")
	create(t, cp, oldRequests, before, "spec: {clusterRef: db}")
	o := observe(t, cp.Config)
	o.awaitSync(t)
	require.NotNil(t, o.latest(before))

	define(t, cp, store.KindRequest, requests, "")
	create(t, cp, requests, after, "spec: {clusterName: db}")
	o.awaitResource(t, store.KindRequest, requests)
	assert.Nil(t, o.latest(before))
	eventually(t, "the new request arrives", func() bool { return o.latest(after) != nil })
}

func TestAMalformedObjectIsAbsentAndLoggedOnce(t *testing.T) {
	t.Parallel()
	cp := controlplane.ForTest(t, controlplane.Options{})
	bad, good := inDefault(store.KindCluster, "bad"), inDefault(store.KindCluster, "good")
	define(t, cp, store.KindCluster, clusters, "")
	create(t, cp, clusters, bad, "spec: {componentSpecs: SECRET}")
	create(t, cp, clusters, good, "")
	o := observe(t, cp.Config)
	o.awaitSync(t)
	assert.NotNil(t, o.latest(good))
	assert.Empty(t, o.history(bad))

	_, _, err := o.Get(t.Context(), bad)
	require.ErrorContains(t, err, "malformed")
	_, err = o.List(t.Context(), store.KindCluster, "", metav1.ListOptions{})
	require.ErrorContains(t, err, "malformed")
	facts, _, err := o.ReadAll(t.Context())
	require.NoError(t, err)
	assert.Contains(t, facts, o.latest(good))
	logged := o.logged("default/bad")
	assert.Equal(t, 2, logged, "once by Run and once by ReadAll")

	patch(t, cp, clusters, bad, `[{"op": "add", "path": "/metadata/labels", "value": {"a": "b"}}]`)
	patch(t, cp, clusters, bad, `[{"op": "remove", "path": "/spec"}]`)
	eventually(t, "the mended object arrives", func() bool { return o.latest(bad) != nil })
	assert.Equal(t, logged, o.logged("default/bad"))

	patch(t, cp, clusters, good, `[{"op": "add", "path": "/spec", "value": "SECRET"}]`)
	eventually(t, "the spoilt object goes", func() bool { return o.latest(good) == nil })
	assert.Zero(t, o.logged("SECRET"))
}

func TestLiveReads(t *testing.T) {
	t.Parallel()
	cp := controlplane.ForTest(t, controlplane.Options{})
	w := reader(t, withRights(t, cp, "berth", watchers.Rights()))
	const count = 251 // more than one page
	for i := range count {
		create(t, cp, pods, inDefault(store.KindPod, fmt.Sprint("p", i)), podSpec)
	}

	fact, version, err := w.Get(t.Context(), inDefault(store.KindPod, "p7"))
	require.NoError(t, err)
	live, err := cp.Client.CoreV1().Pods("default").Get(t.Context(), "p7", metav1.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, live.UID, fact.Metadata().UID)
	assert.Equal(t, live.ResourceVersion, version)

	listed, err := w.List(t.Context(), store.KindPod, "default", metav1.ListOptions{})
	require.NoError(t, err)
	assert.Len(t, listed, count)
	listed, err = w.List(t.Context(), store.KindPod, "", metav1.ListOptions{FieldSelector: "metadata.name=p7"})
	require.NoError(t, err)
	assert.Equal(t, []store.Fact{fact}, listed)

	define(t, cp, store.KindCluster, clusters, "")
	create(t, cp, clusters, inDefault(store.KindCluster, "db"), "")
	for key, exists := range map[store.Key]bool{
		{Kind: store.KindNamespace, Name: "default"}: true,
		{Kind: store.KindNode, Name: "absent"}:       false,
		inDefault(store.KindJob, "absent"):           false,
		inDefault(store.KindClaim, "absent"):         false,
		inDefault(store.KindCluster, "db"):           true,
		inDefault(store.KindCluster, "absent"):       false,
		inDefault(store.KindRestore, "unserved"):     false,
	} {
		fact, _, err := w.Get(t.Context(), key)
		require.NoError(t, err, key)
		assert.Equal(t, exists, fact != nil, key)
	}
}

func TestMissingRights(t *testing.T) {
	t.Parallel()
	cp := controlplane.ForTest(t, controlplane.Options{})
	define(t, cp, store.KindCluster, clusters, "")
	create(t, cp, clusters, inDefault(store.KindCluster, "db"), "")

	viewer := withRights(t, cp, "viewer", slices.DeleteFunc(watchers.Rights(), func(r authorizationv1.ResourceAttributes) bool {
		return r.Verb != "list" || r.Name != "" || r.Resource == "nodes"
	}))
	facts, unread, err := reader(t, viewer).ReadAll(t.Context())
	require.NoError(t, err)
	assert.Len(t, unread, 1)
	assert.True(t, apierrors.IsForbidden(unread[store.KindNode]))
	assert.True(t, slices.ContainsFunc(facts, func(f store.Fact) bool { return f.Kind() == store.KindCluster }))

	o := observe(
		t,
		withRights(t, cp, "blind",
			slices.DeleteFunc(watchers.Rights(), func(r authorizationv1.ResourceAttributes) bool { return r.Resource == "nodes" })),
	)
	eventually(t, "the watch has been refused again", func() bool { return o.failures.Load() >= 2 })
	assert.Equal(t, 1, o.logged("forbidden"))
	assert.False(t, o.Synced())

	viewer.BearerToken = "expired"
	require.ErrorContains(t, reader(t, viewer).Check(t.Context()), "does not accept these credentials")
}

func TestEventsAreWatchedIfTheyMayBe(t *testing.T) {
	t.Parallel()
	cp := controlplane.ForTest(t, controlplane.Options{})
	events := schema.GroupVersionResource{Version: "v1", Resource: "events"}
	post := func(name, eventType string) store.Key {
		key := inDefault(store.KindEvent, name)
		create(t, cp, events, key, "reason: FailedMount\ninvolvedObject: {kind: Pod, namespace: default, name: p}\ntype: "+eventType)
		return key
	}
	create(t, cp, pods, inDefault(store.KindPod, "p"), podSpec)
	listed := post("listed", "Warning")

	old := observe(t, withRights(t, cp, "old", watchers.Rights()))
	old.awaitSync(t)
	assert.Nil(t, old.latest(listed))
	assert.Equal(t, 1, old.logged("may not list and watch Events"))
	assert.Zero(t, old.failures.Load())

	o := observe(t, cp.Config)
	o.awaitSync(t)
	require.NotNil(t, o.latest(listed))
	facts, _, err := reader(t, cp.Config).ReadAll(t.Context())
	require.NoError(t, err)
	assert.Contains(t, facts, o.latest(listed))

	normal, watched := post("normal", "Normal"), post("watched", "Warning")
	eventually(t, "the warning arrives", func() bool { return o.latest(watched) != nil })
	assert.Empty(t, o.history(normal))
	require.NoError(t, cp.Client.CoreV1().Events("default").Delete(t.Context(), "listed", metav1.DeleteOptions{}))
	eventually(t, "its expiry arrives", func() bool { return o.latest(listed) == nil })
}
