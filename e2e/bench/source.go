package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/berth/berth/e2e/internal/controlplane"
)

// source stands in on loopback for the API server of a cluster that is too large to run. It serves one client at a
// time, keeps no history and checks no precondition. It takes the two writes that repair an install.
type source struct {
	*bench
	*httptest.Server
	kubeconfig string

	mu    sync.Mutex
	fleet *fleet
	// streams is whether it serves streaming lists.
	streams bool
	version int
	// bystanders holds the fleet's pods, encoded, and generations how often each has been replaced.
	bystanders  [][]byte
	generations []int
	replaced    int
	lastBinding time.Time
	// objects holds all else, by resource and name.
	objects map[string]map[string]metav1.Object
	// watches holds the open watch of each resource.
	watches map[string]*stream
}

type stream struct {
	*bufio.Writer
	response http.Flusher
	end      chan struct{}
}

func (s *stream) flush() {
	_ = s.Flush() // The client may have gone.
	s.response.Flush()
}

func (b *bench) newSource(pods int) *source {
	s := &source{
		bench: b, fleet: newFleet(pods), streams: true, version: 1_000_000, generations: make([]int, pods),
		objects: map[string]map[string]metav1.Object{}, watches: map[string]*stream{},
	}
	for i := range pods {
		s.bystanders = append(s.bystanders, s.stamp(s.fleet.pod(i, 0)))
	}
	for i := range s.fleet.nodes {
		s.put("nodes", s.fleet.node(i))
	}
	nodes, controllers := systemNodes()
	for i := range nodes {
		s.put("nodes", nodes[i])
		s.put("pods", controllers[i])
	}
	s.Server = httptest.NewServer(s)
	s.kubeconfig = filepath.Join(must(os.MkdirTemp(b.dir, "")), "kubeconfig")
	check(controlplane.WriteKubeconfig(s.kubeconfig, &rest.Config{Host: s.URL}))
	return s
}

func (s *source) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// stamp gives an object its next version, and encodes it.
func (s *source) stamp(object metav1.Object) []byte {
	s.version++
	object.SetResourceVersion(strconv.Itoa(s.version))
	return encode(object)
}

// send blocks while the client is behind.
func (s *source) send(resource string, how watch.EventType, encoded []byte) {
	if open := s.watches[resource]; open != nil {
		_, _ = open.Write(wires[resource].event(how, encoded))
	}
}

func (s *source) flush(resource string) {
	if open := s.watches[resource]; open != nil {
		open.flush()
	}
}

func (s *source) put(resource string, object metav1.Object) {
	how := watch.Modified
	if s.objects[resource] == nil {
		s.objects[resource] = map[string]metav1.Object{}
	}
	if s.objects[resource][object.GetName()] == nil {
		how = watch.Added
	}
	s.objects[resource][object.GetName()] = object
	s.send(resource, how, s.stamp(object))
	s.flush(resource)
}

func (s *source) add(objects ...runtime.Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, object := range objects {
		kinds, _, err := scheme.Scheme.ObjectKinds(object)
		check(err)
		resource, _ := meta.UnsafeGuessKindToResource(kinds[0])
		s.put(resource.Resource, object.(metav1.Object))
	}
}

func (s *source) remove(resource string, object metav1.Object) {
	delete(s.objects[resource], object.GetName())
	s.send(resource, watch.Deleted, s.stamp(object))
	s.flush(resource)
}

func (s *source) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	parts := strings.Split(r.URL.Path, "/")
	if parts = parts[slices.Index(parts, "v1")+slices.Index(parts, "v1alpha1")+2:]; len(parts) > 2 && parts[0] == "namespaces" {
		parts = parts[2:]
	}
	resource := parts[0]
	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	switch {
	case r.URL.Path == "/apis":
		_, _ = io.WriteString(w, `{"apiVersion":"v1","kind":"APIGroupList"}`)
	case resource == "selfsubjectaccessreviews":
		_, _ = io.WriteString(w, `{"status":{"allowed":true}}`)
	case resource == "events" && r.Method == http.MethodPost:
		w.WriteHeader(http.StatusCreated)
	case len(parts) > 1:
		s.serveObject(w, r, resource, parts[1])
	case r.FormValue("watch") == "true":
		s.serveWatch(w, r, resource)
	default:
		s.serveList(w, r, resource)
	}
}

