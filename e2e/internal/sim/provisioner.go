package sim

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"
)

// The storage classes, by where their volumes can be used.
const (
	Local   = "local"
	Zonal   = "zonal"
	Network = "network"
)

// topologyKeys maps each provisioner to the node label that ties its volumes down.
var topologyKeys = map[string]string{
	provisioner(Local):   corev1.LabelHostname,
	provisioner(Zonal):   corev1.LabelTopologyZone,
	provisioner(Network): "",
}

func provisioner(class string) string { return class + ".sim.test" }

// StorageClass is Local, Zonal or Network, binding at first use. It may be renamed and edited.
func StorageClass(class string) *storagev1.StorageClass {
	return &storagev1.StorageClass{
		ObjectMeta:        metav1.ObjectMeta{Name: class},
		Provisioner:       provisioner(class),
		VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	}
}

func (m *Machines) provision() {
	for _, claim := range m.claims.Where(unbound) {
		class := m.classes.Get("", *claim.Spec.StorageClassName)
		node := m.nodes.Get("", claim.Annotations[volume.AnnSelectedNode])
		if class == nil || node == nil {
			continue
		}
		// A claim with any data source but a snapshot is left to its volume populator.
		source := claim.Spec.DataSourceRef
		if _, ours := topologyKeys[class.Provisioner]; !ours || source != nil && source.Kind != VolumeSnapshots.Name {
			continue
		}
		if allowed(class, node) {
			if pv := m.volumes.Ensure(newVolume(claim, class, node)); pv != nil && source != nil {
				m.markCloned(pv, source.Name)
			}
			continue
		}
		// This is how a provisioner asks for another node.
		m.claims.Edit(claim, func(c *corev1.PersistentVolumeClaim) { delete(c.Annotations, volume.AnnSelectedNode) })
	}
	for _, released := range m.volumes.Where(reclaimable) {
		m.volumes.Delete(released)
	}
}

func unbound(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Spec.VolumeName == "" && claim.DeletionTimestamp == nil && claim.Spec.StorageClassName != nil
}

func reclaimable(pv *corev1.PersistentVolume) bool {
	_, ours := topologyKeys[pv.Annotations[volume.AnnDynamicallyProvisioned]]
	return ours && pv.Status.Phase == corev1.VolumeReleased && pv.Spec.ClaimRef != nil &&
		pv.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete
}

func allowed(class *storagev1.StorageClass, node *corev1.Node) bool {
	excludes := func(r corev1.TopologySelectorLabelRequirement) bool {
		return !slices.Contains(r.Values, node.Labels[r.Key])
	}
	return len(class.AllowedTopologies) == 0 || slices.ContainsFunc(class.AllowedTopologies, func(term corev1.TopologySelectorTerm) bool {
		return !slices.ContainsFunc(term.MatchLabelExpressions, excludes)
	})
}

func newVolume(claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass, node *corev1.Node) *corev1.PersistentVolume {
	name := "pvc-" + string(claim.UID)
	pv := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{volume.AnnDynamicallyProvisioned: class.Provisioner}},
		Spec: corev1.PersistentVolumeSpec{
			Capacity:                      claim.Spec.Resources.Requests,
			AccessModes:                   claim.Spec.AccessModes,
			VolumeMode:                    claim.Spec.VolumeMode,
			StorageClassName:              class.Name,
			PersistentVolumeReclaimPolicy: *class.ReclaimPolicy,
			ClaimRef: &corev1.ObjectReference{
				APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID,
			},
			PersistentVolumeSource: corev1.PersistentVolumeSource{
				CSI: &corev1.CSIPersistentVolumeSource{Driver: class.Provisioner, VolumeHandle: name},
			},
		},
	}
	if key := topologyKeys[class.Provisioner]; key != "" {
		pv.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{
				{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{node.Labels[key]}},
			}}},
		}}
	}
	return pv
}
