package live

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/berth/berth/store"
)

// Only the API server's cache has an index of pods by node. A plain list may go to etcd instead, which then returns every
// pod of the cluster. So these lists name a version, which sends them to the cache.
const anyVersion = "0"

// Before etcd 3.4.31 and 3.5.13 the cache moves only when a pod changes, so it may never reach etcd's revision. It is
// asked again after a short pause, and after a long one it is taken to have nothing more to learn.
const (
	shortCachePause = 25 * time.Millisecond
	longCachePause  = 225 * time.Millisecond
)

// CachedPodsOn lists the pods that are bound to a node as the API server's cache has them, however far behind it is.
func (w *Watchers) CachedPodsOn(ctx context.Context, node string) ([]store.Fact, error) {
	facts, _, err := w.podsOn(ctx, node, anyVersion)
	return facts, err
}

// PodsOn lists the pods that are bound to a node now. If the API server cannot tell that its cache is current, the list
// holds what reaches that cache in a quarter of a second, and at least all up to the last change to the given pods.
func (w *Watchers) PodsOn(ctx context.Context, node string, changed ...store.Key) ([]store.Fact, error) {
	// A list of one name is one look-up in etcd, whether or not the pod exists, and it returns etcd's revision.
	byName := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector(metav1.ObjectNameField, "berth").String()}
	now, err := w.listPods(ctx, metav1.NamespaceDefault, byName)
	if err != nil {
		return nil, err
	}
	for _, span := range []time.Duration{shortCachePause, longCachePause} {
		facts, version, err := w.podsOn(ctx, node, anyVersion)
		if err != nil || !before(version, now.ResourceVersion) {
			return facts, err
		}
		select {
		case <-time.After(span):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	least := anyVersion
	for _, key := range changed {
		fact, version, err := w.Get(ctx, key)
		if err != nil {
			return nil, err
		}
		if fact != nil && before(least, version) {
			least = version
		}
	}
	facts, _, err := w.podsOn(ctx, node, least)
	return facts, err
}

// before also holds if either version cannot be read, which then costs only time.
func before(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err != nil || order < 0
}

func (w *Watchers) podsOn(ctx context.Context, node, notOlderThan string) (facts []store.Fact, version string, err error) {
	list, err := w.listPods(ctx, metav1.NamespaceAll, metav1.ListOptions{
		FieldSelector:   fields.OneTermEqualSelector("spec.nodeName", node).String(),
		ResourceVersion: notOlderThan, ResourceVersionMatch: metav1.ResourceVersionMatchNotOlderThan,
	})
	if err != nil {
		return nil, "", err
	}
	for i := range list.Items {
		fact, err := w.converter.Convert(&list.Items[i])
		if err != nil {
			return nil, "", fmt.Errorf("list pods: %w", err)
		}
		facts = append(facts, fact)
	}
	return facts, list.ResourceVersion, nil
}

func (w *Watchers) listPods(ctx context.Context, namespace string, options metav1.ListOptions) (*corev1.PodList, error) {
	ctx, cancel := w.clients.bounded(ctx)
	defer cancel()
	resource, _ := w.Resource(store.KindPod)
	answer, err := w.clients.at(resource, namespace).list(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("list pods: %w", err)
	}
	list, isList := answer.(*corev1.PodList)
	if !isList {
		return nil, fmt.Errorf("list pods: the answer is a %T", answer)
	}
	return list, nil
}
