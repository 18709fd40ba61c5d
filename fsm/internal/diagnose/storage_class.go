package diagnose

import (
	"fmt"
	"slices"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// ownRules are the blockers that the scheduler would have weighed, had it been asked where a volume should be.
var ownRules = view.Is(placement.PodAntiAffinity, placement.RepelledByPod, placement.TopologySpread, placement.PodAffinity,
	placement.NodeSelector)

// boundTooEarly explains a volume that was made before its pod was scheduled, where the pod's rules forbid it; or is "".
func (u Unschedulable) boundTooEarly() string {
	for _, volume := range u.volumes() {
		class, nodes := store.Get[*store.StorageClass](u.view.Snap, "", volume.Class), u.reaching(volume)
		forbidden := lists.Every(nodes, func(fit placement.Fit) bool { return slices.ContainsFunc(fit.Blockers, ownRules) })
		if class != nil && !class.WaitsForPod && len(nodes) > 0 && len(nodes) < len(u.Fits) && forbidden {
			return fmt.Sprintf("The StorageClass %s has volumeBindingMode Immediate, so its volumes are placed without regard to the "+
				"pods' rules, and those of several replicas can share %s. Use a class with WaitForFirstConsumer. "+
				"That helps only volumes that are made afterwards.", class.Name, nodes.Names())
		}
	}
	return ""
}

func classesInstalled(v *view.View) string {
	var names []string
	for class := range store.All[*store.StorageClass](v.Snap) {
		names = append(names, class.Name)
	}
	if len(names) == 0 {
		return ""
	}
	return "The cluster has " + model.List(names) + "."
}
