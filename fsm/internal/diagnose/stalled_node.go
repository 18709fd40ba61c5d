package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// NodeDeleted reports whether a node is absent from among the nodes. With none in view, that says nothing.
func NodeDeleted(v *view.View, name string) bool {
	return name != "" && v.Node(name) == nil && seesAny[*store.Node](v)
}

// NodeAway reports whether a pod's node is deleted or not Ready, so that its status is only the last that was heard.
func NodeAway(v *view.View, pod *store.Pod) bool {
	node := v.Node(pod.Node)
	return node != nil && !node.Ready || NodeDeleted(v, pod.Node)
}

// seesAny tells a kind that is in view from one that a dump or narrow rights leave out, which no later change alters.
func seesAny[F store.Fact](v *view.View) bool {
	for range store.All[F](v.Snap.Noting(nil)) {
		return true
	}
	return false
}

// stallOfDeletedNode finds a replica that still names a deleted node, as it does until Kubernetes collects it.
func stallOfDeletedNode(v *view.View, pod *store.Pod) Stall {
	if !kubeblocks.IsDatabasePod(pod) || !NodeDeleted(v, pod.Node) {
		return Stall{}
	}
	if !pod.Started && !v.Elapsed(kubeblocks.BoundAt(pod), model.LongPatience) {
		return Stall{} // a node that has just joined may be seen after its first pod
	}
	return Stall{func(v *view.View) model.Plan {
		p := model.Blocking(model.Reason(placement.NodeMissing),
			model.Textf("Pod %s was on node %s, which has been deleted.", pod.Name, pod.Node)).
			Explain(model.NeedsPerson, model.Textf("%s", whatIsAtStake(v, pod)))
		u := ExamineIn(v, v.World().Without(pod), view.On(pod, ""))
		switch local, elsewhere := u.diskOfDeletedNode(), u.Fits.Fitting(); {
		case local != nil:
			p = p.Also(model.Textf("Its volume %s is on that node's own disk, so keep the claim. "+
				"If the machine still has its disk, bring the node back under the same hostname.", local.Name))
			if replicas := kubeblocks.ReplicasOf(v, pod); replicas.Sole() {
				return p.Also(model.Textf("%s", NewestBackup(v, pod)))
			} else if replicas.Copy() == nil {
				return p.Also(model.Textf("%s", OnlyCopy(v, replicas)))
			}
			return p.Also(model.Textf("Kubernetes removes the pod within about a minute, and `berth explain` then prints the next step."))
		case startsEmpty(v, pod) != "":
			return p.Also(model.Textf("Kubernetes removes the pod within about a minute, and %s", startsEmpty(v, pod)))
		case len(elsewhere) == 0:
			return p.Also(model.Textf("Kubernetes removes the pod within about a minute, but no other node could take its successor: %s.",
				u.Obstacles()))
		default:
			p.Verdict = model.Undecided
			return p.Also(model.Textf("Kubernetes removes the pod within about a minute. Its volumes are kept, and a new pod would fit %s.",
				elsewhere.Names()))
		}
	}}
}

// stallOfNode finds a pod whose node has been deleted or has stopped answering. A node is called not Ready only after
// most of a minute, so berth waits no longer if that leaves the database without a replica that is up.
func stallOfNode(v *view.View, pod *store.Pod) Stall {
	node := v.Node(pod.Node)
	if node == nil {
		return stallOfDeletedNode(v, pod)
	}
	if node.Ready || pod.Finished() || pod.Status == nil || !v.Elapsed(node.NotReadySince, FailingFor) && !wasLastUp(v, pod) {
		return Stall{}
	}
	return stall(cmp.Or(node.NotReadySince, kubeblocks.NotReadySince(pod)), func(v *view.View) model.Plan {
		const reason = model.Reason(placement.NodeNotReady)
		p := model.Blocking(reason, model.Textf("Pod %s is on node %s, which is not Ready.", pod.Name, node.Name))
		if pod.Deleting {
			p = p.Because(reason,
				model.Textf("Pod %s is Terminating on node %s, which is not Ready, so no replacement is made.", pod.Name, node.Name))
		}
		p = p.Explain(model.NeedsPerson, model.Textf("%s", whatIsAtStake(v, pod))).Also(model.Textf("Bring node %s back.", node.Name))
		return adviseWithoutNode(v, p, pod)
	})
}

