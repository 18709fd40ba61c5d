package live

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/berth/berth/store"
)

// podServer stands in for an API server that serves pods alone. Unlike a real one, it can be told whether to stream
// lists and when to expire a watch.
type podServer struct {
	config  *rest.Config
	streams bool
	content atomic.Pointer[podContent]
	// expire ends the open watch with "410 Gone", which makes its client list again.
	expire chan struct{}
}

type podContent struct {
	stream []byte
	pages  [][]byte
}

func encode(t testing.TB, kind string, obj runtime.Object) []byte {
	obj.GetObjectKind().SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(kind))
	wire, err := runtime.Encode(protobuf.NewSerializer(scheme, scheme), obj)
	require.NoError(t, err)
	return wire
}

func frame(t testing.TB, eventType, kind string, obj runtime.Object) []byte {
	event, err := (&metav1.WatchEvent{Type: eventType, Object: runtime.RawExtension{Raw: encode(t, kind, obj)}}).Marshal()
	require.NoError(t, err)
	var framed bytes.Buffer
	_, err = protobuf.LengthDelimitedFramer.NewFrameWriter(&framed).Write(event)
	require.NoError(t, err)
	return framed.Bytes()
}

func (s *podServer) set(t testing.TB, pods ...corev1.Pod) {
	const version = "2000000"
	content := new(podContent)
	if s.streams {
		for i := range pods {
			content.stream = append(content.stream, frame(t, "ADDED", "Pod", &pods[i])...)
		}
		end := metav1.ObjectMeta{ResourceVersion: version, Annotations: map[string]string{metav1.InitialEventsAnnotationKey: "true"}}
		content.stream = append(content.stream, frame(t, "BOOKMARK", "Pod", &corev1.Pod{ObjectMeta: end})...)
	} else {
		for start := 0; start < len(pods); start += pageSize {
			page := &corev1.PodList{ListMeta: metav1.ListMeta{ResourceVersion: version}, Items: pods[start:min(start+pageSize, len(pods))]}
			if start+pageSize < len(pods) {
				page.Continue = fmt.Sprint(len(content.pages) + 1)
			}
			content.pages = append(content.pages, encode(t, "PodList", page))
		}
	}
	s.content.Store(content)
}

func newPodServer(t testing.TB, streams bool, pods ...corev1.Pod) *podServer {
	s := &podServer{streams: streams, expire: make(chan struct{})}
	s.set(t, pods...)
	gone := frame(t, "ERROR", "Status", &metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusGone, Reason: metav1.StatusReasonExpired,
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query, content := r.URL.Query(), s.content.Load()
		streaming := query.Get("sendInitialEvents") == "true"
		w.Header().Set("Content-Type", runtime.ContentTypeProtobuf)
		switch {
		case !strings.HasPrefix(r.Header.Get("Accept"), runtime.ContentTypeProtobuf), streaming && !streams:
			http.Error(w, "not supported", http.StatusBadRequest)
		case query.Get("watch") == "true":
			if streaming {
				_, _ = w.Write(content.stream)
			}
			w.(http.Flusher).Flush()
			select {
			case <-s.expire:
				_, _ = w.Write(gone)
			case <-r.Context().Done():
			}
		case query.Get("limit") == "" || query.Get("resourceVersion") == "0":
			http.Error(w, "a list must be paged", http.StatusBadRequest)
		default:
			page, _ := strconv.Atoi(query.Get("continue"))
			_, _ = w.Write(content.pages[page])
		}
	}))
	t.Cleanup(server.Close)
	s.config = &rest.Config{Host: server.URL}
	return s
}

// watchPods runs the pod informer alone, and returns once it has synced.
func (s *podServer) watchPods(t testing.TB, emit func(store.Change)) (pods *informer, stop func()) {
	w, err := New(s.config, Options{})
	require.NoError(t, err)
	resource, _ := w.Resource(store.KindPod)
	pods = w.newInformer(store.KindPod, w.clients.at(resource, ""), "", emit)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	synced := make(chan struct{})
	running.Go(func() { pods.run(ctx, func() { close(synced) }) })
	<-synced
	return pods, func() {
		cancel()
		running.Wait()
	}
}

const replicasPerApp = 10

// realisticPod is a running bystander of about 4 KB. One app in ten has an anti-affinity rule.
func realisticPod(i int) *corev1.Pod {
	app := fmt.Sprintf("service-%05d", i/replicasPerApp)
	asked := corev1.ResourceList{"cpu": resource.MustParse("250m"), "memory": resource.MustParse("256Mi")}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: fmt.Sprintf("team-%03d", i/1000), Name: fmt.Sprintf("%s-6d4cf56db6-%05d", app, i), ResourceVersion: fmt.Sprint(1_000_000 + i),
			UID:    types.UID(fmt.Sprintf("00000000-0000-0000-0000-%012d", i)),
			Labels: map[string]string{"app.kubernetes.io/name": app, "pod-template-hash": "6d4cf56db6", "tier": "backend"},
			ManagedFields: []metav1.ManagedFieldsEntry{
				{Manager: "kubelet", FieldsV1: metav1.NewFieldsV1(`{"f:` + strings.Repeat("x", 1500) + `":{}}`)},
			},
		},
		Spec:   corev1.PodSpec{NodeName: fmt.Sprintf("node-%04d.compute.internal", i%5000)},
		Status: corev1.PodStatus{Phase: corev1.PodRunning},
	}
	for _, name := range []string{"app", "proxy"} {
		container := corev1.Container{
			Name: name, Image: "example.com/" + name, Resources: corev1.ResourceRequirements{Requests: asked, Limits: asked},
		}
		for v := range 20 {
			container.Env = append(container.Env, corev1.EnvVar{Name: fmt.Sprint("SETTING_", v), Value: strings.Repeat("v", 40)})
		}
		pod.Spec.Containers = append(pod.Spec.Containers, container)
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses,
			corev1.ContainerStatus{Name: name, AllocatedResources: asked, Resources: &container.Resources})
	}
	if i/replicasPerApp%10 == 0 {
		terms := []corev1.PodAffinityTerm{
			{TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app.kubernetes.io/name": app}}},
		}
		pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms}}
	}
	return pod
}

func realisticPods(count int) []corev1.Pod {
	pods := make([]corev1.Pod, count)
	for i := range pods {
		pods[i] = *realisticPod(i)
	}
	return pods
}

var listModes = map[string]bool{"paged": false, "streamed": true}
