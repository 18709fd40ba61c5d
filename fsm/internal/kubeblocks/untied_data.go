package kubeblocks

import (
	"slices"

	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/store"
)

// UntiedData says where a database pod keeps data that stays on its node when the pod goes, although the scheduler
// would let the pod run elsewhere; or is "". A pod with no claim counts only if its engine has roles or declares volumes.
func UntiedData(v *view.View, pod *store.Pod) string {
	if !IsDatabasePod(pod) {
		return ""
	}
	isHostPath := func(claim *store.Claim) bool {
		volume := store.Get[*store.Volume](v.Snap, "", claim.Volume)
		return volume != nil && v.World().DiffersByNode(volume)
	}
	switch {
	case slices.ContainsFunc(v.ClaimsOf(pod), isHostPath):
		return "a hostPath volume that is tied to no node"
	case len(pod.Claims) == 0 && (ReplicasOf(v, pod).HasRoles() || declaresVolumes(v.Snap, pod)):
		return "the pod itself, with no claim"
	}
	return ""
}

func declaresVolumes(snap *store.Snapshot, pod *store.Pod) bool {
	component := store.Get[*store.Component](snap, pod.Namespace, pod.Owner.Name)
	if component == nil {
		return false
	}
	definition := DefinitionOf(snap, component.Definition)
	return definition != nil && definition.HasVolumes
}

// CostOfDeletingNode warns, in sentences that each begin with a space, if deleting a pod's Node would delete its claim.
func CostOfDeletingNode(v *view.View, pod *store.Pod) string {
	for _, claim := range v.ClaimsOf(pod) {
		volume := store.Get[*store.Volume](v.Snap, "", claim.Volume)
		if volume != nil && (volume.Driver == "topolvm.io" || volume.Driver == "topolvm.cybozu.com") {
			return " TopoLVM deletes the claim " + claim.Name + " with the Node, unless it runs with --skip-node-finalize, and KubeBlocks " +
				"then starts the pod on an empty volume. So first see that each database on that node has its primary and its data elsewhere."
		}
	}
	return ""
}
