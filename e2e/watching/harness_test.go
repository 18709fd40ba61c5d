// Package watching tests the watchers against a real API server.
package watching

import (
	"bytes"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/berth/berth/e2e/internal/controlplane"
	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers"
)

const patience = 2 * time.Minute

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, patience, 10*time.Millisecond, what)
}

// observer runs Watchers and records what they emit, log and request.
type observer struct {
	*watchers.Watchers
	reads, failures atomic.Int64

	mu      sync.Mutex
	changes map[store.Key][]store.Fact
	log     bytes.Buffer
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func observe(t *testing.T, config *rest.Config) *observer {
	o := &observer{changes: map[store.Key][]store.Fact{}}
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if r.URL.Query().Get("watch") != "true" {
				o.reads.Add(1)
			}
			return next.RoundTrip(r)
		})
	})
	var err error
	o.Watchers, err = watchers.New(config, watchers.Options{
		Logger:       slog.New(slog.NewTextHandler(o, nil)),
		OnWatchError: func(store.Kind) { o.failures.Add(1) },
	})
	require.NoError(t, err)
	var running sync.WaitGroup
	running.Go(func() {
		assert.NoError(t, o.Run(t.Context(), func(change store.Change) {
			o.mu.Lock()
			defer o.mu.Unlock()
			o.changes[change.Key] = append(o.changes[change.Key], change.Fact)
		}))
	})
	t.Cleanup(func() {
		running.Wait()
		if t.Failed() {
			t.Log(o.log.String())
		}
	})
	return o
}

func (o *observer) Write(line []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.log.Write(line)
}

func (o *observer) logged(text string) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return strings.Count(o.log.String(), text)
}

func (o *observer) history(key store.Key) []store.Fact {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.changes[key]
}

func (o *observer) latest(key store.Key) store.Fact {
	if history := o.history(key); len(history) > 0 {
		return history[len(history)-1]
	}
	return nil
}

func (o *observer) awaitSync(t *testing.T) {
	t.Helper()
	for deadline := time.After(patience); !o.Synced(); {
		select {
		case <-o.SyncChanged():
		case <-deadline:
			t.Fatal("the watchers did not sync")
		}
	}
}

// awaitResource waits until a kind is synced on a resource, or on none.
func (o *observer) awaitResource(t *testing.T, kind store.Kind, want schema.GroupVersionResource) {
	t.Helper()
	eventually(t, "the resource in use is "+want.String(), func() bool {
		got, _ := o.Resource(kind)
		return got == want && o.Synced()
	})
}

func object(t *testing.T, format string, args ...any) *unstructured.Unstructured {
	t.Helper()
	objects, err := controlplane.Decode(fmt.Appendf(nil, format, args...))
	require.NoError(t, err)
	return objects[0]
}

// define serves a kind that accepts any content.
func define(t *testing.T, cp *controlplane.ControlPlane, kind store.Kind, resource schema.GroupVersionResource, moreVersions string) {
	t.Helper()
	crd := object(t, `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %s}
spec:
  group: %s
  scope: Namespaced
  names: {kind: %s, plural: %s}
  versions:
  - {name: %s, served: true, storage: true, schema: &any {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
  %s`, resource.GroupResource(), resource.Group, kind, resource.Resource, resource.Version, moreVersions)
	require.NoError(t, cp.CreateCRDs(t.Context(), []*unstructured.Unstructured{crd}))
}

func create(t *testing.T, cp *controlplane.ControlPlane, resource schema.GroupVersionResource, key store.Key, body string) {
	t.Helper()
	made := object(t, "apiVersion: %s\nkind: %s\nmetadata: {name: %s}\n%s", resource.GroupVersion(), key.Kind, key.Name, body)
	_, err := cp.Dynamic.Resource(resource).Namespace(key.Namespace).Create(t.Context(), made, metav1.CreateOptions{})
	require.NoError(t, err)
}

func inDefault(kind store.Kind, name string) store.Key {
	return store.Key{Kind: kind, Namespace: "default", Name: name}
}

// withRights returns the configuration of a new account that has just these rights.
func withRights(t *testing.T, cp *controlplane.ControlPlane, name string, rights []authorizationv1.ResourceAttributes) *rest.Config {
	t.Helper()
	ctx, named := t.Context(), metav1.ObjectMeta{Name: name}
	role := &rbacv1.ClusterRole{ObjectMeta: named}
	for _, right := range rights {
		role.Rules = append(role.Rules, rbacv1.PolicyRule{
			Verbs: []string{
				right.Verb,
			},
			APIGroups:     []string{right.Group},
			Resources:     []string{right.Resource},
			ResourceNames: strings.Fields(right.Name),
		})
	}
	_, err := cp.Client.CoreV1().ServiceAccounts("default").Create(ctx, &corev1.ServiceAccount{ObjectMeta: named}, metav1.CreateOptions{})
	require.NoError(t, err)
	_, err = cp.Client.RbacV1().ClusterRoles().Create(ctx, role, metav1.CreateOptions{})
	require.NoError(t, err)
	_, err = cp.Client.RbacV1().ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: named,
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: name},
		Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: "default", Name: name}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	eventually(t, "the rights are in force", func() bool {
		review, err := cp.Client.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{
			Spec: authorizationv1.SubjectAccessReviewSpec{User: "system:serviceaccount:default:" + name, ResourceAttributes: &rights[0]},
		}, metav1.CreateOptions{})
		return err == nil && review.Status.Allowed
	})
	config, err := cp.ServiceAccountConfig(ctx, "default", name)
	require.NoError(t, err)
	return config
}
