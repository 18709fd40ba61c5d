package live

import (
	"context"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth/berth/store"
)

// discoveryTimeout ends the wait for a server that accepts a connection and then says nothing.
const discoveryTimeout = 30 * time.Second

// discover asks which KubeBlocks kinds are served, which needs no right on their definitions.
func (w *Watchers) discover(ctx context.Context) (map[store.Kind]schema.GroupVersionResource, error) {
	ctx, cancel := context.WithTimeout(ctx, discoveryTimeout)
	defer cancel()
	offered, err := w.offered(ctx)
	if err != nil {
		return nil, w.unusable(err)
	}
	served := map[store.Kind]schema.GroupVersionResource{}
	for _, kept := range keptKinds {
		if !kept.Custom {
			continue
		}
		resource, err := w.resourceOf(ctx, kept, offered)
		if err != nil {
			return nil, w.unusable(err)
		}
		if !resource.Empty() {
			served[kept.Kind] = resource
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.running { // While Run follows the definitions, its view stands.
		w.served = maps.Clone(served)
	}
	return served, nil
}

// offered returns the resources that the server's discovery documents name.
func (w *Watchers) offered(ctx context.Context) (map[schema.GroupVersionResource]bool, error) {
	var groups metav1.APIGroupList
	if err := w.clients.discover(ctx, "/apis", &groups); err != nil {
		return nil, err
	}
	offered := map[schema.GroupVersionResource]bool{}
	for _, version := range customVersionsAmong(groups.Groups) {
		var list metav1.APIResourceList
		if err := w.clients.discover(ctx, "/apis/"+version.String(), &list); err != nil && !apierrors.IsNotFound(err) {
			return nil, err
		}
		for _, resource := range list.APIResources {
			offered[version.WithResource(resource.Name)] = true
		}
	}
	return offered, nil
}

// resourceOf returns the best resource that serves a kind, or the zero resource. A server that is starting leaves out
// of its discovery documents what it has yet to load, but it answers 404 for the resource itself only once it knows.
// So that is asked before a kind counts as not served, or as no longer served where it was.
func (w *Watchers) resourceOf(ctx context.Context, kept store.KindSpec, offered map[schema.GroupVersionResource]bool,
) (schema.GroupVersionResource, error) {
	known, _ := w.Resource(kept.Kind)
	all := candidates(kept)
	suspect := !kept.Optional && !slices.ContainsFunc(all, func(resource schema.GroupVersionResource) bool { return offered[resource] })
	for _, resource := range all {
		if offered[resource] {
			return resource, nil
		}
		if !suspect && resource != known {
			continue
		}
		switch _, err := w.clients.at(resource, "").list(ctx, metav1.ListOptions{Limit: 1}); {
		case err == nil, apierrors.IsForbidden(err) && resource == known:
			return resource, nil
		case !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err):
			return schema.GroupVersionResource{}, err
		}
	}
	return schema.GroupVersionResource{}, nil
}

func customVersionsAmong(groups []metav1.APIGroup) []schema.GroupVersion {
	wanted := map[schema.GroupVersion]bool{}
	for _, kept := range keptKinds {
		for _, resource := range candidates(kept) {
			wanted[resource.GroupVersion()] = kept.Custom
		}
	}
	var versions []schema.GroupVersion
	for _, group := range groups {
		for _, listed := range group.Versions {
			if version := (schema.GroupVersion{Group: group.Name, Version: listed.Version}); wanted[version] {
				versions = append(versions, version)
			}
		}
	}
	return versions
}
