package convert

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	volumehelper "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers/internal/message"
)

// annotationRebuiltBy is put on the claim that KubeBlocks makes anew at the hand-over of an in-place rebuild.
const annotationRebuiltBy = "operations.kubeblocks.io/rebuild-from"

func claimSpecOf(spec *corev1.PersistentVolumeClaimSpec) store.ClaimSpec {
	return store.ClaimSpec{
		Class:       ptr.Deref(spec.StorageClassName, ""),
		AccessModes: append([]corev1.PersistentVolumeAccessMode(nil), spec.AccessModes...),
		Bytes:       spec.Resources.Requests.Storage().Value(),
		Selective:   spec.Selector != nil,
		Block:       ptr.Deref(spec.VolumeMode, "") == corev1.PersistentVolumeBlock,
		Attributes:  ptr.Deref(spec.VolumeAttributesClassName, ""),
	}
}

func (*Converter) claim(claim *corev1.PersistentVolumeClaim) *store.Claim {
	complete := metav1.HasAnnotation(claim.ObjectMeta, volumehelper.AnnBindCompleted) || claim.Status.Phase == corev1.ClaimBound
	fact := &store.Claim{
		Meta:         metaOf(&claim.ObjectMeta),
		ClaimSpec:    claimSpecOf(&claim.Spec),
		Owner:        ownerOf(&claim.ObjectMeta),
		Volume:       claim.Spec.VolumeName,
		Bound:        claim.Spec.VolumeName != "" && complete,
		Lost:         claim.Status.Phase == corev1.ClaimLost,
		SelectedNode: claim.Annotations[volumehelper.AnnSelectedNode],
		RebuiltBy:    claim.Annotations[annotationRebuiltBy],
	}
	fact.Class = volumehelper.GetPersistentVolumeClaimClass(claim)
	fact.Capacity = claim.Status.Capacity.Storage().Value()
	fact.Resize, fact.LastWord = resizeOf(&claim.Status), lastWordOf(claimConditions(&claim.Status))
	if strings.HasPrefix(claim.Labels[store.LabelManagedBy], "kubeblocks") || claim.Labels[store.LabelComponent] != "" {
		fact.Labels = store.LabelsOf(claim.Labels)
	}
	if ref := claim.Spec.DataSourceRef; ref != nil {
		namespace := cmp.Or(ptr.Deref(ref.Namespace, ""), claim.Namespace)
		fact.Source = &store.Key{Kind: store.Kind(ref.Kind), Namespace: namespace, Name: ref.Name}
	} else if ref := claim.Spec.DataSource; ref != nil {
		fact.Source = &store.Key{Kind: store.Kind(ref.Kind), Namespace: claim.Namespace, Name: ref.Name}
	}
	return fact
}

func claimConditions(status *corev1.PersistentVolumeClaimStatus) []condition {
	var conditions []condition
	for _, c := range status.Conditions {
		// A claim that is not Unused is in use, which is no trouble.
		if c.Type != "Unused" {
			conditions = append(conditions, condition{
				Type: string(c.Type), Status: string(c.Status), Reason: c.Reason, Message: c.Message, At: c.LastTransitionTime,
			})
		}
	}
	return conditions
}

// resizeConditions has the most telling first.
var resizeConditions = []corev1.PersistentVolumeClaimConditionType{
	corev1.PersistentVolumeClaimControllerResizeError, corev1.PersistentVolumeClaimNodeResizeError,
	corev1.PersistentVolumeClaimFileSystemResizePending, corev1.PersistentVolumeClaimResizing,
}

func resizeOf(status *corev1.PersistentVolumeClaimStatus) string {
	allocated := message.Code(string(status.AllocatedResourceStatuses[corev1.ResourceStorage]))
	// Kubernetes has given up. Before 1.31 it said Failed.
	if strings.HasSuffix(allocated, "Infeasible") || strings.HasSuffix(allocated, "Failed") {
		return allocated
	}
	for _, wanted := range resizeConditions {
		for _, c := range status.Conditions {
			if c.Type == wanted && c.Status == corev1.ConditionTrue {
				return string(wanted)
			}
		}
	}
	return allocated
}

var zoneLabels = []string{
	corev1.LabelTopologyZone, corev1.LabelTopologyRegion, corev1.LabelFailureDomainBetaZone, corev1.LabelFailureDomainBetaRegion,
}

func (*Converter) volume(volume *corev1.PersistentVolume) *store.Volume {
	zones := map[string]string{}
	for _, key := range zoneLabels {
		if value, set := volume.Labels[key]; set {
			zones[key] = value
		}
	}
	fact := &store.Volume{
		Meta:   metaOf(&volume.ObjectMeta),
		Class:  volumehelper.GetPersistentVolumeClass(volume),
		Zones:  store.LabelsOf(zones),
		Driver: driverOf(&volume.Spec.PersistentVolumeSource),
	}
	if claim := volume.Spec.ClaimRef; claim != nil && volume.Status.Phase == corev1.VolumeReleased {
		fact.ReleasedFrom = &store.Key{Kind: store.KindClaim, Namespace: claim.Namespace, Name: claim.Name}
	}
	if affinity := volume.Spec.NodeAffinity; affinity != nil {
		fact.Affinity = detached(affinity.Required, nil)
	}
	fact.Retained = volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimRetain
	fact.HostPath = volume.Spec.HostPath != nil && fact.Affinity == nil
	if volume.Status.Phase == corev1.VolumeAvailable {
		fact.Offer = offerOf(&volume.Spec)
	}
	return fact
}

