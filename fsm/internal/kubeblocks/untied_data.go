package kubeblocks

import (
	"slices"

	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// UntiedData says where a database pod keeps data that stays on its node when the pod goes, although the scheduler
// would let the pod run elsewhere; or is nil. A pod with no claim counts only if its engine has roles or declares volumes.
func UntiedData(v *view.View, pod *store.Pod) model.Phrase {
	if !IsDatabasePod(pod) {
		return nil
	}
	isHostPath := func(claim *store.Claim) bool {
		volume := store.Get[*store.Volume](v.Snap, "", claim.Volume)
		return volume != nil && v.World().DiffersByNode(volume)
	}
	switch {
	case slices.ContainsFunc(v.ClaimsOf(pod), isHostPath):
		return wording.InHostPath
	case len(pod.Claims) == 0 && (ReplicasOf(v, pod).HasRoles() || declaresVolumes(v.Snap, pod)):
		return wording.InPodItself
	}
	return nil
}

func declaresVolumes(snap *store.Snapshot, pod *store.Pod) bool {
	component := store.Get[*store.Component](snap, pod.Namespace, pod.Owner.Name)
	if component == nil {
		return false
	}
	definition := DefinitionOf(snap, component.Definition)
	return definition != nil && definition.HasVolumes
}

// CostOfDeletingNode warns if deleting a pod's Node would delete its claim; or is nil.
func CostOfDeletingNode(v *view.View, pod *store.Pod) model.Phrase {
	for _, claim := range v.ClaimsOf(pod) {
		volume := store.Get[*store.Volume](v.Snap, "", claim.Volume)
		if volume != nil && (volume.Driver == "topolvm.io" || volume.Driver == "topolvm.cybozu.com") {
			return wording.ClaimGoesWithNode{Claim: claim}
		}
	}
	return nil
}
