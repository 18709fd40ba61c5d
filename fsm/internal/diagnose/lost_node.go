package diagnose

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/relocate"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// Loss is a volume that was the own disk of a node that has been deleted, and the pod that waits for it.
type Loss struct {
	Volume *store.Volume
	Node   string
	of     Unschedulable
}

// Recovers reports whether both the daemon and a pod's Cluster have opted in to recovery.
func Recovers(v *view.View, pod *store.Pod) bool {
	if v.Settings.RecoverAfter == 0 {
		return false
	}
	cluster := store.Get[*store.Cluster](v.Snap, pod.Namespace, pod.Cluster())
	return cluster != nil && cluster.Recover
}

// LossToRecover returns the loss that keeps a database pod Pending, if it is for the recovery machine. Otherwise it has no Volume.
func LossToRecover(v *view.View, pod *store.Pod) Loss {
	if !pod.Stuck() || !Recovers(v, pod) {
		return Loss{}
	}
	u := Examine(v, pod)
	volume := lists.Find(u.volumes(), func(volume *store.Volume) bool {
		return u.tiedToNode(volume) && NodeGone(v.Snap, volume, u.ownNode(volume))
	})
	if volume == nil || len(u.Fits) == 0 {
		return Loss{}
	}
	return Loss{volume, u.ownNode(volume), u}
}

// NodeGone reports whether no node, Ready or not, could use a volume or has the name of the one whose disk it is.
// A node that has registered again lacks the label of its CSI driver until that driver runs there.
func NodeGone(snap *store.Snapshot, volume *store.Volume, name string) bool {
	for node := range store.All[*store.Node](snap) {
		if goesBy(node, name) || placement.MayReach(node, volume) {
			return false
		}
	}
	return true
}

// TiedByName reports whether a volume that no node can use names a node, which lacks its driver's label or has been deleted.
func TiedByName(snap *store.Snapshot, volume *store.Volume, node *store.Node) bool {
	named := slices.ContainsFunc(slices.Collect(maps.Values(wantedLabels(volume))), func(name string) bool { return goesBy(node, name) })
	reaches := func(other *store.Node) bool { return placement.MayReach(other, volume) }
	return named && !slices.ContainsFunc(slices.Collect(store.All[*store.Node](snap)), reaches)
}

// NodeExists reports whether a node has a name, or has it for a hostname as one that registers again may.
func NodeExists(snap *store.Snapshot, name string) bool {
	return slices.ContainsFunc(slices.Collect(store.All[*store.Node](snap)), func(node *store.Node) bool { return goesBy(node, name) })
}

func goesBy(node *store.Node, name string) bool { return node.Name == name || node.Hostname() == name }

// Cause states the loss, with no verdict.
func (l Loss) Cause() model.Plan {
	return l.of.Cause().Because(model.Reason(placement.NodeMissing),
		wording.VolumeOnDeletedNode{Pod: l.of.Pod, Volume: l.Volume, Node: l.Node})
}

// Explain leads with bringing the node back, and prints a move only if another replica holds the data.
func (l Loss) Explain() model.Plan {
	v, pod, p := l.of.view, l.of.Pod, l.Cause()
	if !kubeblocks.IsDatabasePod(pod) {
		return p.Explain(model.NeedsPerson, wording.BringNodeAndDiskBack)
	}
	replicas := kubeblocks.ReplicasOf(v, pod)
	if !relocate.MayHaveCopy(v, pod) {
		p = p.Refuse(model.NoOtherCopy, wording.BringNodeAndDiskBack).Also(OnlyCopy(v, replicas)).Also(wording.RebuildWouldEmpty)
		_, refusal := relocate.New(v).Plan(relocate.Wish{Pod: pod, From: l.Node})
		if refusal != nil && refusal.Reason == model.EngineUnknown {
			return p.Also(refusal.Why)
		}
		return p
	}
	return AdviseMove(v, p.Explain(model.NeedsPerson, wording.BringNodeAndDiskBack).Also(wording.MoveIfGone), pod, l.Node)
}

// LostNodes names the deleted nodes whose own disks are still in use, and counts the nodes that exist.
func LostNodes(v *view.View) (gone []string, present int) {
	// Each label that names nodes, with the values that it has on them.
	names := map[string]map[string]bool{corev1.LabelHostname: {}, metav1.ObjectNameField: {}}
	nodes := slices.Collect(store.All[*store.Node](v.Snap))
	for _, node := range nodes {
		names[metav1.ObjectNameField][node.Name] = true
		for key, value := range node.Labels {
			if names[key] == nil && (value == node.Name || value == node.Hostname()) {
				names[key] = map[string]bool{}
			}
		}
	}
	for _, node := range nodes {
		for key, values := range names {
			values[node.Labels[key]] = true
		}
	}
	lost := map[string]bool{}
	for claim := range store.All[*store.Claim](v.Snap) {
		volume := store.Get[*store.Volume](v.Snap, "", claim.Volume)
		if volume == nil || !claim.Bound {
			continue
		}
		for key, value := range wantedLabels(volume) {
			if names[key] != nil && !names[key][value] && !lost[value] && inUse(v, claim) && NodeGone(v.Snap, volume, value) {
				lost[value] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(lost)), len(nodes)
}

// inUse also holds for a running cluster's claim in the moment between two of its pods.
func inUse(v *view.View, claim *store.Claim) bool {
	for range v.Snap.PodsMounting(claim.Namespace, claim.Name) {
		return true
	}
	// It goes by the name, since a claim that was made for a restore or by hand may lack KubeBlocks's labels.
	for workload := range store.All[*store.Workload](v.Snap) {
		owns := workload.Namespace == claim.Namespace && strings.Contains(claim.Name, "-"+workload.Name+"-")
		if owns && !workload.Paused && len(store.OwnedBy[*store.Pod](v.Snap, workload.UID)) < int(workload.Replicas) {
			return true
		}
	}
	return false
}