func offerOf(spec *corev1.PersistentVolumeSpec) *store.Offer {
	offer := &store.Offer{
		Bytes: spec.Capacity.Storage().Value(), AccessModes: append([]corev1.PersistentVolumeAccessMode(nil), spec.AccessModes...),
		Block: ptr.Deref(spec.VolumeMode, "") == corev1.PersistentVolumeBlock, Attributes: ptr.Deref(spec.VolumeAttributesClassName, ""),
	}
	if claim := spec.ClaimRef; claim != nil {
		offer.For = &store.Ref{Key: store.Key{Kind: store.KindClaim, Namespace: claim.Namespace, Name: claim.Name}, UID: claim.UID}
	}
	return offer
}

func driverOf(source *corev1.PersistentVolumeSource) string {
	switch {
	case source.CSI != nil:
		return source.CSI.Driver
	case source.AWSElasticBlockStore != nil:
		return "ebs.csi.aws.com"
	case source.AzureDisk != nil:
		return "disk.csi.azure.com"
	case source.AzureFile != nil:
		return "file.csi.azure.com"
	case source.Cinder != nil:
		return "cinder.csi.openstack.org"
	case source.GCEPersistentDisk != nil:
		return "pd.csi.storage.gke.io"
	case source.PortworxVolume != nil:
		return "pxd.portworx.com"
	case source.VsphereVolume != nil:
		return "csi.vsphere.vmware.com"
	}
	return ""
}

const (
	annotationDefaultClass     = "storageclass.kubernetes.io/is-default-class"
	annotationBetaDefaultClass = "storageclass.beta.kubernetes.io/is-default-class"
)

func (*Converter) storageClass(class *storagev1.StorageClass) *store.StorageClass {
	return detached(&store.StorageClass{
		Meta:              metaOf(&class.ObjectMeta),
		Provisioner:       class.Provisioner,
		WaitsForPod:       ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer,
		Expandable:        ptr.Deref(class.AllowVolumeExpansion, false),
		MadeOnAttach:      class.Provisioner == "driver.longhorn.io" && class.Parameters["dataLocality"] == "strict-local",
		AllowedTopologies: class.AllowedTopologies,
		Default:           class.Annotations[annotationDefaultClass] == "true" || class.Annotations[annotationBetaDefaultClass] == "true",
	}, nil)
}

func (*Converter) driver(driver *storagev1.CSIDriver) *store.CSIDriver {
	return &store.CSIDriver{Meta: metaOf(&driver.ObjectMeta), PublishesCapacity: ptr.Deref(driver.Spec.StorageCapacity, false)}
}

func (*Converter) csiNode(node *storagev1.CSINode) *store.CSINode {
	fact := &store.CSINode{Meta: metaOf(&node.ObjectMeta)}
	for _, driver := range node.Spec.Drivers {
		fact.Drivers = append(fact.Drivers, driver.Name)
		if driver.Allocatable != nil && driver.Allocatable.Count != nil {
			put(&fact.Limits, driver.Name, *driver.Allocatable.Count)
		}
		if len(driver.TopologyKeys) > 0 {
			put(&fact.TopologyKeys, driver.Name, slices.Clone(driver.TopologyKeys))
		}
	}
	return fact
}

// put makes a map at its first entry, so that an empty one is nil, as after a replay.
func put[V any](entries *map[string]V, key string, value V) {
	if *entries == nil {
		*entries = map[string]V{}
	}
	(*entries)[key] = value
}

func (*Converter) capacity(capacity *storagev1.CSIStorageCapacity) *store.Capacity {
	fact := &store.Capacity{
		Meta: metaOf(&capacity.ObjectMeta), Class: capacity.StorageClassName, Topology: detached(capacity.NodeTopology, nil),
	}
	if largest := cmp.Or(capacity.MaximumVolumeSize, capacity.Capacity); largest != nil {
		fact.Bytes = largest.Value()
	}
	if capacity.MaximumVolumeSize != nil && capacity.Capacity != nil {
		fact.Total = new(capacity.Capacity.Value())
	}
	return fact
}

func (*Converter) attachment(attachment *storagev1.VolumeAttachment) *store.Attachment {
	return &store.Attachment{
		Meta:   metaOf(&attachment.ObjectMeta),
		Node:   attachment.Spec.NodeName,
		Driver: attachment.Spec.Attacher,
		Volume: ptr.Deref(attachment.Spec.Source.PersistentVolumeName, ""),
	}
}
