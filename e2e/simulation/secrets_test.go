package simulation

import (
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers"
)

// secret is in the objects that every pod and each restored Cluster start from. They go through the real converter,
// so whatever that kept of it would reach the engine, its notices and the log.
const secret = "hunter2"

var secretivePod = sync.OnceValue(func() store.Pod {
	return *converted(&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "model", Labels: clusterLabels(source).Map(), Annotations: map[string]string{"token": secret}},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{
			Name: "main", Command: []string{"restore", "--password=" + secret}, Env: []corev1.EnvVar{{Name: "PASSWORD", Value: secret}},
		}}},
	}).(*store.Pod)
})

var secretiveCluster = sync.OnceValue(func() store.Cluster {
	cluster := new(unstructured.Unstructured)
	cluster.SetAPIVersion("apps.kubeblocks.io/v1")
	cluster.SetKind("Cluster")
	cluster.SetNamespace(namespace)
	cluster.SetName(restored)
	cluster.SetAnnotations(map[string]string{
		"kubeblocks.io/restore-from-backup": asJSON(map[string]map[string]string{part: {"name": backupKey.Name, "connectionPassword": secret}}),
	})
	return *converted(cluster).(*store.Cluster)
})

func converted(object runtime.Object) store.Fact {
	fact, err := watchers.NewConverter(nil).Convert(object)
	if err != nil {
		panic(err)
	}
	return fact
}
