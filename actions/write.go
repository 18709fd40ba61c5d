package actions

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	volumehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/lru"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/internal/protocol"
	"github.com/berth/berth/store"
)

const (
	fieldManager = "berth"
	// writeTimeout outlasts the ten seconds that the API server gives a webhook by default, so that one which hangs
	// shows as a rejection and not as a write that may have been made. An action that expires may be called off sooner.
	writeTimeout = 15 * time.Second
	// rememberedNodes is more than berth binds to in the time by which an API server's cache can lag.
	rememberedNodes = 1024
)

// apiServer is the protocol.API of a real cluster.
type apiServer struct {
	live   Live
	config *rest.Config
	client rest.Interface
	// lastBound holds, by node, the key of the pod that berth last tried to bind there.
	lastBound *lru.Cache
}

func (s *apiServer) Write(ctx context.Context, a *model.Action, object protocol.LiveObject) error {
	if a.Verb.Records() {
		return s.recordMove(ctx, a, object)
	}
	switch a.Verb {
	case model.Bar, model.LiftBar, model.HandOver, model.CorrectMembers:
		return s.instruct(ctx, a.Execs[0])
	case model.SetReclaimPolicy:
		return s.setReclaimPolicy(ctx, object, a.Policy)
	case model.ReserveVolume:
		return s.reserveVolume(ctx, object)
	case model.EndRequest:
		return s.endRequest(ctx, object)
	case model.SelectNode:
		return s.Annotate(ctx, object, protocol.Annotations{volumehelpers.AnnSelectedNode: &a.Node})
	case model.Bind:
		s.lastBound.Add(a.Node, a.Object.Key)
		return s.send(ctx, http.MethodPost, object, "binding", &corev1.Binding{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Binding"},
			ObjectMeta: metav1.ObjectMeta{
				Namespace: a.Object.Namespace, Name: a.Object.Name, UID: uidOf(object), ResourceVersion: object.Version,
			},
			Target: corev1.ObjectReference{Kind: string(store.KindNode), Name: a.Node},
		})
	case model.AddToleration:
		return s.patch(ctx, object, tolerationSteps(object.Fact.(*store.Pod), a.Tolerations))
	case model.RewritePolicy:
		var steps []patchStep
		for _, edit := range a.Edits {
			steps = append(steps, patchStep{"test", edit.Path, edit.From}, patchStep{"replace", edit.Path, edit.To})
		}
		return s.patch(ctx, object, steps)
	case model.DeletePod, model.DeleteRestore, model.ReplaceHelper, model.RemoveBudget:
		return s.delete(ctx, object)
	case model.CreateRequest:
		requests := store.Key{Kind: store.KindRequest, Namespace: a.Object.Namespace}
		return s.request(ctx, http.MethodPost, requests, "", runtime.ContentTypeJSON, a.Manifest)
	case model.HoldPods, model.ReleasePod:
		return s.writeBudget(ctx, a.Budget, object)
	case model.CreateBackup:
		backups := store.Key{Kind: store.KindBackup, Namespace: a.Object.Namespace}
		return s.request(ctx, http.MethodPost, backups, "", runtime.ContentTypeJSON, a.Manifest)
	case model.Evict:
		return s.send(ctx, http.MethodPost, object, "eviction", &policyv1.Eviction{
			TypeMeta:      metav1.TypeMeta{APIVersion: policyv1.SchemeGroupVersion.String(), Kind: "Eviction"},
			ObjectMeta:    metav1.ObjectMeta{Namespace: a.Object.Namespace, Name: a.Object.Name},
			DeleteOptions: &metav1.DeleteOptions{Preconditions: preconditions(object)},
		})
	}
	return protocol.Finalf("berth has no write %q", a.Verb)
}

func uidOf(object protocol.LiveObject) types.UID { return object.Fact.Metadata().UID }

func preconditions(object protocol.LiveObject) *metav1.Preconditions {
	return &metav1.Preconditions{UID: new(uidOf(object)), ResourceVersion: &object.Version}
}

