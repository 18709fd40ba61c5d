package store

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Claim is a PersistentVolumeClaim.
type Claim struct {
	Meta
	ClaimSpec
	Owner *Owner `json:"owner,omitempty"`
	// Volume is spec.volumeName, which can be set before the claim is Bound.
	Volume string `json:"volume,omitempty"`
	// Bound is whether the claim names a volume and the binding is complete.
	Bound bool `json:"bound,omitempty"`
	Lost  bool `json:"lost,omitempty"`
	// SelectedNode is where the provisioner has been told to make the volume.
	SelectedNode string `json:"selectedNode,omitempty"`
	// Source is the snapshot, Backup or claim that the volume is filled from. Its kind may be any.
	Source *Key `json:"source,omitempty"`
	// RebuiltBy names the OpsRequest that made the claim anew, at the hand-over of an in-place rebuild.
	RebuiltBy string `json:"rebuiltBy,omitempty"`
	// Labels are kept only for KubeBlocks's claims.
	Labels Labels `json:"labels,omitempty"`
	// Capacity is the size in bytes that the volume has reached.
	Capacity int64 `json:"capacity,omitempty"`
	// Resize is Kubernetes's code for an unfinished expansion, such as Resizing or ControllerResizeInfeasible.
	Resize   string   `json:"resize,omitempty"`
	LastWord LastWord `json:"lastWord,omitzero"`
}

// Kind implements Fact.
func (*Claim) Kind() Kind { return KindClaim }

// ClaimSpec is what a claim, or a template for one, asks for.
type ClaimSpec struct {
	Class       string                              `json:"class,omitempty"`
	AccessModes []corev1.PersistentVolumeAccessMode `json:"accessModes,omitempty"`
	Bytes       int64                               `json:"bytes,omitempty"`
	// Selective is whether it has a label selector, which only an existing volume can satisfy.
	Selective bool `json:"selective,omitempty"`
	// Block is whether its volumeMode is Block, and Attributes is its VolumeAttributesClass.
	Block      bool   `json:"block,omitempty"`
	Attributes string `json:"attributes,omitempty"`
}

// Volume is a PersistentVolume.
type Volume struct {
	Meta
	Class string `json:"class,omitempty"`
	// Affinity is the required node affinity.
	Affinity *corev1.NodeSelector `json:"affinity,omitempty"`
	// Zones holds the zone and region labels, which the scheduler enforces beside the affinity.
	Zones Labels `json:"zones,omitempty"`
	// Driver is the CSI driver, also for an in-tree volume that has been migrated to one.
	Driver string `json:"driver,omitempty"`
	// HostPath is whether it is a hostPath volume that is tied to no node.
	HostPath bool `json:"hostPath,omitempty"`
	// Retained is whether it outlasts its claim: its reclaim policy is Retain.
	Retained bool `json:"retained,omitempty"`
	// ReleasedFrom is the claim that it had, if its phase is Released.
	ReleasedFrom *Key `json:"releasedFrom,omitempty"`
	// Offer is set while its phase is Available.
	Offer *Offer `json:"offer,omitempty"`
}

// Offer is what an Available volume has for a claim. Its fields mean what a ClaimSpec's do.
type Offer struct {
	Bytes       int64                               `json:"bytes,omitempty"`
	AccessModes []corev1.PersistentVolumeAccessMode `json:"accessModes,omitempty"`
	Block       bool                                `json:"block,omitempty"`
	Attributes  string                              `json:"attributes,omitempty"`
	// For is the claim that it is reserved for, if any.
	For *Ref `json:"for,omitempty"`
}

// Kind implements Fact.
func (*Volume) Kind() Kind { return KindVolume }

// StorageClass is a StorageClass.
type StorageClass struct {
	Meta
	Provisioner string `json:"provisioner,omitempty"`
	// WaitsForPod is whether the binding mode is WaitForFirstConsumer.
	WaitsForPod       bool                          `json:"waitsForPod,omitempty"`
	AllowedTopologies []corev1.TopologySelectorTerm `json:"allowedTopologies,omitempty"`
	// Default is whether a claim that names no class gets this one.
	Default bool `json:"default,omitempty"`
	// Expandable is allowVolumeExpansion.
	Expandable bool `json:"expandable,omitempty"`
	// MadeOnAttach is whether a volume gets its disk on the node where it is first used, as with Longhorn's strict-local.
	MadeOnAttach bool `json:"madeOnAttach,omitempty"`
}

// Kind implements Fact.
func (*StorageClass) Kind() Kind { return KindStorageClass }

// Dynamic reports whether the class makes volumes on demand.
func (c *StorageClass) Dynamic() bool {
	return c.Provisioner != "" && c.Provisioner != "kubernetes.io/no-provisioner"
}

// CSIDriver is a CSIDriver.
type CSIDriver struct {
	Meta
	// PublishesCapacity is whether the scheduler must find a Capacity before it lets the driver provision.
	PublishesCapacity bool `json:"publishesCapacity,omitempty"`
}

// Kind implements Fact.
func (*CSIDriver) Kind() Kind { return KindCSIDriver }

// CSINode is a CSINode, which has its node's name.
type CSINode struct {
	Meta
	Drivers []string `json:"drivers,omitempty"`
	// Limits is the most volumes that each driver attaches. A driver with no limit is absent.
	Limits map[string]int32 `json:"limits,omitempty"`
	// TopologyKeys holds, for each driver that registers any, the node labels by which it places volumes.
	TopologyKeys map[string][]string `json:"topologyKeys,omitempty"`
}

// Kind implements Fact.
func (*CSINode) Kind() Kind { return KindCSINode }

// Capacity is a CSIStorageCapacity.
type Capacity struct {
	Meta
	Class string `json:"class,omitempty"`
	// Topology selects the nodes that can use it; nil selects none.
	Topology *metav1.LabelSelector `json:"topology,omitempty"`
	// Bytes is the largest volume that can be made: maximumVolumeSize if set, else capacity.
	Bytes int64 `json:"bytes,omitempty"`
	// Total is capacity, if maximumVolumeSize is set too.
	Total *int64 `json:"total,omitempty"`
}

// Kind implements Fact.
func (*Capacity) Kind() Kind { return KindCapacity }

// Free is how much is known to be left for all new volumes together.
func (c *Capacity) Free() int64 {
	if c.Total != nil {
		return *c.Total
	}
	return c.Bytes
}

// Attachment is a VolumeAttachment. It counts against a node's limit even after its pod has gone.
type Attachment struct {
	Meta
	Node   string `json:"node,omitempty"`
	Driver string `json:"driver,omitempty"`
	Volume string `json:"volume,omitempty"`
}

// Kind implements Fact.
func (*Attachment) Kind() Kind { return KindAttachment }
