package controlplane

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
)

// Pool lends etcd and an API server to one test after another, since starting them is half of what a test costs.
// Each test finds the objects of a server that has just started, and no other.
type Pool struct {
	mu   sync.Mutex
	idle []*ControlPlane
}

// origin is what a control plane held before its first test.
type origin struct {
	contents
	crds      []string
	resources []schema.GroupVersionResource
}

// Take returns a control plane that serves these CRDs, and runs neither scheduler nor controller manager.
func (p *Pool) Take(ctx context.Context, crds []*unstructured.Unstructured) (*ControlPlane, error) {
	var names []string
	for _, crd := range crds {
		names = append(names, crd.GetName())
	}
	if cp := p.takeIdle(names); cp != nil {
		return cp, nil
	}
	cp, err := Start(ctx, Options{})
	if err != nil {
		return nil, err
	}
	if err = cp.CreateCRDs(ctx, crds); err == nil {
		err = cp.rememberOrigin(ctx, names)
	}
	if err != nil {
		cp.Stop()
		return nil, err
	}
	return cp, nil
}

func (p *Pool) takeIdle(crds []string) *ControlPlane {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.idle, func(cp *ControlPlane) bool { return slices.Equal(cp.origin.crds, crds) })
	if i < 0 {
		return nil
	}
	cp := p.idle[i]
	p.idle = slices.Delete(p.idle, i, i+1)
	return cp
}

// Return takes back a control plane whose clients have all stopped. One that cannot be made as new is stopped instead,
// and the error says why.
func (p *Pool) Return(ctx context.Context, cp *ControlPlane) error {
	next, err := cp.reset(ctx)
	if err != nil {
		cp.Stop()
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, next)
	return nil
}

// Close stops the control planes that are not lent.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, cp := range p.idle {
		cp.Stop()
	}
	p.idle = nil
}

// madeAfterReady are keys that the API server writes by itself, perhaps only once it is ready, and is slow to write again.
var madeAfterReady = []string{
	"/registry/namespaces/default", "/registry/namespaces/kube-system", "/registry/services/specs/default/kubernetes",
}

func (cp *ControlPlane) rememberOrigin(ctx context.Context, crds []string) error {
	err := wait.PollUntilContextTimeout(ctx, pollInterval, startTimeout, true, func(ctx context.Context) (bool, error) {
		resources := cp.listableResources()
		served := sets.New[string]()
		for _, resource := range resources {
			served.Insert(resource.GroupResource().String())
		}
		stored, err := cp.readEtcd(ctx)
		cp.origin = origin{contents: stored, crds: crds, resources: resources}
		// Discovery lags a little behind a new CRD.
		return served.Has("pods") && served.HasAll(crds...) && sets.KeySet(stored.values).HasAll(madeAfterReady...), err
	})
	if err != nil {
		return fmt.Errorf("waiting for the API server's first objects and CRDs: %w", err)
	}
	return nil
}

// listableResources is nil while discovery fails.
func (cp *ControlPlane) listableResources() (resources []schema.GroupVersionResource) {
	lists, err := cp.Client.Discovery().ServerPreferredResources()
	if err != nil {
		return nil
	}
	listable := discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "watch"}}, lists)
	found, _ := discovery.GroupVersionResources(listable) // The server's own versions parse.
	for resource := range found {
		resources = append(resources, resource)
	}
	return resources
}

// reset writes the origin back into etcd itself, where no finalizer, grace period or webhook can hold it up.
// It returns the same programs with a new Dir.
func (cp *ControlPlane) reset(ctx context.Context) (*ControlPlane, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cp.controllerManager.Kill()
	cp.controllerManager = nil
	cp.StopScheduler()
	if cp.apiServer == nil || cp.Err() != nil {
		return nil, errors.New("the API server or etcd has stopped")
	}
	used, err := cp.readEtcd(ctx)
	if err != nil {
		return nil, err
	}
	for key := range sets.KeySet(used.values).Union(sets.KeySet(cp.origin.values)) {
		original := cp.origin.values[key]
		switch {
		case bytes.Equal(original, used.values[key]):
			continue
		case strings.HasPrefix(key, "/registry/"+CRDResource.Group+"/"):
			return nil, errors.New("the CRDs have changed")
		}
		if err := cp.writeEtcd(ctx, key, original); err != nil {
			return nil, err
		}
	}
	if err := cp.awaitCaches(ctx, used); err != nil {
		return nil, err
	}
	next := *cp
	next.Dir, err = os.MkdirTemp(cp.home, "test-")
	return &next, err
}

// awaitCaches waits until the API server's caches, from which informers list, have dropped what the last test made.
func (cp *ControlPlane) awaitCaches(ctx context.Context, used contents) error {
	leftOver := func(object metav1.PartialObjectMetadata) bool {
		revision, _ := strconv.ParseInt(object.ResourceVersion, 10, 64)
		return cp.origin.revision < revision && revision <= used.revision
	}
	for _, resource := range cp.origin.resources {
		err := wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
			cached, err := cp.Metadata.Resource(resource).List(ctx, metav1.ListOptions{ResourceVersion: "0"})
			return err == nil && !slices.ContainsFunc(cached.Items, leftOver), err
		})
		if err != nil {
			return fmt.Errorf("the cache of %s: %w", resource.Resource, err)
		}
	}
	return nil
}
