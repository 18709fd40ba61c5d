package diagnose

import (
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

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
