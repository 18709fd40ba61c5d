package actions

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth/berth/store"
)

// replaceHelper deletes an unbound helper and makes it again, alike but for its hostname selector. KubeBlocks knows
// the helper by name alone and makes it anew if it is missing, so whatever goes wrong after the delete is harmless.
func (x *Executor) replaceHelper(ctx context.Context, helper sighting, hostname string) error {
	key := store.KeyOf(helper.fact)
	get, err := x.to(http.MethodGet, key)
	if err != nil {
		return err
	}
	var old corev1.Pod
	if err := get.Do(ctx).Into(&old); err != nil {
		return stalef("%s could not be read again", key)
	}
	if old.ResourceVersion != helper.version {
		return stalef("%s has changed", key)
	}
	if err := x.delete(ctx, helper); err != nil {
		return err
	}
	key.Name = ""
	switch err := x.request(ctx, http.MethodPost, key, "", runtime.ContentTypeJSON, selecting(&old, hostname)); {
	case apierrors.IsAlreadyExists(err):
		return finalError{errors.New("KubeBlocks made the helper again first")}
	case err != nil:
		return finalError{fmt.Errorf("the old one is deleted, but %s", describe(err))}
	}
	return nil
}

func selecting(old *corev1.Pod, hostname string) *corev1.Pod {
	pod := &corev1.Pod{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: string(store.KindPod)},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: old.Namespace, Name: old.Name, Labels: old.Labels, Annotations: old.Annotations, OwnerReferences: old.OwnerReferences,
		},
		Spec: old.Spec,
	}
	// Some clusters let only those who may write an owner's finalizers block its deletion.
	for i := range pod.OwnerReferences {
		pod.OwnerReferences[i].BlockOwnerDeletion = nil
	}
	if pod.Spec.NodeSelector == nil {
		pod.Spec.NodeSelector = map[string]string{}
	}
	pod.Spec.NodeSelector[corev1.LabelHostname] = hostname
	return pod
}
