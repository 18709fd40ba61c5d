package live

import (
	"context"
	"errors"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"
)

// pageSize bounds how many untrimmed objects a list holds at once: the page being trimmed and the one being fetched.
const pageSize = 250

// scheme holds the types that berth decodes into.
var scheme = func() *runtime.Scheme {
	s := runtime.NewScheme()
	utilruntime.Must(errors.Join(corev1.AddToScheme(s), batchv1.AddToScheme(s), policyv1.AddToScheme(s), storagev1.AddToScheme(s)))
	addDefinitions(s)
	return s
}()

// endpoint reads one resource.
type endpoint interface {
	get(ctx context.Context, name string) (runtime.Object, error)
	list(ctx context.Context, options metav1.ListOptions) (runtime.Object, error)
	watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error)
}

// clients share one connection. Built-in kinds travel as protobuf, and KubeBlocks's as JSON.
type clients struct {
	typed   map[schema.GroupVersion]rest.Interface
	dynamic dynamic.Interface
	// timeout is the configuration's limit for one request, which must not cut a watch short.
	timeout time.Duration
}

func newClients(base *rest.Config) (*clients, error) {
	config := rest.CopyConfig(base)
	// The default limit of five requests a second would stretch a paged list to minutes, and nothing here polls.
	config.QPS, config.RateLimiter, config.Timeout = -1, nil, 0
	connection, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	c := &clients{typed: map[schema.GroupVersion]rest.Interface{}, timeout: base.Timeout}
	if c.dynamic, err = dynamic.NewForConfigAndClient(config, connection); err != nil {
		return nil, err
	}
	addTyped := func(version schema.GroupVersion, accept string) error {
		config := rest.CopyConfig(config)
		config.GroupVersion, config.APIPath = &version, "/apis"
		if version.Group == "" {
			config.APIPath = "/api"
		}
		config.ContentType, config.AcceptContentTypes = runtime.ContentTypeJSON, accept
		config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
		client, err := rest.RESTClientForConfigAndClient(config, connection)
		c.typed[version] = client
		return err
	}
	errs := []error{addTyped(definitionResource.GroupVersion(), runtime.ContentTypeJSON)}
	for _, kept := range keptKinds {
		if version := candidates(kept)[0].GroupVersion(); !kept.Custom && c.typed[version] == nil {
			errs = append(errs, addTyped(version, runtime.ContentTypeProtobuf+","+runtime.ContentTypeJSON))
		}
	}
	return c, errors.Join(errs...)
}

// at returns the endpoint of a resource in one namespace, or in all for "".
func (c *clients) at(resource schema.GroupVersionResource, namespace string) endpoint {
	if client, isTyped := c.typed[resource.GroupVersion()]; isTyped {
		return typedEndpoint{client: client, resource: resource.Resource, namespace: namespace}
	}
	return dynamicEndpoint{c.dynamic.Resource(resource).Namespace(namespace)}
}

func (c *clients) discover(ctx context.Context, path string, into runtime.Object) error {
	return c.typed[definitionResource.GroupVersion()].Get().AbsPath(path).Timeout(c.timeout).Do(ctx).Into(into)
}

// bounded applies the configuration's limit for one request.
func (c *clients) bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	if c.timeout <= 0 {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, c.timeout)
}

// eachItem visits the objects of a consistent list, a page at a time, and returns the list's resourceVersion.
// It asks for no resourceVersion, because at "0" the server ignores the limit and sends everything at once.
func (c *clients) eachItem(ctx context.Context, from endpoint, options metav1.ListOptions,
	visit func(runtime.Object) error,
) (string, error) {
	var version string
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		ctx, cancel := c.bounded(ctx)
		defer cancel()
		page, err := from.list(ctx, options)
		if err != nil {
			return nil, err
		}
		list, err := meta.ListAccessor(page)
		if err != nil {
			return nil, err
		}
		version = list.GetResourceVersion()
		return page, nil
	})
	pages.PageSize, pages.PageBufferSize = pageSize, 0
	options.ResourceVersion, options.ResourceVersionMatch, options.Limit, options.Continue = "", "", 0, ""
	if err := pages.EachListItem(ctx, options, visit); err != nil {
		return "", err
	}
	return version, nil
}

type typedEndpoint struct {
	client              rest.Interface
	resource, namespace string
}

func (e typedEndpoint) request() *rest.Request {
	return e.client.Get().NamespaceIfScoped(e.namespace, e.namespace != "").Resource(e.resource)
}

func (e typedEndpoint) get(ctx context.Context, name string) (runtime.Object, error) {
	return e.request().Name(name).Do(ctx).Get()
}

func (e typedEndpoint) list(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	return e.request().SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion).Do(ctx).Get()
}

func (e typedEndpoint) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	options.Watch = true
	return e.request().SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion).Watch(ctx)
}

type dynamicEndpoint struct {
	client dynamic.ResourceInterface
}

func (e dynamicEndpoint) get(ctx context.Context, name string) (runtime.Object, error) {
	return e.client.Get(ctx, name, metav1.GetOptions{})
}

func (e dynamicEndpoint) list(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	return e.client.List(ctx, options)
}

func (e dynamicEndpoint) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	return e.client.Watch(ctx, options)
}
