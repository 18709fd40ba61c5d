package live

import (
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth/berth/store"
)

var keptKinds = store.Kinds()

// knownVersions is in order of preference. KubeBlocks 1.0 serves both with conversion off, and only v1 is whole.
var knownVersions = []string{"v1", "v1alpha1"}

var definitionResource = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}

// candidates lists the resources that may serve a kind, best first. A built-in kind is served by its first.
func candidates(k store.KindSpec) []schema.GroupVersionResource {
	var resources []schema.GroupVersionResource
	for _, group := range k.Groups {
		for _, version := range knownVersions {
			resources = append(resources, schema.GroupVersionResource{Group: group, Version: version, Resource: k.Resource})
		}
	}
	return resources
}

// Rights lists what Run, Get and List need to be allowed, in all namespaces.
func Rights() []authorizationv1.ResourceAttributes {
	var rights []authorizationv1.ResourceAttributes
	grant := func(group, resource, name string, verbs ...string) {
		for _, verb := range verbs {
			rights = append(rights, authorizationv1.ResourceAttributes{Verb: verb, Group: group, Resource: resource, Name: name})
		}
	}
	for _, kept := range keptKinds {
		if kept.Optional {
			continue
		}
		for _, group := range kept.Groups {
			if kept.Fetched {
				grant(group, kept.Resource, "", "get")
			}
			grant(group, kept.Resource, "", "list", "watch")
			if kept.Custom {
				grant(definitionResource.Group, definitionResource.Resource, kept.Resource+"."+group, "list", "watch")
			}
		}
	}
	return rights
}
