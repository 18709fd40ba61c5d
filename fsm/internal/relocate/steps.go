package relocate

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Step is one thing that a plan does to a pod. It is for showing: the move decides each step afresh when its turn comes.
type Step struct {
	Kind StepKind `json:"kind"`
	Pod  string   `json:"pod"`
	// To is a node or, for a switchover, the pod that takes over if that is known.
	To string `json:"to,omitempty"`
}

// StepKind is one of the kinds below, or a way of replacing a replica.
type StepKind string

const (
	AddSpare    StepKind = "AddSpare"
	Switchover  StepKind = "Switchover"
	RemoveSpare StepKind = "RemoveSpare"
)

// Steps lists the plan's steps in order.
func (p *MovePlan) Steps() []Step {
	var steps []Step
	add := func(needed bool, kind StepKind, pod, to string) {
		if needed {
			steps = append(steps, Step{kind, pod, to})
		}
	}
	name, spare := p.Pod.Name, p.SpareNode != nil
	spareLeads := spare && p.Primary && p.Group.Component.Replicas == 1
	add(spare, AddSpare, p.Spare, nameOf(p.SpareNode))
	add(p.Primary && !spareLeads, Switchover, name, "")
	add(spareLeads, Switchover, name, p.Spare)
	add(p.Way != store.HandOver, StepKind(p.Way), name, nameOf(p.Target))
	add(spareLeads, Switchover, p.Spare, name)
	add(spare, RemoveSpare, p.Spare, "")
	return steps
}

// Order returns the order that sets the plan going.
func (p *MovePlan) Order(avoid []string) model.Order {
	return model.Order{
		Cluster: store.KeyOf(p.Cluster), Pod: p.Pod.Name, Way: p.Way, Claims: p.claims,
		To: nameOf(p.Target), Chosen: p.Chosen, Avoid: avoid, WithoutCopy: p.WithoutCopy,
	}
}

// Queued returns the order for a wish that can be planned only once another move has ended.
func Queued(v *view.View, wish Wish, avoid []string) model.Order {
	order := model.Order{
		Cluster: store.Key{Kind: store.KindCluster, Namespace: wish.Pod.Namespace, Name: wish.Pod.Cluster()}, Pod: wish.Pod.Name,
		Way: store.HandOver, To: wish.To, Chosen: wish.Chosen, Avoid: avoid, WithoutCopy: wish.WithoutCopy,
	}
	if !wish.Follows {
		order.Way, order.Claims = store.Replace, claimUIDs(v, wish.Pod)
	}
	return order
}

func claimUIDs(v *view.View, pod *store.Pod) map[string]types.UID {
	uids := map[string]types.UID{}
	for _, claim := range ownClaims(v, pod) {
		uids[claim.Name] = claim.UID
	}
	return uids
}
