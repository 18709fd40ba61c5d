package wording

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

const BlockedVariously Fixed = "is blocked in one of several other ways"

// Blockers is a predicate of one node, as in "is cordoned".
type Blockers []placement.Blocker

func (f Blockers) String() string {
	switch len(f) {
	case 0:
		return "fits"
	case 1:
		return f[0].Summary
	}
	return strings.Join(lists.Map(f, func(b placement.Blocker) string { return b.Summary }), ", and ")
}

// Particulars is what differs between nodes with like blockers: the blocking pods and the shortfall.
type Particulars struct {
	Namespace string
	Blockers  Blockers
}

func (f Particulars) String() string {
	var parts []string
	for _, b := range f.Blockers {
		if len(b.Pods) > 0 {
			parts = append(parts, model.ListPods(f.Namespace, b.Pods))
		}
		if b.Short != "" {
			parts = append(parts, b.Short)
		}
	}
	return strings.Join(slices.Compact(parts), "; ")
}

// NodeObjection tells, as a predicate, what a node has against a pod of a namespace.
type NodeObjection struct {
	Namespace string
	Blockers  Blockers
	Pods      []*store.Pod
}

func (f NodeObjection) String() string {
	return f.Blockers.String() + when(len(f.Pods) > 0, " ("+model.ListPods(f.Namespace, f.Pods)+")")
}

// NearMiss is the first few of the nodes that have one objection.
type NearMiss struct {
	Nodes     []string
	Objection NodeObjection
}

// Obstacles tells, as a clause, what the nearest misses have against a pod.
type Obstacles struct {
	Nearest []NearMiss
	// Alike is whether all nodes have the same blockers.
	Alike bool
}

func (f Obstacles) String() string {
	if len(f.Nearest) == 0 {
		return "there are no nodes"
	}
	return strings.Join(lists.Map(f.Nearest, func(miss NearMiss) string {
		subject := "node " + model.List(miss.Nodes)
		if len(miss.Nodes) > 1 {
			subject = either(f.Alike, "every node", "each of the nodes "+model.List(miss.Nodes))
		}
		return subject + " " + miss.Objection.String()
	}), "; ")
}

// Obstructed makes a sentence of a clause such as NoNodeTakesIt, with the obstacles that show it.
type Obstructed struct {
	What model.Phrase
	By   Obstacles
}

func (f Obstructed) String() string { return fmt.Sprintf("%s: %s.", f.What, f.By) }
