package kubeblocks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/model"
	"github.com/berth/berth/store"
)

// ReplacementName is the name that a rebuilt instance's new pod has, once that is known.
func ReplacementName(item store.Rebuild) string {
	if item.InPlace {
		return item.Instance
	}
	return item.NewPod
}

// Unfinished reports whether KubeBlocks is still at work on one instance of a rebuild request.
func Unfinished(request *store.Request, item store.Rebuild) bool {
	return !request.Ended() && item.Stage != store.StageSucceeded && item.Stage != store.StageFailed
}

// RebuildOf returns the request that is at work on the pod of a name, old or new.
func RebuildOf(snap *store.Snapshot, namespace, cluster, pod string) *store.Request {
	return lists.Find(store.OfCluster[*store.Request](snap, namespace, cluster), func(request *store.Request) bool {
		return slices.ContainsFunc(request.Rebuilds, func(item store.Rebuild) bool {
			return Unfinished(request, item) && (item.Instance == pod || item.NewPod == pod)
		})
	})
}

// Rebuilds reports whether a request has not ended and names the component of a workload.
func Rebuilds(request *store.Request, workload *store.Workload) bool {
	if request.Ended() || request.Cluster != workload.Labels.Get(store.LabelCluster) {
		return false
	}
	return slices.ContainsFunc(request.Rebuilds, func(item store.Rebuild) bool {
		return item.Part == workload.Labels.Get(store.LabelComponent) || strings.HasPrefix(item.Instance, workload.Name+"-")
	})
}

// NoSuchInstance reports whether a rebuild names a pod that does not exist, and that no InstanceSet is yet to make.
func NoSuchInstance(snap *store.Snapshot, request *store.Request, item store.Rebuild) bool {
	wants := func(workload *store.Workload) bool {
		if len(workload.Revisions) > 0 {
			return workload.Revisions[item.Instance] != ""
		}
		ordinal := Ordinal(item.Instance)
		return item.Instance == fmt.Sprintf("%s-%d", workload.Name, ordinal) && ordinal < int(workload.Replicas)
	}
	return store.Get[*store.Pod](snap, request.Namespace, item.Instance) == nil &&
		!slices.ContainsFunc(store.OfCluster[*store.Workload](snap, request.Namespace, request.Cluster), wants)
}

// WaitsBehind reports whether KubeBlocks holds a request back while another runs. An expansion or an Expose waits only
// for one of its own type, and the types that change no pod are not queued.
func WaitsBehind(request, other *store.Request) bool {
	ownQueue, noQueue := []string{"VolumeExpansion", "Expose"}, []string{"Backup", "Restore", "Custom"}
	switch {
	case slices.Contains(noQueue, request.Type), slices.Contains(noQueue, other.Type):
		return false
	case slices.Contains(ownQueue, request.Type), slices.Contains(ownQueue, other.Type):
		return request.Type == other.Type
	}
	return true
}

// OwnedByRebuild reports whether an owner is a rebuild request.
func OwnedByRebuild(snap *store.Snapshot, namespace string, owner *store.Owner) bool {
	if !OwnedByKind(owner, store.KindRequest) {
		return false
	}
	request := store.Get[*store.Request](snap, namespace, owner.Name)
	return request != nil && len(request.Rebuilds) > 0
}

// Cancellable reports whether KubeBlocks takes spec.cancel for a request, and then undoes its change.
func Cancellable(request *store.Request) bool {
	return request.Type == "VerticalScaling" || request.Type == "HorizontalScaling"
}

// Stop returns the command that KubeBlocks accepts for ending an unfinished request. Deleting a Running one does not:
// KubeBlocks holds it by a finalizer and carries on. Its timeout can be changed, though.
func Stop(request *store.Request) model.Command {
	switch {
	case request.Phase != Running:
		return kubectl.Delete(request)
	case Cancellable(request):
		return kubectl.PatchSpec(request, `{"cancel":true}`)
	}
	return kubectl.PatchSpec(request, `{"timeoutSeconds":1}`)
}

type requestHeader struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name      string `json:"name"`
		Namespace string `json:"namespace"`
	} `json:"metadata"`
}

