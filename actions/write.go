package actions

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	volumehelpers "k8s.io/component-helpers/storage/volume"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/store"
)

const fieldManager = "berth"

func (x *Executor) write(ctx context.Context, a *fsm.Action, object sighting) error {
	switch a.Verb {
	case fsm.SelectNode:
		return x.annotate(ctx, object, annotations{volumehelpers.AnnSelectedNode: &a.Node})
	case fsm.Bind:
		return x.send(ctx, http.MethodPost, object, "binding", &corev1.Binding{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Binding"},
			ObjectMeta: metav1.ObjectMeta{Namespace: a.Object.Namespace, Name: a.Object.Name, UID: object.uid(), ResourceVersion: object.version},
			Target:     corev1.ObjectReference{Kind: string(store.KindNode), Name: a.Node},
		})
	case fsm.AddToleration:
		return x.patch(ctx, object, tolerationSteps(object.fact.(*store.Pod), a.Tolerations))
	case fsm.RewritePolicy:
		var steps []patchStep
		for _, edit := range a.Edits {
			steps = append(steps, patchStep{"test", edit.Path, edit.From}, patchStep{"replace", edit.Path, edit.To})
		}
		return x.patch(ctx, object, steps)
	case fsm.WritePin, fsm.ReleasePin:
		return x.annotate(ctx, object, annotations{store.AnnotationPins: pinsAfter(a, object)})
	case fsm.DeletePod, fsm.DeleteRestore:
		return x.delete(ctx, object)
	case fsm.ReplaceHelper:
		return x.replaceHelper(ctx, object, a.Node)
	case fsm.Evict:
		return x.send(ctx, http.MethodPost, object, "eviction", &policyv1.Eviction{
			TypeMeta:      metav1.TypeMeta{APIVersion: policyv1.SchemeGroupVersion.String(), Kind: "Eviction"},
			ObjectMeta:    metav1.ObjectMeta{Namespace: a.Object.Namespace, Name: a.Object.Name},
			DeleteOptions: &metav1.DeleteOptions{Preconditions: object.preconditions()},
		})
	}
	return finalError{fmt.Errorf("berth has no write %q", a.Verb)}
}

// charge counts the attempt in its ledger, once however often it is tried. It reports whether that made the action's
// own write too: a re-pin races with the start of a pod, so a pin goes in the same patch as the count on its InstanceSet.
func (x *Executor) charge(ctx context.Context, t *task, seen map[store.Key]sighting) (wrote bool, err error) {
	a, charge := t.action, t.action.Charge
	holder := seen[charge.Holder.Key]
	ledger, _ := store.LedgerOf(holder.fact)
	switch recorded := ledger.Operations[charge.Operation]; {
	case ledger.Unreadable:
		return false, stalef("the ledger on %s has become unreadable", charge.Holder.Key)
	case t.charging && recorded == charge.Entry:
		t.charged = true
		return false, nil
	case recorded.Request == charge.Entry.Request && recorded.Attempts >= charge.Entry.Attempts:
		return false, stalef("the ledger on %s has moved on", charge.Holder.Key)
	}
	changes := annotations{store.AnnotationLedger: new(ledger.With(charge.Operation, charge.Entry).Annotation())}
	withPin := charge.Holder.Key == a.Object.Key && (a.Verb == fsm.WritePin || a.Verb == fsm.ReleasePin)
	if withPin {
		changes[store.AnnotationPins] = pinsAfter(a, holder)
	}
	err = x.annotate(ctx, holder, changes)
	t.charged, t.charging = err == nil, t.charging || unconfirmed(err)
	t.unsure = t.unsure || withPin && unconfirmed(err)
	return withPin && err == nil, err
}

// pinsAfter returns the annotation with every other pod's entry kept, or nil if none is left.
func pinsAfter(a *fsm.Action, workload sighting) *string {
	pins := workload.fact.(*store.Workload).Pins.Without(a.Pod)
	if a.Verb == fsm.WritePin {
		pins[a.Pod] = a.Node
	}
	if len(pins) == 0 {
		return nil
	}
	return new(pins.Annotation())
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

// annotations are changes to an object's; a nil value removes one.
type annotations map[string]*string

func (x *Executor) annotate(ctx context.Context, object sighting, changes annotations) error {
	type metadata struct {
		UID             types.UID   `json:"uid"`
		ResourceVersion string      `json:"resourceVersion"`
		Annotations     annotations `json:"annotations"`
	}
	body := map[string]metadata{"metadata": {object.uid(), object.version, changes}}
	return x.request(ctx, http.MethodPatch, store.KeyOf(object.fact), "", string(types.MergePatchType), body)
}

// patchStep is one operation of a JSON patch.
type patchStep struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// patch applies a JSON patch. Setting the version, unlike testing it, has the server answer a change with a conflict.
func (x *Executor) patch(ctx context.Context, object sighting, steps []patchStep) error {
	steps = append([]patchStep{{"test", "/metadata/uid", object.uid()}, {"replace", "/metadata/resourceVersion", object.version}}, steps...)
	return x.request(ctx, http.MethodPatch, store.KeyOf(object.fact), "", string(types.JSONPatchType), steps)
}

// delete leaves the grace period to the object.
func (x *Executor) delete(ctx context.Context, object sighting) error {
	return x.send(ctx, http.MethodDelete, object, "", &metav1.DeleteOptions{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "DeleteOptions"}, Preconditions: object.preconditions(),
	})
}

func (x *Executor) send(ctx context.Context, method string, object sighting, subresource string, body runtime.Object) error {
	return x.request(ctx, method, store.KeyOf(object.fact), subresource, runtime.ContentTypeJSON, body)
}

func (x *Executor) request(ctx context.Context, method string, key store.Key, subresource, contentType string, body any) error {
	request, err := x.to(method, key)
	if err != nil {
		return err
	}
	text, err := json.Marshal(body)
	if err != nil {
		return finalError{err}
	}
	if subresource != "" {
		request.SubResource(subresource)
	} else if method != http.MethodDelete {
		request.Param("fieldManager", fieldManager)
	}
	return request.SetHeader("Content-Type", contentType).Body(text).Do(ctx).Error()
}

// to starts a request on an object or, with no name, on its collection. client-go must not retry it: by the time
// that the server asks for, the proof is old.
func (x *Executor) to(method string, key store.Key) (*rest.Request, error) {
	resource, served := x.live.Resource(key.Kind)
	if !served {
		return nil, stalef("the kind %s is no longer served", key.Kind)
	}
	root := "/api"
	if resource.Group != "" {
		root = "/apis"
	}
	request := x.client.Verb(method).AbsPath(root, resource.GroupVersion().String()).
		NamespaceIfScoped(key.Namespace, key.Namespace != "").Resource(resource.Resource).
		SetHeader("Accept", runtime.ContentTypeJSON).MaxRetries(0)
	if key.Name != "" {
		request.Name(key.Name)
	}
	return request, nil
}
