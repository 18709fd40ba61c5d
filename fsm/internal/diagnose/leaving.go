package diagnose

import (
	"github.com/berth/berth/fsm/internal/relocate"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// adviseLeaving covers a replica that has been evicted from the node of its disk, which is being drained.
// If the node can take it back, the commands are for that, and the move is the other choice.
func (u Unschedulable) adviseLeaving(p model.Plan, node *store.Node, mayReturn bool) model.Plan {
	if !mayReturn {
		p = p.Also(wording.DiskAboutToGo{Node: node, Sign: u.view.Leaving(node)})
		return AdviseMove(u.view, p, u.Pod, node.Name)
	}
	p = p.Also(wording.DiskGoesIfReplaced)
	if _, refusal := relocate.New(u.view).Plan(relocate.Wish{Pod: u.Pod, From: node.Name}); refusal != nil {
		return p.Also(wording.MoveCommandCannot).Also(WhyItStays(u.view, u.Pod, refusal))
	}
	return p.Also(wording.MoveCommandRefills{Command: relocate.Command(u.Pod, "")})
}
