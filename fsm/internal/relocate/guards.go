package relocate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/copies"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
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
	if where := kubeblocks.UntiedData(v, p.Pod); where != nil && p.Follows {
		return refuse(model.NoOtherCopy, wording.DataUntied{Where: where})
	}
	return nil
}

func nodeAnswers(v *view.View, p *MovePlan, _ kubeblocks.Replicas) *Refusal {
	if node := v.Node(p.From); node != nil && !node.Ready {
		return refuse(model.NodeUnreachable, model.Phrases{wording.NodeMayReturn, kubeblocks.CostOfDeletingNode(v, p.Pod)})
	}
	if p.Pod.Node != "" && v.Node(p.Pod.Node) == nil {
		return refuse(model.NodeUnreachable, wording.PodOutlivesNode)
	}
	return nil
}

func clusterAtWork(v *view.View, p *MovePlan, _ kubeblocks.Replicas) *Refusal {
	if halted := kubeblocks.Halted(v.Snap, p.Pod); halted != nil {
		return refuse(model.ClusterBusy, wording.ClusterHalted{How: halted})
	}
	if p.Cluster == nil {
		return refuse(model.FactsMissing, wording.ClusterUnseen)
	}
	return nil
}

func noOtherMove(v *view.View, p *MovePlan, _ kubeblocks.Replicas) *Refusal {
	switch {
	case p.Cluster.MoveUnreadable:
		return refuse(model.MoveUnreadable, wording.MoveMalformed{Cluster: p.Cluster})
	case p.Cluster.Move != nil && !MayInterrupt(v, p.Cluster, p.Pod):
		moving := &store.Pod{Meta: store.Meta{Namespace: p.Cluster.Namespace, Name: p.Cluster.Move.Pod}}
		return refuse(model.ClusterBusy, wording.OtherMoveFirst{Pod: moving, Command: Command(moving, "")})
	}
	return nil
}

// MayInterrupt reports whether a pod's move may take the place of the one that is recorded. That is so for a replica that
// has lost its node, since the recorded move waits for it to be a copy, while that move has no replacement under way.
// The replica's own move waits likewise once it is given up beside a spare that runs, and a later run may then begin it anew.
func MayInterrupt(v *view.View, cluster *store.Cluster, pod *store.Pod) bool {
	m := cluster.Move
	free := m.Holder == v.Settings.Mover || v.Passed(m.LeaseEnds())
	spare := store.Get[*store.Pod](v.Snap, cluster.Namespace, m.Spare)
	undoWaits := m.GivenUp != "" && m.SpareAdded && spare != nil && spare.Phase == corev1.PodRunning && m.Holder != v.Settings.Mover
	return pod != nil && pod.Stuck() && kubeblocks.PinOf(pod, kubeblocks.WorkloadOf(v.Snap, pod)) == "" && pod.Owner.Name == m.Component &&
		(pod.Name != m.Pod || undoWaits) && pod.Name != m.Spare && !m.TakenOffline && UnfinishedRequest(v.Snap, cluster) == nil && free
}

// UnfinishedRequest returns an OpsRequest of a Cluster that has not ended, or nil. berth makes none that would queue behind it.
func UnfinishedRequest(snap *store.Snapshot, cluster *store.Cluster) *store.Request {
	requests := store.OfCluster[*store.Request](snap, cluster.Namespace, cluster.Name)
	return lists.Find(requests, func(r *store.Request) bool { return !r.Ended() })
}

func noOtherRequest(v *view.View, p *MovePlan, _ kubeblocks.Replicas) *Refusal {
	if slices.Contains(v.Settings.Forbidden, store.KindRequest) {
		return refuse(model.FactsMissing, wording.RequestsUnseen)
	}
	if busy := UnfinishedRequest(v.Snap, p.Cluster); busy != nil {
		return refuse(model.ClusterBusy, wording.OtherRequestFirst{Request: busy})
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
		return refuse(model.NoOtherCopy, wording.RivalLabel{Rival: rival, Role: kubeblocks.Role(p.Pod)})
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
		return refuse(model.ReplicaUnavailable, wording.PeersDown{Down: down})
	}
	return nil
}

func engineIsKnown(_ *view.View, p *MovePlan, _ kubeblocks.Replicas) *Refusal {
	switch refusal := p.Group.Engine.Refusal; {
	case p.WithoutCopy && refusal == nil:
		return refuse(model.NotProven, wording.CopyCanBeProven)
	case p.WithoutCopy && p.Primary:
		return refuse(model.HoldsPrimaryRole, wording.PrimaryNeedsCopy{Role: kubeblocks.Role(p.Pod)})
	case refusal == nil, p.WithoutCopy && p.Group.Definition != nil:
	case p.Group.Definition != nil && !p.Primary && !p.Follows:
		return refuse(model.EngineUnknown, wording.MovesWithoutCopy{Why: refusal, Command: Command(p.Pod, "")})
	default:
		return refuse(model.EngineUnknown, refusal)
	}
	return nil
}

func releaseCanPin(_ *view.View, p *MovePlan, _ kubeblocks.Replicas) *Refusal {
	switch workload := p.Group.Workload; {
	case p.Group.Component.MergesPolicies && !p.Lost:
		return refuse(model.PinUnsupported, wording.ReleaseTooOldToMove)
	case p.Follows:
	case workload.InstanceAPI:
		return refuse(model.PinUnsupported, wording.InstanceAPICannotPin)
	case workload.PinsUnreadable:
		return refuse(model.PinMalformed, wording.PinsUnreadable{Workload: workload})
	case slices.ContainsFunc(unmodelledOf(p), func(field string) bool { return field == "ordinals" || field == "flatInstanceOrdinal" }) &&
		!p.Lost:
		return refuse(model.PinUnsupported, wording.OrdinalsSet)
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
		return refuse(model.HoldsPrimaryRole, wording.NoSwitchover{Role: role})
	case replicas.Sole() && !p.Follows:
	case !slices.ContainsFunc(replicas.Peers, replicas.CanTakeOver):
		return refuse(model.HoldsPrimaryRole, wording.NoSuccessor{Role: role})
	}
	return nil
}

// predecessorAvailable covers OrderedReady, under which KubeBlocks makes a pod only while the one before it is available.
func predecessorAvailable(_ *view.View, p *MovePlan, replicas kubeblocks.Replicas) *Refusal {
	if before := replicas.Predecessor(); before != nil && !before.Ready && !p.Follows {
		return refuse(model.ReplicaUnavailable, wording.PredecessorDown{Workload: p.Group.Workload, Pod: before})
	}
	return nil
}