func wasLastUp(v *view.View, pod *store.Pod) bool {
	return kubeblocks.IsDatabasePod(pod) && pod.Started &&
		!slices.ContainsFunc(kubeblocks.ReplicasOf(v, pod).Peers, func(peer *store.Pod) bool { return isUp(v, peer) })
}

// adviseWithoutNode says what is open if the node stays away. That it is not Ready says nothing of its disks.
func adviseWithoutNode(v *view.View, p model.Plan, pod *store.Pod) model.Plan {
	u := ExamineIn(v, v.World().Without(pod), view.On(pod, ""))
	local := lists.Find(u.volumes(), u.tiedToNode)
	switch elsewhere := u.Fits.Fitting(); {
	case local != nil && kubeblocks.IsDatabasePod(pod):
		p = p.Also(model.Textf("Its volume %s is on that node's own disk, so the pod can run nowhere else. Keep the claim.", local.Name))
		if replicas := kubeblocks.ReplicasOf(v, pod); replicas.Copy() == nil {
			return p.Also(model.Textf("%s", OnlyCopy(v, replicas)))
		}
		return p.Also(model.Textf("If the machine is lost for good, delete its Node object, and `berth explain` then prints the next step.%s",
			kubeblocks.CostOfDeletingNode(v, pod)))
	case startsEmpty(v, pod) != "":
		return p.Also(model.Textf("Do not force the pod's deletion: %s", startsEmpty(v, pod)))
	case len(elsewhere) == 0:
		return p.Also(model.Textf("Forcing the pod away would not help, because no other node could take it: %s.", u.Obstacles()))
	}
	return p.Also(model.Textf("Or make sure that the machine is switched off, and only then force the pod's deletion: "+
		"its volumes are kept, and a new pod would fit %s. While the machine may still be running, that could leave two writers.",
		u.Fits.Fitting().Names()))
}

// startsEmpty warns of a pod whose deletion could leave the only copy of some data behind; or is "".
func startsEmpty(v *view.View, pod *store.Pod) string {
	where := kubeblocks.UntiedData(v, pod)
	if where == "" || kubeblocks.ReplicasOf(v, pod).Copy() != nil {
		return ""
	}
	return fmt.Sprintf("it keeps its data in %s, so a new pod may start empty. %s", where, OnlyCopy(v, kubeblocks.ReplicasOf(v, pod)))
}

// whatIsAtStake says what it means for the database that one of its replicas is down; "" for any other pod.
func whatIsAtStake(v *view.View, pod *store.Pod) string {
	if !kubeblocks.IsDatabasePod(pod) {
		return ""
	}
	replicas := kubeblocks.ReplicasOf(v, pod)
	up := lists.Filter(replicas.Peers, replicas.Available)
	switch primary := replicas.Copy(); {
	case replicas.Sole():
		return "It is the only replica, so this component is down, and its volume holds the only copy of the data."
	case len(up) == 0:
		return "No other replica is available, so this component is down."
	case primary != nil && kubeblocks.Role(pod) == kubeblocks.Role(primary):
		return fmt.Sprintf("It was the %s, and %s has taken over.", kubeblocks.Role(pod), primary.Name)
	case primary != nil:
		return fmt.Sprintf("%s is available, and is the %s.", primary.Name, kubeblocks.Role(primary))
	case replicas.IsPrimary():
		return fmt.Sprintf("It was the %s when last heard of, and no other replica has taken that role.", kubeblocks.Role(pod))
	}
	return fmt.Sprintf("Of the other replicas, %s available.", model.Are(lists.Map(up, func(p *store.Pod) string { return p.Name })))
}
