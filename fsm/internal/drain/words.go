package drain

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/relocate"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// waiting tells of a hold that berth expects to clear.
func (o observation) waiting(v *view.View, d departure, what string, args ...any) model.Plan {
	p := model.Warning(model.DrainHeld, model.Textf("%s", o.cause(v, d))).Repair(nil, nil, model.Textf(what, args...)).
		Also(model.Textf("%s", o.caveats(v, d))).About(d.pod)
	p.Deliberate = true
	return p
}

// blocked tells of one that it cannot. The cause leaves out why, which may change with each answer of the engine, and
// would then never have lasted long enough to be told.
func (o observation) blocked(v *view.View, d departure, guard model.Reason, why string) model.Plan {
	p := model.Blocking(model.DrainBlocked, model.Textf("%s", o.cause(v, d))).Refuse(guard, model.Textf("%s", why)).
		Also(model.Textf("%s", o.caveats(v, d)))
	if o.theirs == nil {
		p = p.Also(model.Textf("To let the drain go ahead all the same, at the risk of the data on the node's own disk, run the command below.")).
			Run(kubectl.Annotate(d.node, store.AnnotationLetGo+"=true"))
	}
	return p.About(d.pod).After(model.LongPatience)
}

func (o observation) cause(v *view.View, d departure) string {
	node := fmt.Sprintf("Node %s %s", d.node.Name, v.Leaving(d.node))
	switch {
	case d.pod.Node == "":
		return fmt.Sprintf("%s, and has the disk of pod %s, which has been evicted.", node, d.pod.Name)
	case o.budget == nil:
		return fmt.Sprintf("%s, and pod %s runs there.", node, d.pod.Name)
	case o.isReleased(d):
		return fmt.Sprintf("%s, and pod %s may be evicted from it.", node, d.pod.Name)
	}
	return fmt.Sprintf("%s, and berth holds the eviction of pod %s.", node, d.pod.Name)
}

// caveats says, in sentences, what can take the pod before berth is ready.
func (o observation) caveats(v *view.View, d departure) string {
	if o.theirs == nil {
		return forcing(v, d.node)
	}
	allows := "allows no eviction at present, and berth cannot lift that"
	if o.theirs.Allowed > 0 {
		allows = "allows " + model.Count(int(o.theirs.Allowed), "eviction") + " at present, and waits for no handover, move or copy of the data"
	}
	return strings.TrimSpace(fmt.Sprintf("berth holds nothing here, because a pod under two budgets can never be evicted. "+
		"The PodDisruptionBudget %s %s. Delete it to have berth hold these pods. %s", o.theirs.Name, allows, forcing(v, d.node)))
}

// forcing says after what time the drainer of a node stops heeding budgets, as far as the node shows which that is.
func forcing(v *view.View, node *store.Node) string {
	labelled := func(key string) bool { return node.Labels[key] != "" }
	switch claim := v.NodeClaimOf(node); {
	case claim != nil && claim.Deadline != 0:
		return "Karpenter will remove the node at " + claim.Deadline.Time().Format(time.RFC3339) + ", whatever is held."
	case slices.ContainsFunc(node.Taints, func(t corev1.Taint) bool { return t.Key == "aws-node-termination-handler/spot-itn" }):
		return "AWS takes a Spot instance back two minutes after its notice, whatever is held."
	case labelled("cloud.google.com/gke-nodepool"):
		return "An upgrade by GKE waits 60 minutes for a node, and then removes it whatever is held."
	case labelled("eks.amazonaws.com/nodegroup"):
		return "EKS waits 15 minutes for a node. An upgrade then fails, and a forced one or a scale-down removes the node."
	case labelled("kubernetes.azure.com/agentpool"):
		return "An upgrade by AKS waits 30 minutes for a node by default, and then fails."
	}
	return ""
}

func intentOf(plan *relocate.MovePlan) string {
	if plan.Way == store.HandOver {
		return "hand its role over to one of them"
	}
	return "move it to node " + plan.Target.Name
}

func (o observation) nodeNames() string {
	return model.List(lists.Map(o.nodes(), func(node *store.Node) string { return "node " + node.Name }))
}
