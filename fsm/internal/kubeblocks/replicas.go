package kubeblocks

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// usualTopRoles are what KubeBlocks's own addons call the role that takes writes.
var usualTopRoles = []string{"primary", "leader", "master"}

// Replicas is one database pod beside the others of its component or shard. It goes by Ready and role labels.
type Replicas struct {
	Pod *store.Pod
	// Peers are the others that exist.
	Peers []*store.Pod
	// Workload is nil on KubeBlocks 0.8.
	Workload *store.Workload
	view     *view.View
}

// ReplicasOf gathers the replicas around a database pod.
func ReplicasOf(v *view.View, pod *store.Pod) Replicas {
	r := Replicas{Pod: pod, Workload: WorkloadOf(v.Snap, pod), view: v}
	if pod.Owner != nil {
		r.Peers = lists.Filter(store.OwnedBy[*store.Pod](v.Snap, pod.Owner.UID), func(p *store.Pod) bool { return p.Name != pod.Name })
	}
	return r
}

// In returns the same replicas as another view has them, which needs to hold only what Reads lists.
func (r Replicas) In(v *view.View) Replicas {
	seen := ReplicasOf(v, r.Pod)
	for _, peer := range r.Peers {
		// One that has gone must not be overlooked, and is no copy.
		if !slices.ContainsFunc(seen.Peers, func(p *store.Pod) bool { return p.Name == peer.Name }) {
			gone := *peer
			gone.Deleting = true
			seen.Peers = append(seen.Peers, &gone)
		}
	}
	return seen
}

// Reads lists what ReplicasOf and its methods rest on, for a live check before a write.
func (r Replicas) Reads() []model.Read {
	reads := []model.Read{{Key: store.Key{Kind: store.KindRequest, Namespace: r.Pod.Namespace}}}
	if r.Workload != nil {
		reads = append(reads, model.Read{Key: store.KeyOf(r.Workload)})
	}
	for _, peer := range r.Peers {
		reads = append(reads, model.Read{Key: store.KeyOf(peer)})
		if peer.Node != "" {
			reads = append(reads, model.Read{Key: store.Key{Kind: store.KindNode, Name: peer.Node}})
		}
	}
	return reads
}

// Role is a pod's role label. On a pod that is not Ready it may be stale.
func Role(pod *store.Pod) string { return pod.Labels.Get(store.LabelRole) }

func (r Replicas) declaredRoles() []string {
	if r.Workload == nil {
		return nil
	}
	return slices.Concat(r.Workload.Roles, r.Workload.PrimaryRoles)
}

// HasRoles goes by the labels where the workload declares none, as on 0.8.
func (r Replicas) HasRoles() bool {
	labelled := func(pod *store.Pod) bool { return Role(pod) != "" }
	return len(r.declaredRoles()) > 0 || labelled(r.Pod) || slices.ContainsFunc(r.Peers, labelled)
}

// HasTopRole reports whether the engine has a role that ranks above the others, and so a replica with all the data.
func (r Replicas) HasTopRole() bool {
	if declared := r.declaredRoles(); len(declared) > 0 {
		return slices.ContainsFunc(declared, r.isTop)
	}
	return r.HasRoles()
}

func (r Replicas) isTop(role string) bool {
	is := func(top string) bool { return strings.EqualFold(top, role) }
	return slices.ContainsFunc(usualTopRoles, is) || r.Workload != nil && slices.ContainsFunc(r.Workload.PrimaryRoles, is)
}

// HoldsTopRole goes by the label alone.
func (r Replicas) HoldsTopRole(pod *store.Pod) bool { return r.isTop(Role(pod)) }

// Available is KubeBlocks's own test: Ready for minReadySeconds, and with a role if the engine has any.
// The node must be Ready too, or nobody is keeping the pod's status up to date.
func (r Replicas) Available(pod *store.Pod) bool {
	if !pod.Ready || pod.Deleting || !r.view.NodeReady(pod.Node) || r.HasRoles() && Role(pod) == "" {
		return false
	}
	if r.Workload == nil || r.Workload.MinReadySeconds == 0 {
		return true
	}
	return pod.ReadySince != 0 && r.view.Elapsed(pod.ReadySince, time.Duration(r.Workload.MinReadySeconds)*time.Second)
}

// IsPrimary reports whether the pod holds the top role. KubeBlocks leaves the label on a primary that has crashed, so
// it counts as stale once the pod is not Ready and an available replica holds that role.
func (r Replicas) IsPrimary() bool {
	role := Role(r.Pod)
	tookOver := func(peer *store.Pod) bool { return r.Available(peer) && strings.EqualFold(Role(peer), role) }
	return r.isTop(role) && (r.Pod.Ready || !slices.ContainsFunc(r.Peers, tookOver))
}

// CanTakeOver reports whether a peer is available, and has a role from which it may become the primary.
func (r Replicas) CanTakeOver(peer *store.Pod) bool {
	return r.Available(peer) && r.HasSuccessorsRole(peer)
}

// HasSuccessorsRole is false for a role such as that of a learner, from which none becomes the primary.
func (r Replicas) HasSuccessorsRole(peer *store.Pod) bool {
	return r.Workload == nil || !slices.Contains(r.Workload.MinorRoles, Role(peer))
}

