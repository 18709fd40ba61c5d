package wording

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const KindNotFollowed Fixed = "is of a kind that berth does not follow."
const ChangeNotTakenUp Fixed = "has been changed, and KubeBlocks has yet to take up the change."
const IsComplete Fixed = "is complete."
const HasNotFinished Fixed = "has not finished."
const HasNoNodeYet Fixed = "has no node yet."
const HasSucceeded Fixed = "has succeeded."
const DataToBeRestored Fixed = "its data to be restored"
const NoDatabasePodSeen Fixed = "has no database pod that berth can see."
const IsAsSpecAsks Fixed = "is as its spec asks."

// HowFar makes a sentence of one of the predicates in this file.
type HowFar struct {
	Object    store.Key
	Predicate model.Phrase
}

func (f HowFar) String() string {
	return f.Object.String() + " " + strings.TrimSpace(f.Predicate.String())
}

// InPhase may say which phase is Wanted instead.
type InPhase struct{ Phase, Wanted string }

func (f InPhase) String() string {
	return "is " + cmp.Or(f.Phase, "new") + when(f.Wanted != "", ", and not yet "+f.Wanted) + "."
}

// EndedBadly has a Phase unless it has simply failed.
type EndedBadly struct {
	Phase    string
	LastWord model.Phrase
}

func (f EndedBadly) String() string {
	return either(f.Phase == "", "has failed. ", "was "+f.Phase+" before it finished. ") + model.Say(f.LastWord)
}

type FailedWithReason struct{ Reason string }

func (f FailedWithReason) String() string {
	return fmt.Sprintf("has failed (%s).", cmp.Or(f.Reason, "no reason is given"))
}

type RanToEndOn struct{ Node string }

func (f RanToEndOn) String() string { return fmt.Sprintf("has run to its end on node %s.", f.Node) }

type FailedOn struct{ Node string }

func (f FailedOn) String() string { return fmt.Sprintf("has failed on node %s.", f.Node) }

type RunningOn struct{ Node string }

func (f RunningOn) String() string { return fmt.Sprintf("is running on node %s.", f.Node) }

type WaitsOnNode struct {
	Node string
	For  model.Phrase
}

func (f WaitsOnNode) String() string {
	return fmt.Sprintf("is on node %s, and berth waits for %s.", f.Node, f.For)
}

type SucceededWithoutCluster struct{ Cluster string }

func (f SucceededWithoutCluster) String() string {
	return fmt.Sprintf("has the phase Succeed, but berth sees no Cluster %s.", f.Cluster)
}

type SucceededWithoutPod struct{ Instance string }

func (f SucceededWithoutPod) String() string {
	return fmt.Sprintf("has the phase Succeed, but berth sees no pod that replaces %s.", f.Instance)
}

type SucceededOffTarget struct {
	Pod    *store.Pod
	Target string
}

func (f SucceededOffTarget) String() string {
	return fmt.Sprintf("has the phase Succeed, but pod %s is on node %s, and its target was %s.", f.Pod.Name, f.Pod.Node, f.Target)
}

type DrainStands struct {
	Node    *store.Node
	Leaving model.Phrase
	Pods    int
}

func (f DrainStands) String() string {
	return fmt.Sprintf("%s, and runs %s. `berth check node/%s` says what a drain would do.",
		either(f.Leaving == nil, "is not being drained", model.Say(f.Leaving)), model.Count(f.Pods, "database pod"), f.Node.Name)
}

type WaitsForRequestToEnd struct{ Request *store.Request }

func (f WaitsForRequestToEnd) String() string {
	return fmt.Sprintf("waits for OpsRequest %s to end.", f.Request.Name)
}

type WillNotFinish struct{ Cluster *store.Cluster }

func (f WillNotFinish) String() string {
	return fmt.Sprintf("will not finish, because Cluster %s is being deleted.", f.Cluster.Name)
}

type WaitsFor struct{ What model.Phrase }

func (f WaitsFor) String() string { return fmt.Sprintf("waits for %s.", f.What) }

type WaitsForPhase struct{ Phase, Wanted string }

func (f WaitsForPhase) String() string {
	return fmt.Sprintf("waits for the Cluster's phase, which is %s, to be %s.", cmp.Or(f.Phase, "new"), f.Wanted)
}

type WaitsForPodCount struct {
	Workload *store.Workload
	Has      int
}

func (f WaitsForPodCount) String() string {
	return fmt.Sprintf("waits for InstanceSet %s to have %d pods; it has %d.", f.Workload.Name, f.Workload.Replicas, f.Has)
}

type WaitsForUpdate struct{ Pod *store.Pod }

func (f WaitsForUpdate) String() string {
	return fmt.Sprintf("waits for pod %s to be updated.", f.Pod.Name)
}

type PodToBeReplaced struct{ Pod *store.Pod }

func (f PodToBeReplaced) String() string {
	return fmt.Sprintf("pod %s to be replaced, since its node %s has been deleted", f.Pod.Name, f.Pod.Node)
}

type NodeToBeReady struct{ Node, Pod string }

func (f NodeToBeReady) String() string {
	return fmt.Sprintf("node %s, which has pod %s, to be Ready", f.Node, f.Pod)
}

type RestoreToComplete struct{ Name string }

func (f RestoreToComplete) String() string { return "Restore " + f.Name + " to complete" }

// maxPodsNamed keeps the summary of a large sharded cluster to a few lines.
const maxPodsNamed = 12

type WhereTheyRun struct{ Pods []*store.Pod }

func (f WhereTheyRun) String() string {
	if len(f.Pods) == 0 {
		return "It is stopped, so no database pod runs."
	}
	places := lists.Map(lists.First(f.Pods, maxPodsNamed), func(pod *store.Pod) string { return pod.Name + " on " + pod.Node })
	if more := len(f.Pods) - len(places); more > 0 {
		places = append(places, fmt.Sprintf("and %d more", more))
	}
	return "Running and Ready: " + strings.Join(places, ", ") + "."
}
