package diagnose

import (
	"cmp"
	"slices"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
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
		p := model.Blocking(model.Reason(placement.NodeMissing), wording.OnDeletedNode{Pod: pod}).
			Explain(model.NeedsPerson, whatIsAtStake(v, pod))
		u := ExamineIn(v, v.World().Without(pod), view.On(pod, ""))
		switch local, elsewhere := u.diskOfDeletedNode(), u.Fits.Fitting(); {
		case local != nil:
			p = p.Also(wording.DiskOfDeletedNode{Volume: local})
			if replicas := kubeblocks.ReplicasOf(v, pod); replicas.Sole() {
				return p.Also(NewestBackup(v, pod))
			} else if replicas.Copy() == nil {
				return p.Also(OnlyCopy(v, replicas))
			}
			return p.Also(wording.CollectedThenExplained)
		case startsEmpty(v, pod) != nil:
			return p.Also(wording.CollectedAndEmpty{Why: startsEmpty(v, pod)})
		case len(elsewhere) == 0:
			return p.Also(wording.CollectedWithNoRoom{Obstacles: u.Obstacles()})
		default:
			p.Verdict = model.Undecided
			return p.Also(wording.CollectedAndFits{Nodes: elsewhere.NodeNames()})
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
		p := model.Blocking(model.Reason(placement.NodeNotReady), wording.OnNodeNotReady{Pod: pod}).
			Explain(model.NeedsPerson, whatIsAtStake(v, pod)).Also(wording.BringBack{Node: node})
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
	elsewhere := u.Fits.Fitting()
	switch {
	case local != nil && kubeblocks.IsDatabasePod(pod):
		p = p.Also(wording.DiskOfNodeAway{Volume: local})
		if replicas := kubeblocks.ReplicasOf(v, pod); replicas.Copy() == nil {
			return p.Also(OnlyCopy(v, replicas))
		}
		return p.Also(wording.DeleteNodeIfLost).Also(kubeblocks.CostOfDeletingNode(v, pod))
	case startsEmpty(v, pod) != nil:
		return p.Also(wording.DoNotForce{Why: startsEmpty(v, pod)})
	case len(elsewhere) == 0:
		return p.Also(wording.ForcingIsNoHelp{Obstacles: u.Obstacles()})
	}
	return p.Also(wording.ForceOnceOff{Nodes: elsewhere.NodeNames()})
}

// startsEmpty warns of a pod whose deletion could leave the only copy of some data behind; or is nil.
func startsEmpty(v *view.View, pod *store.Pod) model.Phrase {
	where := kubeblocks.UntiedData(v, pod)
	if where == nil || kubeblocks.ReplicasOf(v, pod).Copy() != nil {
		return nil
	}
	return wording.MayStartEmpty{Where: where, OnlyCopy: OnlyCopy(v, kubeblocks.ReplicasOf(v, pod))}
}

// whatIsAtStake says what it means for the database that one of its replicas is down; nil for any other pod.
func whatIsAtStake(v *view.View, pod *store.Pod) model.Phrase {
	if !kubeblocks.IsDatabasePod(pod) {
		return nil
	}
	replicas := kubeblocks.ReplicasOf(v, pod)
	up := lists.Filter(replicas.Peers, replicas.Available)
	switch primary := replicas.Copy(); {
	case replicas.Sole():
		return wording.OnlyReplicaDown
	case len(up) == 0:
		return wording.AllReplicasDown
	case primary != nil && kubeblocks.Role(pod) == kubeblocks.Role(primary):
		return wording.TakenOver{Role: kubeblocks.Role(pod), By: primary}
	case primary != nil:
		return wording.PrimaryAvailable{Pod: primary, Role: kubeblocks.Role(primary)}
	case replicas.IsPrimary():
		return wording.NotTakenOver{Role: kubeblocks.Role(pod)}
	}
	return wording.PeersAvailable{Pods: up}
}