// Survivor returns an available replica that no unfinished request will wipe, and that holds the top role if the
// engine has one; or nil. With no top role it is no proof of a copy: the engine may spread its data instead.
func (r Replicas) Survivor() *store.Pod {
	return lists.Find(r.Peers, func(peer *store.Pod) bool {
		return r.Available(peer) && r.RebuildOf(peer) == nil && (!r.HasTopRole() || r.isTop(Role(peer)))
	})
}

// Copy returns the replica whose label says that it holds all of the data, or nil. Only its engine can prove that.
func (r Replicas) Copy() *store.Pod {
	if !r.HasTopRole() {
		return nil
	}
	return r.Survivor()
}

// Predecessor returns the pod that must be available for KubeBlocks to make this one, or nil.
func (r Replicas) Predecessor() *store.Pod {
	byOrder := func(a, b *store.Pod) int {
		return cmp.Or(cmp.Compare(TemplateOf(a), TemplateOf(b)), Ordinal(a.Name)-Ordinal(b.Name))
	}
	earlier := lists.Filter(r.Peers, func(peer *store.Pod) bool { return byOrder(peer, r.Pod) < 0 && r.RebuildOf(peer) == nil })
	if r.Workload == nil || !r.Workload.Ordered || len(earlier) == 0 {
		return nil
	}
	return slices.MaxFunc(earlier, byOrder)
}

// RebuildOf returns the unfinished request that names a replica, old or new. A replica that the request has already
// given empty volumes still counts: it may have come up, and even been elected, without copying anything.
func (r Replicas) RebuildOf(pod *store.Pod) *store.Request {
	emptied := func(item store.RebuildItem) bool { return item.InPlace && item.Instance == pod.Name }
	return cmp.Or(RebuildOf(r.view.Snap, pod.Namespace, pod.Cluster(), pod.Name),
		lists.Find(store.OfCluster[*store.Request](r.view.Snap, pod.Namespace, pod.Cluster()), func(request *store.Request) bool {
			return !request.Ended() && slices.ContainsFunc(request.Rebuilds, emptied)
		}))
}

// Unavailable names the other replicas that are not available, those that have no pod at present included.
func (r Replicas) Unavailable() []string {
	var names []string
	for _, peer := range r.Peers {
		if !r.Available(peer) {
			names = append(names, peer.Name)
		}
	}
	if r.Workload == nil || len(r.Peers)+1 >= int(r.Workload.Replicas) {
		return names
	}
	missing := MissingPods(r.Workload, append(slices.Clip(r.Peers), r.Pod))
	if len(missing) == 0 {
		missing = []string{"a replica that has no pod"}
	}
	return append(names, missing...)
}

// MissingPods names the pods that a workload should have beside some, as far as its status says.
func MissingPods(workload *store.Workload, pods []*store.Pod) []string {
	return lists.Filter(slices.Sorted(maps.Keys(workload.Revisions)), func(name string) bool {
		return !slices.ContainsFunc(pods, func(pod *store.Pod) bool { return pod.Name == name })
	})
}

// Sole reports whether the pod is its component's only replica.
func (r Replicas) Sole() bool {
	return len(r.Peers) == 0 && (r.Workload == nil || r.Workload.Replicas < 2)
}

// Halted says why KubeBlocks would not make a database pod again after a rebuild, as in "being deleted"; or is nil.
func Halted(snap *store.Snapshot, pod *store.Pod) model.Phrase {
	return HaltedCluster(store.Get[*store.Cluster](snap, pod.Namespace, pod.Cluster()), WorkloadOf(snap, pod))
}

// HaltedCluster is Halted for a Cluster and one of its workloads, either of which may be nil.
func HaltedCluster(cluster *store.Cluster, workload *store.Workload) model.Phrase {
	switch {
	case cluster != nil && cluster.Deleting:
		return wording.BeingDeleted
	case cluster != nil && (cluster.Stopped || strings.HasPrefix(cluster.Phase, "Stop")), workload != nil && workload.Paused:
		return wording.StoppedOrPaused
	}
	return nil
}

// NewestBackup returns the Completed Backup of a cluster's component that ended last, or nil.
func NewestBackup(snap *store.Snapshot, pod *store.Pod) *store.Backup {
	var newest *store.Backup
	parts := []string{"", PartOf(pod.Labels), pod.Labels.Get(store.LabelComponent)}
	for _, backup := range store.BackupsOf(snap, pod.Namespace, pod.Cluster()) {
		usable := Restorable(backup) && !backup.Continuous && slices.Contains(parts, backup.Component)
		if usable && (newest == nil || BackupTime(backup) > BackupTime(newest)) {
			newest = backup
		}
	}
	return newest
}

// Restorable reports whether a Backup is Completed and there to stay.
func Restorable(backup *store.Backup) bool {
	return backup != nil && backup.Phase == Completed && !backup.Deleting
}

// Usable reports whether KubeBlocks would begin a restore from a Backup. It takes a continuous one in any phase.
func Usable(backup *store.Backup) bool {
	return backup != nil && (backup.Phase == Completed || backup.Continuous)
}

// BackupTime is the time of the data that a Backup holds. The object may be much younger, as when it has been imported.
func BackupTime(backup *store.Backup) store.Seconds {
	return cmp.Or(backup.Until, backup.Completed, backup.Created)
}
