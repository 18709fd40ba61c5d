package report

import (
	"cmp"
	"maps"
	"slices"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
)

// Changes follows the operations of a scope from step to step, for `berth status --watch`.
type Changes struct {
	scope fsm.Query
	shown map[model.ID]Operation
}

// NewChanges starts with nothing shown.
func NewChanges(scope fsm.Query) *Changes { return &Changes{scope: scope} }

// After returns the operations whose row a step has changed, those that it has ended included.
func (c *Changes) After(engine *fsm.Engine, decisions []model.Decision) []Operation {
	var changed []Operation
	facts, before := engine.Snapshot(), c.shown
	c.shown = map[model.ID]Operation{}
	for _, op := range engine.Operations() {
		old, wasShown := before[op.ID]
		if !wasShown && !c.scope.Includes(facts, &op) {
			continue
		}
		now := operationOf(&op)
		if c.shown[op.ID] = now; rowOf(old) != rowOf(now) {
			changed = append(changed, now)
		}
		delete(before, op.ID)
	}

	worstFirst(changed)

	ends := map[model.ID]model.Transition{}
	for _, d := range decisions {
		if d.Transition != nil {
			ends[d.Operation] = *d.Transition
		}
	}
	for _, id := range slices.SortedFunc(maps.Keys(before), func(a, b model.ID) int { return cmp.Compare(a.String(), b.String()) }) {
		old, end := before[id], ends[id]
		changed = append(changed, Operation{
			Identity: old.Identity,
			State:    string(cmp.Or(end.To, model.Closed)),
			Pod:      end.Pod,
			Node:     end.Node,
			Started:  old.Started,
			Attempts: old.Attempts,
		})
	}
	return changed
}

// row is what is worth a new line when it changes. A cause is not: its numbers move with every pod in the cluster.
type row struct {
	state, pod, node, reason, verdict, refusal, waitsFor string
	attempts                                             int
	harm                                                 model.Harm
}

func rowOf(op Operation) row {
	return row{op.State, op.Pod, op.Node, op.Reason, op.Verdict, op.Refusal, op.WaitsFor, op.Attempts, op.Harm}
}