func tolerationSteps(pod *store.Pod, tolerations []corev1.Toleration) []patchStep {
	if len(pod.Spec.Tolerations) == 0 {
		return []patchStep{{"add", "/spec/tolerations", tolerations}}
	}
	var steps []patchStep
	for _, toleration := range tolerations {
		steps = append(steps, patchStep{"add", "/spec/tolerations/-", toleration})
	}
	return steps
}

func (s *apiServer) Annotate(ctx context.Context, object protocol.LiveObject, changes protocol.Annotations) error {
	type metadata struct {
		UID             types.UID            `json:"uid"`
		ResourceVersion string               `json:"resourceVersion"`
		Annotations     protocol.Annotations `json:"annotations"`
	}
	body := map[string]metadata{"metadata": {uidOf(object), object.Version, changes}}
	return s.request(ctx, http.MethodPatch, store.KeyOf(object.Fact), "", string(types.MergePatchType), body)
}

// patchStep is one operation of a JSON patch.
type patchStep struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// patch applies a JSON patch. Setting the version, unlike testing it, has the server answer a change with a conflict.
func (s *apiServer) patch(ctx context.Context, object protocol.LiveObject, steps []patchStep) error {
	conditions := []patchStep{{"test", "/metadata/uid", uidOf(object)}, {"replace", "/metadata/resourceVersion", object.Version}}
	return s.request(ctx, http.MethodPatch, store.KeyOf(object.Fact), "", string(types.JSONPatchType), append(conditions, steps...))
}

// delete leaves the grace period to the object.
func (s *apiServer) delete(ctx context.Context, object protocol.LiveObject) error {
	return s.send(ctx, http.MethodDelete, object, "", &metav1.DeleteOptions{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "DeleteOptions"}, Preconditions: preconditions(object),
	})
}

func (s *apiServer) send(ctx context.Context, method string, object protocol.LiveObject, subresource string, body runtime.Object) error {
	return s.request(ctx, method, store.KeyOf(object.Fact), subresource, runtime.ContentTypeJSON, body)
}

func (s *apiServer) request(ctx context.Context, method string, key store.Key, subresource, contentType string, body any) error {
	request, err := s.to(method, key)
	if err != nil {
		return err
	}
	text, err := json.Marshal(body)
	if err != nil {
		return protocol.Finalf("%w", err)
	}
	if subresource != "" {
		request.SubResource(subresource)
	} else if method != http.MethodDelete {
		request.Param("fieldManager", fieldManager)
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	return request.SetHeader("Content-Type", contentType).Body(text).Do(ctx).Error()
}

// to starts a request on an object or, with no name, on its collection. client-go must not retry it: by the time
// that the server asks for, the proof is old.
func (s *apiServer) to(method string, key store.Key) (*rest.Request, error) {
	resource, served := s.live.Resource(key.Kind)
	if !served {
		return nil, protocol.Stalef("the kind %s is no longer served", key.Kind)
	}
	root := "/api"
	if resource.Group != "" {
		root = "/apis"
	}
	request := s.client.Verb(method).AbsPath(root, resource.GroupVersion().String()).
		NamespaceIfScoped(key.Namespace, key.Namespace != "").Resource(resource.Resource).
		SetHeader("Accept", runtime.ContentTypeJSON).MaxRetries(0)
	if key.Name != "" {
		request.Name(key.Name)
	}
	return request, nil
}

func (s *apiServer) Read(ctx context.Context, reads []model.Read) ([]protocol.ReadResult, error) {
	var bound []store.Key
	for _, read := range reads {
		if key, found := s.lastBound.Get(read.Node); found {
			bound = append(bound, key.(store.Key))
		}
	}
	return protocol.ReadLive(ctx, s.live, reads, bound...)
}

func (s *apiServer) ReadAhead(ctx context.Context, reads []model.Read) ([]protocol.ReadResult, error) {
	return protocol.ReadAhead(ctx, s.live, reads)
}
