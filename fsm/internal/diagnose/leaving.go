package diagnose

import (
	"github.com/berth/berth/fsm/internal/relocate"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// adviseLeaving covers a replica that has been evicted from the node of its disk, which is being drained.
// If the node can take it back, the commands are for that, and the move is the other choice.
func (u Unschedulable) adviseLeaving(p model.Plan, node *store.Node, mayReturn bool) model.Plan {
	if !mayReturn {
		p = p.Also(model.Textf("Node %s %s, so it is about to go, and its disk with it.", node.Name, u.view.Leaving(node)))
		return AdviseMove(u.view, p, u.Pod, node.Name)
	}
	p = p.Also(model.Textf("If the node is being replaced instead, its disk will go with it."))
	if _, refusal := relocate.New(u.view).Plan(relocate.Wish{Pod: u.Pod, From: node.Name}); refusal != nil {
		return p.Also(model.Textf("`berth move` cannot move this replica as things stand. %s", WhyItStays(u.view, u.Pod, refusal)))
	}
	return p.Also(model.Textf("`%s` then asks the engine whether other replicas hold the data, and fills this one anew on another node.",
		relocate.Command(u.Pod, "")))
}
