package kubeblocks

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Manifest is an OpsRequest that is ready to be created.
type Manifest struct {
	Name string
	JSON json.RawMessage
}

// Command returns the command by which a person creates it.
func (m Manifest) Command() model.Command { return kubectl.Create(m.JSON) }

// Marks tell a request that berth makes from one that it prints, which has none.
type Marks struct {
	For store.Purpose
	// Moves is the value of store.AnnotationMoves.
	Moves string
}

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
	RebuildFrom []rebuildFrom `json:"rebuildFrom,omitempty"`
	Switchover  []switchover  `json:"switchover,omitempty"`
}

type rebuildFrom struct {
	ComponentName string            `json:"componentName"`
	InPlace       *bool             `json:"inPlace,omitempty"`
	Instances     []rebuildInstance `json:"instances"`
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

// requestName is particular to one object's UID, so that asking twice makes one request. KubeBlocks puts it in labels.
func requestName(verb string, pod *store.Pod, uid types.UID) string {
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
	ScaleOut, Force bool
	Marks
}

// RequestRebuild returns the command that asks for a replica to be rebuilt in place, on new volumes on a target.
func RequestRebuild(component *store.Component, pod *store.Pod, target *store.Node) model.Command {
	// KubeBlocks refuses to rebuild an available replica unless it is forced to.
	return RebuildManifest(component, pod, target, RebuildOptions{Force: pod.Ready}).Command()
}

// RebuildManifest asks for any kind of rebuild.
func RebuildManifest(component *store.Component, pod *store.Pod, target *store.Node, options RebuildOptions) Manifest {
	return manifest(requestName("rebuild", pod, pod.UID), component, rebuildSpec(component, pod, target, options), options.Marks)
}

func rebuildSpec(component *store.Component, pod *store.Pod, target *store.Node, options RebuildOptions) requestSpec {
	// KubeBlocks copies targetNodeName into a hostname selector as it is.
	instances := []rebuildInstance{{Name: pod.Name, TargetNodeName: target.Hostname()}}
	from := rebuildFrom{ComponentName: component.Part(), InPlace: new(!options.ScaleOut), Instances: instances}
	if options.ScaleOut && component.MergesPolicies {
		from.InPlace = nil // 1.0 requires the field, and 0.9.5 never starts on a request in which it is false
	}
	return requestSpec{Type: "RebuildInstance", ClusterName: pod.Cluster(), Force: options.Force, RebuildFrom: []rebuildFrom{from}}
}

// RecoveryName names the one request that the loss of a volume gets, however often its pod is made again.
func RecoveryName(pod *store.Pod, lost *store.Volume) string {
	return requestName("recover", pod, lost.UID)
}

// RecoveryManifest is not forced, so KubeBlocks itself refuses it if the replica has come back.
func RecoveryManifest(component *store.Component, pod *store.Pod, lost *store.Volume, target *store.Node) Manifest {
	return manifest(RecoveryName(pod, lost), component, rebuildSpec(component, pod, target, RebuildOptions{}), Marks{For: store.ForRecovery})
}

// SwitchoverManifest asks for a pod's role to be handed to a candidate or, with none, to any replica.
// A pod can have that role again after a switchover that succeeded, and the request then gets a new name.
func SwitchoverManifest(snap *store.Snapshot, component *store.Component, pod *store.Pod, candidate string, marks Marks) Manifest {
	entry := switchover{ComponentName: component.Part(), InstanceName: pod.Name, CandidateName: candidate}
	switch {
	case component.MergesPolicies:
		// Before 1.0, instanceName is the candidate.
		entry = switchover{ComponentName: component.Labels.Get(store.LabelComponent), InstanceName: cmp.Or(candidate, "*")}
	case component.Labels.Has(store.LabelSharding):
		entry.ComponentName, entry.ComponentObject = "", component.Name
	}
	spec := requestSpec{Type: "Switchover", ClusterName: pod.Cluster(), Switchover: []switchover{entry}}
	name := requestName("switchover", pod, pod.UID)
	for turn := 2; hasSucceeded(store.Get[*store.Request](snap, pod.Namespace, name)); turn++ {
		name = requestName(fmt.Sprint("switchover", turn), pod, pod.UID)
	}
	return manifest(name, component, spec, marks)
}

func hasSucceeded(request *store.Request) bool { return request != nil && request.Phase == Succeed }
