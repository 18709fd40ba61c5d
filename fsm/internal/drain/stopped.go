package drain

import (
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

func (o observation) isStopped() bool {
	return (o.cluster.Stopped || o.group.Component.Stopped) && len(o.group.Pods) == 0
}

// unguardedDisk tells of a stopped component that has a volume on a leaving node. A budget can hold only a pod.
func (o observation) unguardedDisk(v *view.View) model.Plan {
	if o.cluster == nil || o.mode != store.DrainMove || !o.isStopped() {
		return model.Plan{}
	}
	for node := range store.All[*store.Node](v.Snap) {
		if node.LetGo || v.Leaving(node) == nil {
			continue
		}
		for _, name := range kubeblocks.InstanceNames(o.group.Component) {
			names := lists.Map(o.group.Component.Claims, func(t store.ClaimTemplate) string { return t.Name + "-" + name })
			for _, claim := range v.Claims(o.cluster.Namespace, names) {
				volume := store.Get[*store.Volume](v.Snap, "", claim.Volume)
				if volume == nil || v.World().VolumeReach(volume) != placement.NodeLocal || !placement.MayReach(node, volume) {
					continue
				}
				p := model.Blocking(model.DrainUnguarded, wording.StoppedDiskLeaving{Node: node, Sign: v.Leaving(node), Claim: claim}).
					Explain(model.NeedsPerson, wording.StartBeforeDrain).Run(kubectl.Uncordon(node))
				p.Concerns, p.Via = []*store.Node{node}, []store.Key{store.KeyOf(node)}
				return p
			}
		}
	}
	return model.Plan{}
}
