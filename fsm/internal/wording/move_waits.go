package wording

import (
	"fmt"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const StraySeenDown Fixed = "the engine to see that a replica which has gone is down"
const EngineAnswers Fixed = "the database engine's answers"
const CalledUnhealthy Fixed = "KubeBlocks to call the Cluster and its component unhealthy, without which it rejects a rebuild"
const ReplicasKnown Fixed = "the engine to know the replicas that there are"
const NodeForSpare Fixed = "a node that can take the spare replica"

// MoveStep completes "Waiting for". Its gaps are numbered 1 for Pod, 2 for Name, 3 for Why.
type MoveStep string

const (
	ToCompleteBackup    MoveStep = "the Backup %[2]s to complete"
	ToUnlabel           MoveStep = "KubeBlocks to take the label %[2]s off pod %[1]s"
	ToFindSuccessor     MoveStep = "a replica that can take over from %[1]s"
	ToReadySuccessor    MoveStep = "%[2]s to be ready to take over from %[1]s"
	ToSeeBar            MoveStep = "the engine to see that %[1]s may not be promoted"
	ToGiveUpRole        MoveStep = "pod %[1]s to give up its role"
	ToAllowSwitchover   MoveStep = "Cluster %[2]s to be Running, without which KubeBlocks rejects a switchover"
	ToEndMove           MoveStep = "the move of pod %[1]s to end"
	ToShowRequest       MoveStep = "OpsRequest %[2]s, which berth has made and somebody may have deleted, to show"
	ToShowClaims        MoveStep = "the new claims of OpsRequest %[2]s to show"
	ToFindTarget        MoveStep = "a node that can take pod %[1]s"
	ToRemakePod         MoveStep = "pod %[1]s to be made again"
	ToLabelPrimary      MoveStep = "KubeBlocks to label pod %[1]s as the primary"
	ToLoseTakenSpare    MoveStep = "the spare replica %[1]s, which something else has removed, to go"
	ToSucceedTakenSpare MoveStep = "%[2]s to take over from the spare replica %[1]s, which something else has removed"
	ToSeeEmptyBarred    MoveStep = "the engine to see that %[1]s, which is empty, may not be promoted"
	ToReleaseVolume     MoveStep = "Kubernetes to release the volume %[2]s"
	ToLeadAgain         MoveStep = "%[1]s to be the primary again, because %[3]s"
	ToRenewVolumes      MoveStep = "OpsRequest %[2]s to give pod %[1]s new volumes"
	ToRemovePod         MoveStep = "KubeBlocks to remove pod %[1]s and its claims"
	ToHeedTimeout       MoveStep = "OpsRequest %[2]s to end, which it does after the next step that KubeBlocks can take"
	ToLoseClaim         MoveStep = "the claim %[2]s to go"
	ToFindPrimary       MoveStep = "a primary for the new pod to follow, because %[3]s"
	ToEndRebuild        MoveStep = "OpsRequest %[2]s to end, which takes pod %[1]s to be available"
	ToBeCopy            MoveStep = "%[1]s to be a copy: %[3]s"
	ToBeAvailable       MoveStep = "pod %[1]s to be available"
	ToRetainVolume      MoveStep = "the volume of the claim %[2]s to be retained"
	ToBeSeenGone        MoveStep = "the drain to see that pod %[1]s has left"
	ToReturn            MoveStep = "%[1]s to return, so that the engine can forget the spare"
	ToHaveCopies        MoveStep = "the other replicas to be copies, because %[3]s"
	ToGetPod            MoveStep = "KubeBlocks to make pod %[1]s"
	ToLoseSpare         MoveStep = "the spare replica %[1]s and its claims to go"
	ToRunAgain          MoveStep = "Cluster %[2]s, which is %[3]s, to run again"
	ToLosePod           MoveStep = "pod %[1]s to go"
	ToEndRequest        MoveStep = "OpsRequest %[2]s to end"
	ToWrite             MoveStep = "a chance to %[3]s"
	ToChange            MoveStep = "this to change: %[3]s"
	ToEndOthersMove     MoveStep = "the move of pod %[1]s, which %[2]s is carrying out"
	ToRebuild           MoveStep = "OpsRequest %[2]s to rebuild it"
	ToReturnOrRebuild   MoveStep = "node %[2]s to return, or pod %[1]s to be rebuilt"
)

type MoveAwaits struct {
	Step      MoveStep
	Pod, Name string
	Why       model.Phrase
}

func (f MoveAwaits) String() string {
	return fmt.Sprintf(string(f.Step), f.Pod, f.Name, model.Say(f.Why))
}

// BarsLifted names replicas that berth had barred from promotion.
type BarsLifted []string

func (f BarsLifted) String() string {
	return "the engine to see that " + model.List(f) + " may be promoted"
}

// CopiesAwaited has no Why if no replica that has a pod falls short.
type CopiesAwaited struct {
	Needed int
	Beside string
	Spare  bool
	Why    model.Phrase
}

func (f CopiesAwaited) String() string {
	why := "a replica has no pod" + when(!f.Spare, ", or the engine counts a member that is none of them")
	return fmt.Sprintf("%s beside %s%s, because %s", either(f.Needed == 1, "a copy", fmt.Sprint(f.Needed, " copies")),
		when(f.Spare, "the spare "), f.Beside, either(f.Why == nil, why, model.Say(f.Why)))
}

type ScalingAwaited struct {
	Workload *store.Workload
	Replicas int32
}

func (f ScalingAwaited) String() string {
	return fmt.Sprintf("KubeBlocks to scale InstanceSet %s to %d", f.Workload.Name, f.Replicas)
}