// headerFor names a request that is particular to a pod, so that running its command twice makes one request.
func headerFor(verb string, component *store.Component, pod *store.Pod) requestHeader {
	h := requestHeader{APIVersion: "operations.kubeblocks.io/v1alpha1", Kind: string(store.KindRequest)}
	if component.MergesPolicies {
		h.APIVersion = "apps.kubeblocks.io/v1alpha1"
	}
	const longestStem, uidLength = 56, 5
	stem := verb + "-" + pod.Name
	stem = strings.TrimRight(stem[:min(len(stem), longestStem)], ".-")
	h.Metadata.Name = strings.TrimRight(stem+"-"+string(pod.UID[:min(len(pod.UID), uidLength)]), "-")
	h.Metadata.Namespace = pod.Namespace
	return h
}

type rebuildManifest struct {
	requestHeader
	Spec struct {
		Type        string        `json:"type"`
		ClusterName string        `json:"clusterName"`
		Force       bool          `json:"force,omitempty"`
		RebuildFrom []rebuildFrom `json:"rebuildFrom"`
	} `json:"spec"`
}

type rebuildFrom struct {
	ComponentName string            `json:"componentName"`
	InPlace       bool              `json:"inPlace"`
	Instances     []rebuildInstance `json:"instances"`
}

type rebuildInstance struct {
	Name           string `json:"name"`
	TargetNodeName string `json:"targetNodeName"`
}

// RequestRebuild returns the command that asks for a replica to be rebuilt in place, on new volumes on a target.
func RequestRebuild(component *store.Component, pod *store.Pod, target *store.Node) model.Command {
	// KubeBlocks refuses to rebuild an available replica unless it is forced to.
	return RebuildCommand(component, pod, target, RebuildOptions{Force: pod.Ready})
}

// RebuildOptions are the choices in a rebuild request.
type RebuildOptions struct{ ScaleOut, Force bool }

// RebuildCommand is RequestRebuild for any kind of rebuild.
func RebuildCommand(component *store.Component, pod *store.Pod, target *store.Node, options RebuildOptions) model.Command {
	m := rebuildManifest{requestHeader: headerFor("rebuild", component, pod)}
	m.Spec.Type, m.Spec.ClusterName, m.Spec.Force = "RebuildInstance", pod.Cluster(), options.Force
	// KubeBlocks copies targetNodeName into a hostname selector as it is.
	instance := rebuildInstance{Name: pod.Name, TargetNodeName: target.Hostname()}
	m.Spec.RebuildFrom = []rebuildFrom{{ComponentName: component.Part(), InPlace: !options.ScaleOut, Instances: []rebuildInstance{instance}}}
	return kubectl.Create(m)
}

type switchoverManifest struct {
	requestHeader
	Spec struct {
		Type        string       `json:"type"`
		ClusterName string       `json:"clusterName"`
		Switchover  []switchover `json:"switchover"`
	} `json:"spec"`
}

type switchover struct {
	ComponentName   string `json:"componentName,omitempty"`
	ComponentObject string `json:"componentObjectName,omitempty"`
	InstanceName    string `json:"instanceName"`
	CandidateName   string `json:"candidateName,omitempty"`
}

// SwitchoverCommand returns the command that asks for a pod's role to be handed to a candidate or, with none, to any replica.
func SwitchoverCommand(component *store.Component, pod *store.Pod, candidate string) model.Command {
	m := switchoverManifest{requestHeader: headerFor("switchover", component, pod)}
	entry := switchover{ComponentName: component.Part(), InstanceName: pod.Name, CandidateName: candidate}
	switch {
	case component.MergesPolicies:
		// Before 1.0, instanceName is the candidate.
		entry = switchover{ComponentName: component.Labels.Get(store.LabelComponent), InstanceName: cmp.Or(candidate, "*")}
	case component.Labels.Has(store.LabelSharding):
		entry.ComponentName, entry.ComponentObject = "", component.Name
	}
	m.Spec.Type, m.Spec.ClusterName, m.Spec.Switchover = "Switchover", pod.Cluster(), []switchover{entry}
	return kubectl.Create(m)
}
