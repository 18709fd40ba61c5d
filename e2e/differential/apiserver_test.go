package differential

import (
	"cmp"
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers"
)

var everything = metav1.ListOptions{}

func create[T any](t *testing.T, post func(context.Context, T, metav1.CreateOptions) (T, error), objects ...T) {
	t.Helper()
	for _, object := range objects {
		_, err := post(t.Context(), object, metav1.CreateOptions{})
		require.NoError(t, err)
	}
}

func createNamespaces(t *testing.T, client kubernetes.Interface) {
	for name, env := range namespaces {
		create(t, client.CoreV1().Namespaces().Create,
			&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"env": env}}})
		create(t, client.ResourceV1().ResourceClaims(name).Create, &resourcev1.ResourceClaim{
			ObjectMeta: metav1.ObjectMeta{Name: deviceClaim},
			Spec: resourcev1.ResourceClaimSpec{Devices: resourcev1.DeviceClaim{Requests: []resourcev1.DeviceRequest{
				{Name: "any", Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: "absent"}},
			}}},
		})
	}
}

// create makes everything but the probes.
func (c *cluster) create(t *testing.T, client kubernetes.Interface) {
	ctx, core, storage := t.Context(), client.CoreV1(), client.StorageV1()
	create(t, core.Nodes().Create, c.nodes...)
	for _, volume := range c.volumes {
		create(t, core.PersistentVolumes().Create, volume)
		if volume.Status.Phase != "" {
			_, err := core.PersistentVolumes().UpdateStatus(ctx, volume, metav1.UpdateOptions{})
			require.NoError(t, err)
		}
	}
	create(t, storage.CSINodes().Create, c.csiNodes...)
	create(t, storage.CSIDrivers().Create, c.drivers...)
	create(t, storage.StorageClasses().Create, c.classes...)
	create(t, storage.VolumeAttachments().Create, c.attachments...)
	create(t, storage.CSIStorageCapacities("blue").Create, c.capacities...)
	for _, claim := range c.claims {
		claims := core.PersistentVolumeClaims(claim.Namespace)
		create(t, claims.Create, claim)
		if claim.Status.Phase != "" {
			_, err := claims.UpdateStatus(ctx, claim, metav1.UpdateOptions{})
			require.NoError(t, err)
		}
		if len(claim.Finalizers) > 0 {
			require.NoError(t, claims.Delete(ctx, claim.Name, metav1.DeleteOptions{}))
		}
	}
	for _, r := range c.residents {
		createPod(t, client, r.Pod)
		if r.relabelled {
			_, err := core.Pods(r.Namespace).
				Patch(ctx, r.Name, types.MergePatchType, []byte(`{"metadata":{"labels":{"rev":"2"}}}`), metav1.PatchOptions{})
			require.NoError(t, err)
		}
		if r.terminating {
			// With no kubelet to confirm it, the pod stays.
			require.NoError(t, core.Pods(r.Namespace).Delete(ctx, r.Name, metav1.DeleteOptions{}))
		}
	}
	for _, pod := range c.nominees {
		createPod(t, client, pod)
	}
}

func createPod(t *testing.T, client kubernetes.Interface, pod *corev1.Pod) {
	pods := client.CoreV1().Pods(pod.Namespace)
	created, err := pods.Create(t.Context(), pod, metav1.CreateOptions{})
	require.NoError(t, err)
	if pod.Status.Phase == "" && pod.Status.NominatedNodeName == "" {
		return
	}
	created.Status.Phase, created.Status.NominatedNodeName = cmp.Or(pod.Status.Phase, corev1.PodPending), pod.Status.NominatedNodeName
	_, err = pods.UpdateStatus(t.Context(), created, metav1.UpdateOptions{})
	require.NoError(t, err)
}

func (c *cluster) remove(t *testing.T, client kubernetes.Interface) {
	ctx, core, storage := t.Context(), client.CoreV1(), client.StorageV1()
	for _, claim := range c.claims {
		if len(claim.Finalizers) > 0 {
			_, err := core.PersistentVolumeClaims(claim.Namespace).
				Patch(ctx, claim.Name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
			require.NoError(t, err)
		}
	}
	collections := []func(context.Context, metav1.DeleteOptions, metav1.ListOptions) error{
		core.Nodes().DeleteCollection, core.PersistentVolumes().DeleteCollection,
		storage.CSINodes().DeleteCollection, storage.CSIDrivers().DeleteCollection, storage.StorageClasses().DeleteCollection,
		storage.VolumeAttachments().DeleteCollection, storage.CSIStorageCapacities("blue").DeleteCollection,
	}
	for namespace := range namespaces {
		collections = append(collections, core.Pods(namespace).DeleteCollection, core.PersistentVolumeClaims(namespace).DeleteCollection)
	}
	for _, remove := range collections {
		require.NoError(t, remove(ctx, *metav1.NewDeleteOptions(0), everything))
	}
}

// readFacts returns what berth would know of the cluster.
func readFacts(t *testing.T, client kubernetes.Interface) []store.Fact {
	ctx, core, storage := t.Context(), client.CoreV1(), client.StorageV1()
	var facts []store.Fact
	convert := func(list runtime.Object, err error) error {
		if err != nil {
			return err
		}
		return meta.EachListItem(list, func(object runtime.Object) error {
			facts = append(facts, factOf(t, object))
			return nil
		})
	}
	require.NoError(t, errors.Join(
		convert(core.Namespaces().List(ctx, everything)),
		convert(core.Nodes().List(ctx, everything)),
		convert(core.Pods("").List(ctx, everything)),
		convert(core.PersistentVolumes().List(ctx, everything)),
		convert(core.PersistentVolumeClaims("").List(ctx, everything)),
		convert(storage.CSINodes().List(ctx, everything)),
		convert(storage.CSIDrivers().List(ctx, everything)),
		convert(storage.StorageClasses().List(ctx, everything)),
		convert(storage.VolumeAttachments().List(ctx, everything)),
		convert(storage.CSIStorageCapacities("").List(ctx, everything)),
	))
	return facts
}

var converter = watchers.NewConverter(nil)

func factOf(t *testing.T, object runtime.Object) store.Fact {
	fact, err := converter.Convert(object)
	require.NoError(t, err)
	require.NotNil(t, fact)
	return fact
}
