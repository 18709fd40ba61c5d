package actions

import (
	"context"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth/berth/internal/protocol"
	"github.com/berth/berth/store"
)

func (s *apiServer) CopyHelper(ctx context.Context, helper protocol.LiveObject, hostname string) (func(context.Context) error, error) {
	key := store.KeyOf(helper.Fact)
	get, err := s.to(http.MethodGet, key)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	var old corev1.Pod
	if err := get.Do(ctx).Into(&old); err != nil {
		return nil, err
	}
	if old.ResourceVersion != helper.Version {
		return nil, protocol.Stalef("%s has changed", key)
	}
	pods := store.Key{Kind: store.KindPod, Namespace: key.Namespace}
	return func(ctx context.Context) error {
		return s.request(ctx, http.MethodPost, pods, "", runtime.ContentTypeJSON, selecting(&old, hostname))
	}, nil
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
