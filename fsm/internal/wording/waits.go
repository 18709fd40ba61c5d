package wording

import "fmt"

// PodStep is what must happen next to a pod.
type PodStep int

const (
	ToGetNode PodStep = iota
	ToStart
	ToBecomeReady
	ToBeSeenReady
	ToFinish
	ToBeSeenEnded
	ToTerminate
)

// PodAwaited has the pod's name, since it may not exist yet.
type PodAwaited struct {
	Pod  string
	Step PodStep
}

func (f PodAwaited) String() string {
	return fmt.Sprintf([...]string{
		ToGetNode:     "pod %s to get a node",
		ToStart:       "pod %s to start",
		ToBecomeReady: "pod %s to become Ready",
		ToBeSeenReady: "KubeBlocks to finish, now that pod %s is Ready",
		ToFinish:      "pod %s to finish",
		ToBeSeenEnded: "KubeBlocks to notice that pod %s has ended",
		ToTerminate:   "pod %s to terminate",
	}[f.Step], f.Pod)
}
