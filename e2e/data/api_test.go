//go:build data

package data

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"

	"github.com/berth/berth/e2e/internal/kube"
)

var (
	services = kube.NewKind[corev1.Service](corev1.SchemeGroupVersion, "Service", "services")
	secrets  = kube.NewKind[corev1.Secret](corev1.SchemeGroupVersion, "Secret", "secrets")
)

// settling is how long Kubernetes and a database may take to follow a change that has been made.
const settling = 2 * time.Minute

func client[T any](kind kube.Kind[T]) kube.Client[T] { return kube.Client[T]{Kind: kind, Dynamic: api} }

func get[T any](t *testing.T, kind kube.Kind[T], namespace, name string) *T {
	t.Helper()
	object, err := client(kind).Get(context.Background(), namespace, name)
	require.NoError(t, err)
	return object
}

func list[T any](t *testing.T, kind kube.Kind[T], namespace, selector string) []*T {
	t.Helper()
	objects, err := client(kind).List(context.Background(), namespace, selector)
	require.NoError(t, err)
	return objects
}

// follow calls seen with each version of each object of a kind, until the test ends.
func follow[T any](t *testing.T, kind kube.Kind[T], namespace string, seen func(*T)) {
	t.Helper()
	deliver := func(raw any) {
		object := new(T)
		if runtime.DefaultUnstructuredConverter.FromUnstructured(raw.(*unstructured.Unstructured).Object, object) == nil {
			seen(object)
		}
	}
	informer := dynamicinformer.NewFilteredDynamicInformer(api, kind.Resource, namespace, 0, nil, nil).Informer()
	handler, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: deliver, UpdateFunc: func(_, raw any) { deliver(raw) }})
	require.NoError(t, err)
	go informer.RunWithContext(t.Context())
	require.True(t, cache.WaitForCacheSync(t.Context().Done(), handler.HasSynced))
}

func kubectl(t *testing.T, input string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command("kubectl", args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "kubectl %v: %s", args, &stderr)
	return string(out)
}

// create makes objects that are deleted when the test ends, or earlier by remove.
func create(t *testing.T, manifest string) (remove func()) {
	t.Helper()
	remove = func() { kubectl(t, manifest, "delete", "--ignore-not-found", "--timeout=3m", "-f", "-") }
	kubectl(t, manifest, "create", "-f", "-")
	t.Cleanup(remove)
	return remove
}

func toJSON(value any) (string, error) {
	text, err := json.Marshal(value)
	return string(text), err
}

// retry returns nil once attempt has, or else its last error.
func retry(limit time.Duration, attempt func() error) error {
	for deadline := time.Now().Add(limit); ; time.Sleep(time.Second) {
		if err := attempt(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

// soon reports whether a condition came to hold in time. It looks often, so the condition must be cheap.
func soon(limit time.Duration, holds func() bool) bool {
	for deadline := time.Now().Add(limit); !holds(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func unless(holds bool, format string, args ...any) error {
	if holds {
		return nil
	}
	return fmt.Errorf(format, args...)
}

// newNamespace is deleted when the test ends, with any volume that was retained.
func newNamespace(t *testing.T) string {
	t.Helper()
	made, err := client(kube.Namespaces).Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "berth-data-"}})
	require.NoError(t, err)
	t.Cleanup(func() {
		// KubeBlocks cannot finish these in a namespace that is being deleted.
		kubectl(t, "", "-n", made.Name, "delete", "--all", "--timeout=5m", "backups.dataprotection.kubeblocks.io,clusters.apps.kubeblocks.io")
		err := client(kube.Namespaces).Delete(context.Background(), made, nil)
		for _, volume := range volumesOf(t, made.Name) {
			if volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimRetain && volume.Status.Phase == corev1.VolumeReleased {
				_, editErr := client(kube.Volumes).Edit(context.Background(), volume, func(v *corev1.PersistentVolume) {
					v.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimDelete
				})
				err = errors.Join(err, editErr)
			}
		}
		assert.NoError(t, err)
	})
	return made.Name
}

func volumesOf(t *testing.T, namespace string) (volumes []*corev1.PersistentVolume) {
	t.Helper()
	for _, volume := range list(t, kube.Volumes, "", "") {
		if claim := volume.Spec.ClaimRef; claim != nil && claim.Namespace == namespace {
			volumes = append(volumes, volume)
		}
	}
	return volumes
}
