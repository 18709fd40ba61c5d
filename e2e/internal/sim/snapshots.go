package sim

import (
	"fmt"
	"log/slog"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/berth/berth/e2e/internal/kube"
)

type VolumeSnapshot struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		ReadyToUse   bool        `json:"readyToUse,omitempty"`
		CreationTime metav1.Time `json:"creationTime,omitzero"`
		RestoreSize  string      `json:"restoreSize,omitempty"`
	} `json:"status,omitzero"`
}

var VolumeSnapshots = kube.NewKind[VolumeSnapshot](
	schema.GroupVersion{Group: "snapshot.storage.k8s.io", Version: "v1"}, "VolumeSnapshot", "volumesnapshots")

// SnapshotClass is the manifest that lets KubeBlocks take snapshots of a storage class's volumes.
func SnapshotClass(class string) string {
	const manifest = "{apiVersion: %s, kind: VolumeSnapshotClass, metadata: {name: %s}, driver: %s, deletionPolicy: Delete}"
	return "---\n" + fmt.Sprintf(manifest, VolumeSnapshots.Resource.GroupVersion(), class, provisioner(class))
}

// StartSnapshots makes every VolumeSnapshot ready at once.
func StartSnapshots(config *rest.Config, log *slog.Logger) (stop func()) {
	loop := kube.NewLoop(config, log)
	snapshots := kube.Watch(loop, VolumeSnapshots)
	loop.Start(func() {
		for _, snapshot := range snapshots.Where(func(s *VolumeSnapshot) bool { return !s.Status.ReadyToUse }) {
			snapshots.EditStatus(snapshot, func(s *VolumeSnapshot) {
				s.Status.ReadyToUse, s.Status.CreationTime, s.Status.RestoreSize = true, metav1.Now(), "1Gi"
			})
		}
	})
	return loop.Stop
}

// markCloned notes the snapshot that a volume was made from. It may be called again for the same volume.
func (m *Machines) markCloned(pv *corev1.PersistentVolume, snapshot string) {
	if len(m.RestoredOn(pv.Name)) == 0 {
		m.change(func() { m.restored[pv.Name] = []string{snapshot} })
	}
}
