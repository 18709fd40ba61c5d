package diagnose

import (
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// LocalSnapshotAdvice goes with a claim that LocalSnapshot returns.
const LocalSnapshotAdvice = "Such a snapshot can be restored only on the node where it was taken, and the scheduler does not know that. " +
	"Restore from a file-based backup, or allow the pod only on that node."

// LocalSnapshot returns a claim that waits to be made from the snapshot of a node-local volume, or nil.
func LocalSnapshot(v *view.View, claims []*store.Claim) *store.Claim {
	return lists.Find(claims, func(claim *store.Claim) bool {
		if claim.Bound || claim.Source == nil || claim.Source.Kind != "VolumeSnapshot" {
			return false
		}
		reach := v.World().Reach(claim.Class)
		return reach.Reach == placement.NodeLocal && reach.Evidence.Name != ""
	})
}
