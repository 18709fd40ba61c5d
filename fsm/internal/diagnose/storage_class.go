package diagnose

import (
	"slices"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// ownRules are the blockers that the scheduler would have weighed, had it been asked where a volume should be.
var ownRules = view.Is(placement.PodAntiAffinity, placement.RepelledByPod, placement.TopologySpread, placement.PodAffinity,
	placement.NodeSelector)

// boundTooEarly explains a volume that was made before its pod was scheduled, where the pod's rules forbid it; or is nil.
func (u Unschedulable) boundTooEarly() model.Phrase {
	for _, volume := range u.volumes() {
		class, nodes := store.Get[*store.StorageClass](u.view.Snap, "", volume.Class), u.reaching(volume)
		forbidden := lists.Every(nodes, func(fit placement.Fit) bool { return slices.ContainsFunc(fit.Blockers, ownRules) })
		if class != nil && !class.WaitsForPod && len(nodes) > 0 && len(nodes) < len(u.Fits) && forbidden {
			return wording.BoundTooEarly{Class: class, Nodes: nodes.NodeNames()}
		}
	}
	return nil
}

func classesInstalled(v *view.View) model.Phrase {
	return wording.ClassesInstalled(slices.Collect(store.All[*store.StorageClass](v.Snap)))
}
