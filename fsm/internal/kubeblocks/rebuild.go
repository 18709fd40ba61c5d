package kubeblocks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// Rebuild is one instance of a rebuild request, with all that KubeBlocks has made for it.
type Rebuild struct {
	Request  *store.Request
	Item     store.RebuildItem
	Workload *store.Workload
	// Target is nil if the request names none, or one that does not exist.
	Target *store.Node
	// Old is the pod to be rebuilt, while it exists; Replacement is its successor, once that is proven.
	Old, Replacement *store.Pod
	// Helper fills the new volumes of an in-place rebuild: a bare pod, or that of the Job of HelperRestore.
	Helper        *store.Pod
	HelperRestore *store.Restore
}

// GatherRebuild finds the objects of one instance of a request.
func GatherRebuild(v *view.View, request *store.Request, item store.RebuildItem) Rebuild {
	r := Rebuild{Request: request, Item: item, Target: ResolveTarget(v, item.Target)}
	r.Old = store.Get[*store.Pod](v.Snap, request.Namespace, item.Instance)
	if pod := store.Get[*store.Pod](v.Snap, request.Namespace, ReplacementName(item)); r.isReplacement(v, pod) {
		if r.Replacement = pod; pod == r.Old {
			r.Old = nil
		}
	}
	r.Workload = r.findWorkload(v.Snap)
	if item.InPlace && !r.HandedOver() && Unfinished(request, item) {
		r.Helper, r.HelperRestore = r.findHelper(v.Snap)
	}
	return r
}

// ResolveTarget finds a node by its name or, as users of the workaround give it, by a hostname label that is unique.
func ResolveTarget(v *view.View, target string) *store.Node {
	if target == "" {
		return nil
	}
	if node := v.Node(target); node != nil {
		return node
	}
	if labelled := v.NodesLabelled(target); len(labelled) == 1 {
		return labelled[0]
	}
	return nil
}

// HandedOver is KubeBlocks's word that the instance has its new volumes and that the old pod has been told to go.
func (r Rebuild) HandedOver() bool {
	return r.Item.Stage == store.StageHandedOver || r.Item.Stage == store.StageSucceeded
}

// Succeeded is KubeBlocks's word that the instance has been rebuilt, wherever that may be.
func (r Rebuild) Succeeded() bool {
	return r.Request.Phase == Succeed || r.Item.Stage == store.StageSucceeded
}

// OnTarget is the only evidence that a rebuild went where it should. With no target, any node will do.
func (r Rebuild) OnTarget() bool {
	if r.Replacement == nil || r.Replacement.Node == "" {
		return false
	}
	node := r.Replacement.Node
	return r.Item.Target == "" || node == r.Item.Target || r.Target != nil && node == r.Target.Name
}

// BackupKey names the Backup that the request restores from. The name is empty if it has none.
func (r Rebuild) BackupKey() store.Key {
	return store.Key{Kind: store.KindBackup, Namespace: r.Request.Namespace, Name: r.Item.Backup}
}

// isReplacement tells the new pod from the old one of the same name. Neither a new UID nor a timestamp proves that:
// the old pod may have been recreated on its old volume. The timestamp only guards against an informer that lags.
func (r Rebuild) isReplacement(v *view.View, pod *store.Pod) bool {
	if pod == nil || pod.Deleting || pod.Created < r.Request.Created {
		return false
	}
	return !r.Item.InPlace || r.HandedOver() && !r.predatesItsClaims(v, pod)
}

// clockSkew is how far the timestamps of two API servers may differ.
const clockSkew store.Seconds = 2

// predatesItsClaims holds for a pod from before the hand-over, since KubeBlocks deletes the pod after it has made the claims anew.
func (r Rebuild) predatesItsClaims(v *view.View, pod *store.Pod) bool {
	return slices.ContainsFunc(v.Claims(pod.Namespace, pod.Claims), func(claim *store.Claim) bool {
		if claim.RebuiltBy != r.Request.Name || pod.Created >= claim.Created {
			return false
		}
		return pod.Created == r.Request.Created || pod.Created+clockSkew < claim.Created
	})
}

func (r Rebuild) findWorkload(snap *store.Snapshot) *store.Workload {
	var byName *store.Workload
	for _, workload := range store.OfCluster[*store.Workload](snap, r.Request.Namespace, r.Request.Cluster) {
		owns := func(pod *store.Pod) bool { return pod != nil && pod.Owner.Is(workload) }
		if owns(r.Old) || owns(r.Replacement) {
			return workload
		}
		if strings.HasPrefix(r.Item.Instance, workload.Name+"-") {
			byName = workload // in name order, the last match is the longest
		}
	}
	return byName
}

