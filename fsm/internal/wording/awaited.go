package wording

import (
	"fmt"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const UntilStarted Fixed = "KubeBlocks to start on it"
const UntilPinsCorrected Fixed = "a person to correct its pins"
const UntilDatabasePodsMade Fixed = "KubeBlocks to make the database pods"
const UntilFinished Fixed = "KubeBlocks to finish"
const UntilPersonMends Fixed = "a person, since it has failed"
const UntilDeleted Fixed = "KubeBlocks to delete it"
const UntilNextStep Fixed = "KubeBlocks to take its next step"
const UntilLogsArchived Fixed = "a pod that archives its logs"
const UntilSnapshotTaken Fixed = "its volume snapshot, or its next step, to finish"
const UntilChangeAccepted Fixed = "KubeBlocks to accept its latest change"
const UntilResumed Fixed = "KubeBlocks to go on with it"
const UntilComponentExists Fixed = "KubeBlocks to make the Component"
const UntilPodsMade Fixed = "KubeBlocks to make its pods"
const UntilPrimaryElected Fixed = "a replica to become the primary"
const UntilPodsStopped Fixed = "KubeBlocks to stop its pods"
const UntilCalledRunning Fixed = "KubeBlocks to call it Running"

type UntilOnTarget struct {
	Pod    *store.Pod
	Target string
}

func (f UntilOnTarget) String() string {
	return fmt.Sprintf("pod %s to be on %s", f.Pod.Name, f.Target)
}

type UntilPeersRepaired struct{ Pods []*store.Pod }

func (f UntilPeersRepaired) String() string {
	return fmt.Sprintf("the repair of %s, which must make way", model.List(names(f.Pods)))
}

// ObjectStep is what must happen next to a pod, a Job or a Restore.
type ObjectStep int

const (
	ToGetNewVolumes ObjectStep = iota
	ToGetReplacement
	ToBeUnpinnedByHand
	ToBeUnpinned
	ToBeMadeAgain
	ToBeRestored
	ToMakePod
	ToBeReplaced
	ToBeSeenDone
	ToReportRole
)

// Awaited has the object's name, since it may not exist.
type Awaited struct {
	Name string
	Step ObjectStep
}

func (f Awaited) String() string {
	return fmt.Sprintf([...]string{
		ToGetNewVolumes:    "KubeBlocks to prepare new volumes for %s",
		ToGetReplacement:   "KubeBlocks to make the pod that replaces %s",
		ToBeUnpinnedByHand: "a person to remove the pin of pod %s",
		ToBeUnpinned:       "the pin of pod %s to be released",
		ToBeMadeAgain:      "KubeBlocks to make pod %s again",
		ToBeRestored:       "Restore %s to complete",
		ToMakePod:          "Job %s to make a pod",
		ToBeReplaced:       "pod %s to be replaced",
		ToBeSeenDone:       "KubeBlocks to notice that Job %s has ended",
		ToReportRole:       "pod %s to report a role",
	}[f.Step], f.Name)
}
