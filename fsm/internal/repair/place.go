// Package repair plans each kind of write, with the guards that make it safe: place, tolerate, replace, repin and rewrite.
package repair

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// Choices orders the nodes that a pod may be placed on: the one already chosen first, since its claims may be on
// their way there, and none on which provisioning has failed.
func Choices(v *view.View, pod *store.Pod, nodes view.Fits) view.Fits {
	unselected := lists.Filter(v.ClaimsOf(pod), awaitsNode)
	nodes = lists.Filter(nodes, func(fit placement.Fit) bool {
		return !slices.ContainsFunc(unselected, func(claim *store.Claim) bool {
			return v.History.Selected[model.Selection(claim.Name, fit.Node.Name)] >= model.SelectionFailed
		})
	})
	if held := v.History.Hold; held != nil && held.Pod.UID == pod.UID {
		if at := slices.IndexFunc(nodes, func(fit placement.Fit) bool { return fit.Node.Name == held.Node }); at > 0 {
			nodes = slices.Concat(nodes[at:at+1], nodes[:at], nodes[at+1:])
		}
	}
	return nodes
}

func awaitsNode(claim *store.Claim) bool { return !claim.Bound && claim.SelectedNode == "" }

// ProvisioningFailed is the plan when Choices has left none of some nodes.
func ProvisioningFailed(p model.Plan, nodes view.Fits) model.Plan {
	return p.Refuse(model.ProvisioningFailed, wording.ProvisioningFailed{Nodes: nodes.NodeNames()})
}

// Place returns the next step in putting a helper pod on a proven node: select it for each waiting claim, see the
// claims bound, and bind the pod. Each step comes after a fresh proof, which also rests on the given facts.
func Place(v *view.View, p model.Plan, pod *store.Pod, fit placement.Fit, proof ...store.Fact) model.Plan {
	node, claims := fit.Node.Name, v.ClaimsOf(pod)
	var next *model.Write
	if waiting := lists.Find(claims, awaitsNode); waiting != nil {
		next = model.NewWrite(model.SelectNode, waiting).RestsOn(pod)
	} else if lists.Every(claims, func(c *store.Claim) bool { return c.Bound }) {
		next = model.NewWrite(model.Bind, pod).RestsOn(model.Facts(claims)...).InSlot(slotOf(pod))
	}
	if next != nil {
		next.Node = node
		needsRoomFor(next.RestsOn(proof...), pod, fit)
	}
	p = p.Repair(next, []model.Repair{model.Place}, wording.PlacePod{Node: fit.Node})
	p.Awaits = wording.VolumeAwaited{Node: fit.Node}
	p.Hold = &model.Hold{Pod: store.RefOf(pod), Node: node}
	return p
}

// slotOf makes each retry pod of a Job another attempt.
func slotOf(pod *store.Pod) string {
	if kubeblocks.OwnedByKind(pod.Owner, store.KindJob) {
		return pod.Owner.Name
	}
	return pod.Name
}

// needsRoomFor has a write check a pod against those that are on its node by then, less some that will have gone.
// An informer that lags must not hide a pod that takes the room, or one that a rule which was not waived forbids.
func needsRoomFor(w *model.Write, pod *store.Pod, proven placement.Fit, gone ...*store.Pod) {
	node, waived := proven.Node.Name, map[types.UID]bool{}
	for _, b := range proven.Blockers {
		for _, blocker := range b.Pods {
			waived[blocker.UID] = true
		}
	}
	full, repelled := view.Is(placement.Insufficient, placement.HostPort), view.Is(placement.PodAntiAffinity, placement.RepelledByPod)
	w.RestsOn(proven.Node).Rechecking(func(live *store.Snapshot) error {
		for _, b := range placement.On(live).Without(gone...).Check(pod, node).Blockers {
			newcomer := slices.ContainsFunc(b.Pods, func(p *store.Pod) bool { return !waived[p.UID] })
			if full(b) || repelled(b) && newcomer {
				return fmt.Errorf("node %s %s", node, b.Summary)
			}
		}
		return nil
	}, model.Read{Key: store.Key{Kind: store.KindPod}, Node: node})
}
