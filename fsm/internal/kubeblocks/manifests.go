package kubeblocks

import (
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/store"
)

// Manifest is an OpsRequest or a Backup that is ready to be created.
type Manifest struct {
	Name string
	JSON json.RawMessage
}

// Marks tell a request that berth makes from those of others.
type Marks struct {
	For store.Purpose
	// Moves is the value of store.AnnotationMoves.
	Moves string
}

// MarksOf returns those of a move's requests.
func MarksOf(move *store.Move) Marks { return Marks{For: move.For, Moves: move.From + "/" + move.Pod} }

type requestManifest struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name        string            `json:"name"`
		Namespace   string            `json:"namespace"`
		Labels      map[string]string `json:"labels,omitempty"`
		Annotations map[string]string `json:"annotations,omitempty"`
	} `json:"metadata"`
	Spec requestSpec `json:"spec"`
}

type requestSpec struct {
	Type        string        `json:"type"`
	ClusterName string        `json:"clusterName"`
	Force       bool          `json:"force,omitempty"`
	FailedTTL   int           `json:"ttlSecondsAfterUnsuccessfulCompletion,omitempty"`
	RebuildFrom []rebuildFrom `json:"rebuildFrom,omitempty"`
	Switchover  []switchover  `json:"switchover,omitempty"`
}

type rebuildFrom struct {
	ComponentName string            `json:"componentName"`
	InPlace       bool              `json:"inPlace"`
	Instances     []rebuildInstance `json:"instances"`
	Backup        string            `json:"backupName,omitempty"`
	BackupTarget  string            `json:"sourceBackupTargetName,omitempty"`
}

type rebuildInstance struct {
	Name           string `json:"name"`
	TargetNodeName string `json:"targetNodeName"`
}

type switchover struct {
	ComponentName   string `json:"componentName,omitempty"`
	ComponentObject string `json:"componentObjectName,omitempty"`
	InstanceName    string `json:"instanceName"`
	CandidateName   string `json:"candidateName,omitempty"`
}

// RequestName is particular to one UID, so that asking twice makes one request. KubeBlocks puts it in labels.
func RequestName(verb string, pod *store.Pod, uid types.UID) string {
	const longestStem, uidLength = 56, 5
	stem := verb + "-" + pod.Name
	stem = strings.TrimRight(stem[:min(len(stem), longestStem)], ".-")
	return strings.TrimRight(stem+"-"+string(uid[:min(len(uid), uidLength)]), "-")
}

func manifest(name string, component *store.Component, spec requestSpec, marks Marks) Manifest {
	m := requestManifest{APIVersion: "operations.kubeblocks.io/v1alpha1", Kind: string(store.KindRequest), Spec: spec}
	if component.MergesPolicies {
		m.APIVersion = "apps.kubeblocks.io/v1alpha1"
	}
	m.Metadata.Name, m.Metadata.Namespace = name, component.Namespace
	if marks.For != "" {
		m.Metadata.Labels = map[string]string{store.LabelMadeFor: string(marks.For)}
	}
	if marks.Moves != "" {
		m.Metadata.Annotations = map[string]string{store.AnnotationMoves: marks.Moves}
	}
	text, _ := json.Marshal(m) // it holds strings and booleans
	return Manifest{name, text}
}

// RebuildOptions are the choices in a rebuild request.
type RebuildOptions struct {
	Force bool
	// MayFail has KubeBlocks delete the request soon after a failure, which is to be expected and says nothing.
	MayFail bool
	// Backup fills the new volumes, if it is set.
	Backup string
	Marks
}

// RebuildManifest asks for a replica to be rebuilt in place, on new volumes on a target.
func RebuildManifest(name string, component *store.Component, pod *store.Pod, target *store.Node, options RebuildOptions) Manifest {
	// KubeBlocks copies targetNodeName into a hostname selector as it is.
	instances := []rebuildInstance{{Name: pod.Name, TargetNodeName: target.Hostname()}}
	from := rebuildFrom{ComponentName: component.Part(), InPlace: true, Instances: instances, Backup: options.Backup}
	if options.Backup != "" && component.Labels.Has(store.LabelSharding) {
		from.BackupTarget = pod.Labels.Get(store.LabelComponent)
	}
	spec := requestSpec{Type: "RebuildInstance", ClusterName: pod.Cluster(), Force: options.Force, RebuildFrom: []rebuildFrom{from}}
	if options.MayFail && !component.MergesPolicies {
		spec.FailedTTL = 30
	}
	return manifest(name, component, spec, options.Marks)
}

// BackupManifest asks for a Backup of a component, or of its sharding, that KubeBlocks deletes again after three days.
func BackupManifest(name, method string, component *store.Component, purpose store.Purpose) Manifest {
	type texts = map[string]string
	policy := component.Labels.Get(store.LabelCluster) + "-" + component.Part() + "-backup-policy"
	text, _ := json.Marshal(map[string]any{ // it holds strings
		"apiVersion": "dataprotection.kubeblocks.io/v1alpha1", "kind": store.KindBackup,
		"metadata": map[string]any{"name": name, "namespace": component.Namespace, "labels": texts{store.LabelMadeFor: string(purpose)}},
		"spec":     texts{"backupPolicyName": policy, "backupMethod": method, "deletionPolicy": "Delete", "retentionPeriod": "3d"},
	})
	return Manifest{name, text}
}

// TakesUnforcedRebuild is KubeBlocks's own test, and a request that fails it is lost.
func TakesUnforcedRebuild(cluster *store.Cluster, component *store.Component) bool {
	unhealthy := []string{"Updating", Failed}
	return slices.Contains(unhealthy, component.Phase) && (slices.Contains(unhealthy, cluster.Phase) || cluster.Phase == "Abnormal")
}

// RecoveryName names the one request that the loss of a volume gets, however often its pod is made again.
func RecoveryName(pod *store.Pod, lost *store.Volume) string {
	return RequestName("recover", pod, lost.UID)
}

// SwitchoverManifest asks KubeBlocks 1.0 or later for a pod's role to be handed to a candidate.
func SwitchoverManifest(name string, component *store.Component, pod *store.Pod, candidate string, marks Marks) Manifest {
	entry := switchover{ComponentName: component.Part(), InstanceName: pod.Name, CandidateName: candidate}
	if component.Labels.Has(store.LabelSharding) {
		entry.ComponentName, entry.ComponentObject = "", component.Name
	}
	return manifest(name, component, requestSpec{Type: "Switchover", ClusterName: pod.Cluster(), Switchover: []switchover{entry}}, marks)
}
