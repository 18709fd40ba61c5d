package wording

import (
	"fmt"

	"github.com/berth/berth/fsm/model"
)

type NodesOrZone struct {
	Nodes []string
	Zone  string
}

func (f NodesOrZone) String() string {
	switch {
	case f.Zone != "":
		return "zone " + f.Zone
	case len(f.Nodes) == 1:
		return "node " + f.Nodes[0]
	}
	return "nodes " + model.List(f.Nodes)
}

// Taken is the object of "would take". What is one of the findings below, and Down the replicas that are spared but no help.
type Taken struct {
	What model.Phrase
	Down []string
}

func (f Taken) String() string {
	if len(f.Down) == 0 {
		return f.What.String()
	}
	return fmt.Sprintf("%s; %s already down or being rebuilt", f.What, model.Are(f.Down))
}

type LastCopyTaken struct {
	Group    string
	Replicas []string
	Sole     bool
}

func (f LastCopyTaken) String() string {
	return "the last copy of " + f.Group + ", which is the data of " + model.List(f.Replicas) + when(f.Sole, ", its only replica")
}

type MajorityTaken struct {
	Group        string
	Left, Voters int
}

func (f MajorityTaken) String() string {
	return fmt.Sprintf("the majority of %s, leaving %d of %d voters", f.Group, f.Left, f.Voters)
}

type EveryReplicaTaken struct{ Group string }

func (f EveryReplicaTaken) String() string {
	return "down every replica of " + f.Group + " that is up, though not its data"
}

type DataTaken struct{ Replicas []string }

func (f DataTaken) String() string {
	return "the data of " + model.List(f.Replicas) + "; that engine has no primary, so berth cannot tell whether the other replicas hold " +
		"the same"
}
