package kube

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

// informer delivers a custom kind as unstructured objects, and a built-in one as T. It reads those as protobuf, because
// under the race detector their JSON would be the largest cost of a scenario.
func (k Kind[T]) informer(config *rest.Config) cache.SharedIndexInformer {
	example, builtIn := any(new(T)).(runtime.Object)
	if !builtIn {
		return dynamicinformer.NewFilteredDynamicInformer(dynamic.NewForConfigOrDie(config), k.Resource, "", 0, nil, nil).Informer()
	}
	config = rest.CopyConfig(config)
	config.GroupVersion = new(k.Resource.GroupVersion())
	config.APIPath = dynamic.LegacyAPIPathResolverFunc(config.GroupVersion.WithKind(k.Name))
	config.ContentType = runtime.ContentTypeProtobuf
	config.NegotiatedSerializer = scheme.Codecs.WithoutConversion()
	client, err := rest.RESTClientFor(config)
	if err != nil {
		panic(err) // The control plane has made its own clients from this configuration.
	}
	source := cache.NewListWatchFromClient(client, k.Resource.Resource, metav1.NamespaceAll, fields.Everything())
	return cache.NewSharedIndexInformer(source, example, 0, nil)
}