func (r Rebuild) findHelper(snap *store.Snapshot) (*store.Pod, *store.Restore) {
	for _, pod := range store.OwnedBy[*store.Pod](snap, r.Request.UID) {
		if r.namesHelper(pod.Name) {
			return pod, nil
		}
	}
	for _, restore := range store.OwnedBy[*store.Restore](snap, r.Request.UID) {
		if restore.PreparesData && r.namesHelper(restore.Name) {
			return CurrentPod(RunOf(snap, restore).Pods), restore
		}
	}
	return nil, nil
}

// namesHelper is all that ties a helper to the instance: its name ends in the component and the instance's position in the request.
func (r Rebuild) namesHelper(name string) bool {
	ofPart := lists.Filter(r.Request.Rebuilds, func(item store.RebuildItem) bool { return item.Part == r.Item.Part })
	endsIn := func(component string) bool {
		return strings.HasSuffix(name, fmt.Sprintf("-%s-%d", component, slices.Index(ofPart, r.Item)))
	}
	component := r.Item.Part
	if r.Workload != nil {
		component = cmp.Or(r.Workload.Labels.Get(store.LabelComponent), component) // a shard's own name
	}
	// The helper of a component "proxy-db" ends like that of "db".
	longer := func(other store.RebuildItem) bool { return len(other.Part) > len(component) && endsIn(other.Part) }
	return endsIn(component) && !slices.ContainsFunc(r.Request.Rebuilds, longer)
}

// HelperHasRun reports whether KubeBlocks has gone on to swap the claims. A Restore that has finished deletes its Job.
func (r Rebuild) HelperHasRun() bool {
	if r.Helper != nil {
		return r.Helper.Finished()
	}
	return r.HelperRestore != nil && r.HelperRestore.Progressed
}

// Successor foresees the pod that will take the old one's place, with no pin, and the world that it will meet.
func (r Rebuild) Successor(v *view.View) (*store.Pod, placement.World) {
	world := v.World().With(r.otherSuccessors(v)...)
	var filled []*store.Claim
	if r.Helper != nil {
		const uidLength = 8
		prefix := "rebuild-" + string(r.Request.UID[:min(len(r.Request.UID), uidLength)]) + "-"
		filled = lists.Filter(v.ClaimsOf(r.Helper), func(c *store.Claim) bool { return strings.HasPrefix(c.Name, prefix) })
		world = world.Without(r.Helper)
	}
	pod, world := Successor(v, world, r.Old, filled)
	if r.Item.InPlace {
		return pod, world.Without(r.Old)
	}
	pod.Name = "the replacement of " + r.Old.Name
	return pod, world
}

// otherSuccessors returns, on their targets, the successors that the request's other instances are yet to get.
func (r Rebuild) otherSuccessors(v *view.View) []*store.Pod {
	var pods []*store.Pod
	for _, item := range r.Request.Rebuilds {
		if item.Instance == r.Item.Instance || !Unfinished(r.Request, item) {
			continue
		}
		old, target := store.Get[*store.Pod](v.Snap, r.Request.Namespace, item.Instance), ResolveTarget(v, item.Target)
		added := store.Get[*store.Pod](v.Snap, r.Request.Namespace, item.NewPod)
		if old == nil || target == nil || item.InPlace && old.Node == target.Name || added != nil && added.Node != "" {
			continue
		}
		pod := view.On(old, target.Name)
		pod.Name, pod.Claims, pod.Deleting = "the replacement of "+old.Name, nil, false
		pods = append(pods, pod)
	}
	return pods
}

// ComingReplacements returns, on their targets, the pods that all unfinished rebuilds are yet to put there.
func ComingReplacements(v *view.View) []*store.Pod {
	var pods []*store.Pod
	for request := range store.All[*store.Request](v.Snap) {
		pods = append(pods, Rebuild{Request: request}.otherSuccessors(v)...)
	}
	return pods
}

// CheckTarget judges a pod, with the pin that it would get, on the target.
func (r Rebuild) CheckTarget(v *view.View, world placement.World, pod *store.Pod) placement.Fit {
	if r.Target == nil {
		return v.Check(world, pod, r.Item.Target)
	}
	return v.Check(world, view.Pinned(pod, r.Target.Hostname()), r.Target.Name)
}

// ClaimsOfInstance returns the claims of a database pod that need not exist at present.
func ClaimsOfInstance(v *view.View, namespace, cluster, pod string) []*store.Claim {
	var names []string
	for _, claim := range store.OfCluster[*store.Claim](v.Snap, namespace, cluster) {
		names = append(names, claim.Name)
	}
	// A claim that lacks KubeBlocks's labels is still named like those of the other replicas.
	for _, peer := range store.OfCluster[*store.Pod](v.Snap, namespace, cluster) {
		for _, claim := range peer.Claims {
			if volume, own := strings.CutSuffix(claim, "-"+peer.Name); own {
				names = append(names, volume+"-"+pod)
			}
		}
	}
	return v.Claims(namespace, lists.Filter(lists.SortedUnique(names), func(name string) bool { return strings.HasSuffix(name, "-"+pod) }))
}
