package relocate

import (
	"slices"

	"github.com/berth/berth/fsm/internal/copies"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

type guard func(*view.View, *MovePlan, kubeblocks.Replicas) *Refusal

// The guards are in order: each may count on those before it, and the first refusal is the one that a person reads.
var (
	stopGuards = []guard{dataIsTied, nodeAnswers, clusterAtWork, noOtherMove, noOtherRequest, othersAvailable}
	moveGuards = []guard{primaryElsewhere, noRivalLabel, engineIsKnown, releaseCanPin, roleCanPass, predecessorAvailable}
)

func dataIsTied(v *view.View, p *MovePlan, _ kubeblocks.Replicas) *Refusal {
	if where := kubeblocks.UntiedData(v, p.Pod); where != "" && p.Follows {
		return refuse(model.NoOtherCopy, "Its data is in %s. berth knows no safe way to move that.", where)
	}
	return nil
}

func nodeAnswers(v *view.View, p *MovePlan, _ kubeblocks.Replicas) *Refusal {
	if node := v.Node(p.From); node != nil && !node.Ready {
		return refuse(model.NodeUnreachable, "The node is not Ready, and may come back. "+
			"Bring it back, or delete the Node once you are sure that it is gone for good.%s", kubeblocks.CostOfDeletingNode(v, p.Pod))
	}
	if p.Pod.Node != "" && v.Node(p.Pod.Node) == nil {
		return refuse(model.NodeUnreachable, "Its node has been deleted, and Kubernetes has yet to remove the pod. That takes about a minute.")
	}
	return nil
}

func clusterAtWork(v *view.View, p *MovePlan, _ kubeblocks.Replicas) *Refusal {
	if halted := kubeblocks.Halted(v.Snap, p.Pod); halted != "" {
		return refuse(model.ClusterBusy, "Its Cluster is %s, so KubeBlocks would not replace it.", halted)
	}
	if p.Cluster == nil {
		return refuse(model.FactsMissing, "berth does not see its Cluster.")
	}
	return nil
}

func noOtherMove(v *view.View, p *MovePlan, _ kubeblocks.Replicas) *Refusal {
	switch {
	case p.Cluster.MoveUnreadable:
		return refuse(model.MoveUnreadable, "The annotation %s on Cluster %s is malformed or from a newer release of berth. "+
			"Finish that move with the release that began it.", store.AnnotationMove, p.Cluster.Name)
	case p.Cluster.Move != nil && !MayInterrupt(v, p.Cluster, p.Pod):
		return refuse(model.ClusterBusy, "The move of pod %s must end first. If nothing is carrying that out, `%s` finishes it.",
			p.Cluster.Move.Pod, Command(&store.Pod{Meta: store.Meta{Namespace: p.Cluster.Namespace, Name: p.Cluster.Move.Pod}}, ""))
	}
	return nil
}

// MayInterrupt reports whether a pod's move may take the place of the one that is recorded. That is so for a replica that
// has lost its node, since the recorded move waits for it to be a copy, while that move has no replacement under way.
func MayInterrupt(v *view.View, cluster *store.Cluster, pod *store.Pod) bool {
	m := cluster.Move
	free := m.Holder == v.Settings.Mover || v.Passed(m.LeaseEnds())
	return pod != nil && pod.Stuck() && kubeblocks.PinOf(pod, kubeblocks.WorkloadOf(v.Snap, pod)) == "" && pod.Owner.Name == m.Component &&
		pod.Name != m.Pod && pod.Name != m.Spare && !m.TakenOffline && UnfinishedRequest(v.Snap, cluster) == nil && free
}

// UnfinishedRequest returns an OpsRequest of a Cluster that has not ended, or nil. berth makes none that would queue behind it.
func UnfinishedRequest(snap *store.Snapshot, cluster *store.Cluster) *store.Request {
	requests := store.OfCluster[*store.Request](snap, cluster.Namespace, cluster.Name)
	return lists.Find(requests, func(r *store.Request) bool { return !r.Ended() })
}

func noOtherRequest(v *view.View, p *MovePlan, _ kubeblocks.Replicas) *Refusal {
	if slices.Contains(v.Settings.Forbidden, store.KindRequest) {
		return refuse(model.FactsMissing, "berth was not shown every OpsRequest, and one of them may be rebuilding another replica.")
	}
	if busy := UnfinishedRequest(v.Snap, p.Cluster); busy != nil {
		return refuse(model.ClusterBusy, "OpsRequest %s must end first. If that is itself waiting for this replica, end it; "+
			"`berth explain` on it says how.", busy.Name)
	}
	return nil
}

// primaryElsewhere also holds back a replica that is down and was the primary, until another has taken over.
func primaryElsewhere(_ *view.View, p *MovePlan, replicas kubeblocks.Replicas) *Refusal {
	if p.Lost && p.Primary || !p.Primary && replicas.Survivor() == nil {
		return &Refusal{Reason: model.NoOtherCopy}
	}
	return nil
}

// noRivalLabel covers an engine in which the replica that seems to have taken over may be an empty one.
func noRivalLabel(_ *view.View, p *MovePlan, replicas kubeblocks.Replicas) *Refusal {
	rival := lists.Find(replicas.Peers, replicas.HoldsTopRole)
	if p.Group.Engine.StartsAsPrimary && rival != nil && replicas.HoldsTopRole(p.Pod) {
		return refuse(model.NoOtherCopy,
			"Both it and %s are labelled %s. One of them may have started empty, and this one may hold the only copy.",
			rival.Name, kubeblocks.Role(p.Pod))
	}
	return nil
}

// MayHaveCopy reports whether, by the objects, an engine could show another replica to hold all that a pod's volumes do.
func MayHaveCopy(v *view.View, pod *store.Pod) bool {
	replicas := kubeblocks.ReplicasOf(v, pod)
	return replicas.Copy() != nil || replicas.Survivor() != nil && copies.GroupOf(v, pod.Namespace, pod.Owner.Name).Engine.Asked()
}

func othersAvailable(_ *view.View, p *MovePlan, replicas kubeblocks.Replicas) *Refusal {
	if down := replicas.Unavailable(); len(down) > 0 && p.Pod.Node != "" {
		return refuse(model.ReplicaUnavailable, "Move nothing of this component while %s not available.", model.Are(down))
	}
	return nil
}

func engineIsKnown(_ *view.View, p *MovePlan, _ kubeblocks.Replicas) *Refusal {
	switch refusal := p.Group.Engine.Refusal; {
	case p.WithoutCopy && refusal == "":
		return refuse(model.NotProven, "berth can find out whether other replicas hold its data, so leave out --without-copy.")
	case p.WithoutCopy && p.Primary:
		return refuse(model.HoldsPrimaryRole, "It is the %s, which --without-copy never moves.", kubeblocks.Role(p.Pod))
	case refusal == "", p.WithoutCopy && p.Group.Definition != nil:
	case p.Group.Definition != nil && !p.Primary && !p.Follows:
		return refuse(model.EngineUnknown, "%s If you know that the data on its volumes may go, `%s --without-copy` moves it.",
			refusal, Command(p.Pod, ""))
	default:
		return refuse(model.EngineUnknown, "%s", refusal)
	}
	return nil
}

func releaseCanPin(_ *view.View, p *MovePlan, _ kubeblocks.Replicas) *Refusal {
	switch workload := p.Group.Workload; {
	case p.Group.Component.MergesPolicies && !p.Lost:
		return refuse(model.PinUnsupported, "berth moves a running replica only on KubeBlocks 1.0 or later. "+
			"Earlier releases scale and switch over otherwise, and berth has not been shown to lose no row there.")
	case p.Follows:
	case workload.InstanceAPI:
		return refuse(model.PinUnsupported, "Its workload has enableInstanceAPI, under which KubeBlocks cannot send a pod to a chosen node.")
	case workload.PinsUnreadable:
		return refuse(model.PinMalformed, "The annotation %s on InstanceSet %s is malformed.", store.AnnotationPins, workload.Name)
	case slices.ContainsFunc(unmodelledOf(p), func(field string) bool { return field == "ordinals" || field == "flatInstanceOrdinal" }) &&
		!p.Lost:
		return refuse(model.PinUnsupported,
			"Its spec sets the ordinals of its pods, so berth cannot tell which pod a scaling would add or remove.")
	}
	return nil
}

func unmodelledOf(p *MovePlan) []string {
	if spec := kubeblocks.PartNamed(p.Cluster, p.Group.Component.Part()).Spec; spec != nil {
		return spec.Unmodelled
	}
	return nil
}

func roleCanPass(_ *view.View, p *MovePlan, replicas kubeblocks.Replicas) *Refusal {
	switch role := kubeblocks.Role(p.Pod); {
	case !p.Primary:
	case !p.Group.CanHandOver():
		return refuse(model.HoldsPrimaryRole, "It is the %s, and its engine has no switchover that KubeBlocks could ask for. "+
			"Hand that role to another replica with the engine's own tools first.", role)
	case replicas.Sole() && !p.Follows:
	case !slices.ContainsFunc(replicas.Peers, replicas.CanTakeOver):
		return refuse(model.HoldsPrimaryRole, "It is the %s, and no other replica can take that role.", role)
	}
	return nil
}

// predecessorAvailable covers OrderedReady, under which KubeBlocks makes a pod only while the one before it is available.
func predecessorAvailable(_ *view.View, p *MovePlan, replicas kubeblocks.Replicas) *Refusal {
	if before := replicas.Predecessor(); before != nil && !before.Ready && !p.Follows {
		return refuse(model.ReplicaUnavailable,
			"KubeBlocks makes the pods of %s in order, so it would make no new one while %s is not available.",
			p.Group.Workload.Name, before.Name)
	}
	return nil
}