func (s *source) serveObject(w http.ResponseWriter, r *http.Request, resource, name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var body corev1.Binding // A patch of annotations reads as one too.
	object := s.objects[resource][name]
	switch {
	case object == nil:
		w.WriteHeader(http.StatusNotFound)
		_, _ = fmt.Fprintf(w, `{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"NotFound","code":404,"details":{"name":%q}}`, name)
	case r.Method == http.MethodGet:
		w.Header().Set("Content-Type", wires[resource].contentType())
		_, _ = w.Write(wires[resource].object(encode(object)))
	case json.NewDecoder(r.Body).Decode(&body) != nil:
		w.WriteHeader(http.StatusBadRequest)
	case r.Method == http.MethodPatch:
		object.SetAnnotations(body.Annotations)
		s.put(resource, object)
	default:
		s.runToCompletion(object.(*corev1.Pod), body.Target.Name)
	}
}

func (s *source) runToCompletion(pod *corev1.Pod, node string) {
	pod.Spec.NodeName, s.lastBinding = node, time.Now()
	for _, phase := range []corev1.PodPhase{corev1.PodPending, corev1.PodRunning, corev1.PodSucceeded} {
		pod.Status = corev1.PodStatus{Phase: phase}
		s.put("pods", pod)
	}
	job := s.objects["jobs"][pod.OwnerReferences[0].Name].(*batchv1.Job)
	job.Status = batchv1.JobStatus{Succeeded: 1, Conditions: []batchv1.JobCondition{{Type: batchv1.JobComplete, Status: corev1.ConditionTrue}}}
	s.put("jobs", job)
}

// items returns a list, in parts, since the bystanders are too many to copy for each page.
func (s *source) items(r *http.Request, resource string) (bystanders, others [][]byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, wanted, selective := strings.Cut(r.FormValue("fieldSelector"), "=")
	if plural, group, _ := strings.Cut(wanted, "."); resource == definitions && wires[plural].Group == group {
		return nil, [][]byte{encode(definitionOf(wanted, wires[plural].Version))}
	}
	// The only pods that are asked for by node are those of the system nodes.
	if resource == "pods" && !selective {
		bystanders = s.bystanders
	}
	for _, name := range slices.Sorted(maps.Keys(s.objects[resource])) {
		if pod, isPod := s.objects[resource][name].(*corev1.Pod); !selective || isPod && pod.Spec.NodeName == wanted {
			others = append(others, encode(s.objects[resource][name]))
		}
	}
	return bystanders, others
}

func definitionOf(name, version string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
		"metadata": map[string]any{"name": name, "resourceVersion": "1"},
		"spec":     map[string]any{"versions": []any{map[string]any{"name": version, "served": true}}},
		"status":   map[string]any{"conditions": []any{map[string]any{"type": "Established", "status": "True"}}},
	}}
}

const listVersion = "2"

// serveList pages the bystanders alone. Like the API server, it ignores the limit at the version "0".
func (s *source) serveList(w http.ResponseWriter, r *http.Request, resource string) {
	page, others := s.items(r, resource)
	start, _ := strconv.Atoi(r.FormValue("continue"))
	limit, _ := strconv.Atoi(r.FormValue("limit"))
	head := metav1.ListMeta{ResourceVersion: listVersion}
	if page = page[start:]; 0 < limit && limit < len(page) && r.FormValue("resourceVersion") != "0" {
		page, others, head.Continue = page[:limit], nil, strconv.Itoa(start+limit)
	}
	w.Header().Set("Content-Type", wires[resource].contentType())
	out := bufio.NewWriterSize(w, 64<<10)
	wires[resource].list(out, head, slices.Concat(page, others))
	_ = out.Flush()
}

func (s *source) serveWatch(w http.ResponseWriter, r *http.Request, resource string) {
	format, open := wires[resource], &stream{Writer: bufio.NewWriterSize(w, 64<<10), response: w.(http.Flusher), end: make(chan struct{})}
	w.Header().Set("Content-Type", format.contentType())
	if r.FormValue("sendInitialEvents") == "true" {
		var streams bool
		if s.locked(func() { streams = s.streams }); !streams {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		for _, item := range slices.Concat(s.items(r, resource)) {
			_, _ = open.Write(format.event(watch.Added, item))
		}
		_, _ = open.Write(format.endOfList(listVersion))
	}
	s.locked(func() {
		s.watches[resource] = open
		open.flush()
	})
	select {
	case <-open.end:
	case <-r.Context().Done():
	}
	s.locked(func() {
		if s.watches[resource] == open {
			delete(s.watches, resource)
		}
	})
}
