package wording

import (
	"fmt"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const PinsUnsupported Fixed = "KubeBlocks up to 0.9.0, and workloads with enableInstanceAPI, cannot tie a pod to a node, so berth does " +
	"not try. Upgrade KubeBlocks, or use a node selector."
const CorrectPins Fixed = "berth does not overwrite what it cannot read. Correct it, or remove it and lose its pins."
const RoleUnknownYet Fixed = "The pod has no role yet, so it may be the primary. berth looks again when it has one."

type NoOwnHostname struct{ Node *store.Node }

func (f NoOwnHostname) String() string {
	return fmt.Sprintf("A pin selects a node by its hostname label, and node %s has none of its own.", f.Node.Name)
}

type WorkloadHalted struct{ Workload *store.Workload }

func (f WorkloadHalted) String() string {
	return fmt.Sprintf("InstanceSet %s is paused or being deleted, so it would not make the pod again.", f.Workload.Name)
}

type StartUnknowable struct{ Pod *store.Pod }

func (f StartUnknowable) String() string {
	return fmt.Sprintf("The pod is on %s, which is not Ready, so berth cannot know whether it has started there.", f.Pod.Node)
}

type PinsMalformed struct{ Workload *store.Workload }

func (f PinsMalformed) String() string {
	return fmt.Sprintf("The annotation %s on InstanceSet %s is not a JSON map from pod to node, so KubeBlocks has stopped working on that "+
		"InstanceSet.", store.AnnotationPins, f.Workload.Name)
}

type RestartMustWait struct{ Down []string }

func (f RestartMustWait) String() string {
	return fmt.Sprintf("Do not move it yet: %s not available, and restarting a second replica could take the database down. Bring that back "+
		"first.", model.Are(f.Down))
}

type PrimaryNeverMoved struct{ Role string }

func (f PrimaryNeverMoved) String() string {
	return fmt.Sprintf("It holds the role %s, and berth never moves a primary. Switch over first.", f.Role)
}
