package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// sampleServer lists and watches the sample dump as an API server would, and fails the test on any write.
type sampleServer struct {
	t       *testing.T
	mu      sync.Mutex
	objects []unstructured.Unstructured
	// forbids takes a resource and a namespace, which is "" for all.
	forbids    func(resource, namespace string) bool
	podUpdates chan unstructured.Unstructured
	kubeconfig string
}

var sampleKinds = map[string]string{
	"namespaces":                "Namespace",
	"nodes":                     "Node",
	"pods":                      "Pod",
	"jobs":                      "Job",
	"persistentvolumeclaims":    "PersistentVolumeClaim",
	"persistentvolumes":         "PersistentVolume",
	"storageclasses":            "StorageClass",
	"csidrivers":                "CSIDriver",
	"csinodes":                  "CSINode",
	"csistoragecapacities":      "CSIStorageCapacity",
	"volumeattachments":         "VolumeAttachment",
	"poddisruptionbudgets":      "PodDisruptionBudget",
	"customresourcedefinitions": "CustomResourceDefinition",
	"clusters":                  "Cluster",
	"instancesets":              "InstanceSet",
	"addons":                    "Addon",
	"events":                    "Event",
}

var sampleCustomResources = map[string]string{
	"apps.kubeblocks.io/v1": "clusters", "workloads.kubeblocks.io/v1": "instancesets", "extensions.kubeblocks.io/v1alpha1": "addons",
}

// serveSample starts a server, for a user whose context has the namespace shop.
func serveSample(t *testing.T, forbids func(resource, namespace string) bool) *sampleServer {
	s := &sampleServer{t: t, objects: sampleObjects(t), forbids: forbids, podUpdates: make(chan unstructured.Unstructured)}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.kubeconfig = filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(s.kubeconfig, fmt.Appendf(nil, `{apiVersion: v1, kind: Config, current-context: c,
		clusters: [{name: c, cluster: {server: %q}}], contexts: [{name: c, context: {cluster: c, namespace: shop}}]}`, server.URL), 0o600))
	return s
}

func forbidsNothing(string, string) bool { return false }

func (s *sampleServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	assert.Equal(s.t, http.MethodGet, r.Method)
	w.Header().Set("Content-Type", "application/json")
	send := func(value any) { _ = json.NewEncoder(w).Encode(value) }
	refuse := func(code int, reason metav1.StatusReason) {
		w.WriteHeader(code)
		send(
			metav1.Status{
				TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
				Status:   "Failure",
				Code:     int32(code),
				Reason:   reason,
				Message:  r.URL.Path + " is " + string(reason),
			},
		)
	}
	path := strings.TrimPrefix(strings.TrimPrefix(r.URL.Path, "/apis/"), "/api/")
	version, resource, namespace := filepath.Dir(path), filepath.Base(path), ""
	if before, after, scoped := strings.Cut(version, "/namespaces/"); scoped {
		version, namespace = before, after
	}
	switch {
	case path == "/apis":
		var groups metav1.APIGroupList
		for version := range sampleCustomResources {
			groups.Groups = append(
				groups.Groups,
				metav1.APIGroup{Name: filepath.Dir(version), Versions: []metav1.GroupVersionForDiscovery{{Version: filepath.Base(version)}}},
			)
		}
		send(groups)
	case sampleCustomResources[path] != "":
		send(metav1.APIResourceList{APIResources: []metav1.APIResource{{Name: sampleCustomResources[path]}}})
	case s.forbids(resource, namespace):
		refuse(http.StatusForbidden, metav1.StatusReasonForbidden)
	case r.URL.Query().Has("sendInitialEvents"):
		refuse(http.StatusUnprocessableEntity, metav1.StatusReasonInvalid)
	case r.URL.Query().Has("watch"):
		s.stream(w, r, resource)
	default:
		s.mu.Lock()
		defer s.mu.Unlock()
		items := slices.DeleteFunc(slices.Clone(s.objects), func(o unstructured.Unstructured) bool {
			return o.GetKind() != sampleKinds[resource] || namespace != "" && o.GetNamespace() != namespace
		})
		send(
			map[string]any{
				"apiVersion": version,
				"kind":       sampleKinds[resource] + "List",
				"metadata":   metav1.ListMeta{ResourceVersion: "1"},
				"items":      items,
			},
		)
	}
}

func (s *sampleServer) stream(w http.ResponseWriter, r *http.Request, resource string) {
	var updates chan unstructured.Unstructured
	if resource == "pods" {
		updates = s.podUpdates
	}
	for version := 2; ; version++ {
		w.(http.Flusher).Flush()
		select {
		case <-r.Context().Done():
			return
		case pod := <-updates:
			pod.SetResourceVersion(fmt.Sprint(version))
			_ = json.NewEncoder(w).Encode(map[string]any{"type": "MODIFIED", "object": &pod})
		}
	}
}

// edit changes what later lists return, and returns the object as it then is.
func (s *sampleServer) edit(uid types.UID, change func(*unstructured.Unstructured)) unstructured.Unstructured {
	s.mu.Lock()
	defer s.mu.Unlock()
	object := &s.objects[slices.IndexFunc(s.objects, func(o unstructured.Unstructured) bool { return o.GetUID() == uid })]
	change(object)
	return *object.DeepCopy()
}

func (s *sampleServer) run(args string) printed {
	return printedBy(s.t, nil, append(strings.Fields(args), "--kubeconfig", s.kubeconfig)...)
}

func TestALiveClusterExplainsAsItsDumpDoes(t *testing.T) {
	server := serveSample(t, forbidsNothing)
	dumped, live := printedBy(t, nil, "explain", "-f", sampleDump, "-o", "json"), server.run("explain -A -o json")
	assert.Equal(t, dumped.code, live.code)
	assert.Equal(t, dumped.report(t).Operations, live.report(t).Operations)
	assert.Equal(t, []string{"redis", "orders"}, server.run("explain -o json").subjects(t), "the context's namespace")
	assert.Equal(t, 1, server.run("explain -n default -o json").report(t).BlockedElsewhere)
	assert.Contains(t, server.run("explain cluster/books").err, "try -n default")
	assert.Equal(t, "cluster/orders\n:4\n", printedBy(t, nil, "__complete", "explain", "--kubeconfig", server.kubeconfig, "cluster/").out)
}

func TestRightsInOneNamespaceGiveWhatCanBeConcluded(t *testing.T) {
	server := serveSample(t, func(resource, namespace string) bool { return resource != "nodes" && namespace != "shop" })
	p := server.run("explain -o json")
	assert.Equal(t, 1, p.code)
	r := p.report(t)
	require.Len(t, r.Operations, 1)
	assert.Equal(t, "Undecided", r.Operations[0].Verdict)
	assert.True(t, r.Missing.Forbidden)
	assert.Contains(t, server.run("explain").out, "These credentials may not list every")

	p = server.run("explain -n default")
	assert.Equal(t, 2, p.code, "with no pod in view there is no answer")
	assert.Contains(t, p.err, "pods is Forbidden")
}
