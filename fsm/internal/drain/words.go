package drain

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// waiting tells of a hold that berth expects to clear.
func (o observation) waiting(v *view.View, d departure, how model.Phrase) model.Plan {
	p := model.Warning(model.DrainHeld, o.cause(v, d)).Repair(nil, nil, how).
		Also(o.caveats(v, d)).About(d.pod)
	p.Deliberate = true
	return p
}

// blocked tells of one that it cannot. The cause leaves out why, which may change with each answer of the engine, and
// would then never have lasted long enough to be told.
func (o observation) blocked(v *view.View, d departure, guard model.Reason, why model.Phrase) model.Plan {
	p := model.Blocking(model.DrainBlocked, o.cause(v, d)).Refuse(guard, why).
		Also(o.caveats(v, d))
	if o.theirs == nil {
		p = p.Also(wording.LetGoAtRisk).Run(kubectl.Annotate(d.node, store.AnnotationLetGo+"=true"))
	}
	return p.About(d.pod).After(model.LongPatience)
}

func (o observation) cause(v *view.View, d departure) model.Phrase {
	return wording.ReplicaLeaving{Node: d.node, Sign: v.Leaving(d.node), Pod: d.pod, HasBudget: o.budget != nil, Released: o.isReleased(d)}
}

// caveats says what can take the pod before berth is ready.
func (o observation) caveats(v *view.View, d departure) model.Phrase {
	if o.theirs == nil {
		return forcing(v, d.node)
	}
	return model.Phrases{wording.BudgetOfOthers{Budget: o.theirs}, forcing(v, d.node)}
}

// forcing says after what time the drainer of a node stops heeding budgets, as far as the node shows which that is.
func forcing(v *view.View, node *store.Node) model.Phrase {
	labelled := func(key string) bool { return node.Labels[key] != "" }
	switch claim := v.NodeClaimOf(node); {
	case claim != nil && claim.Deadline != 0:
		return wording.KarpenterDeadline{At: claim.Deadline}
	case slices.ContainsFunc(node.Taints, func(t corev1.Taint) bool { return t.Key == "aws-node-termination-handler/spot-itn" }):
		return wording.SpotDeadline
	case labelled("cloud.google.com/gke-nodepool"):
		return wording.GKEDeadline
	case labelled("eks.amazonaws.com/nodegroup"):
		return wording.EKSDeadline
	case labelled("kubernetes.azure.com/agentpool"):
		return wording.AKSDeadline
	}
	return nil
}
