// Package assess judges the operations that somebody has asked about, allowing for objects that berth was not shown.
// It gives the verdicts of `berth explain`, `status` and `wait`, which only print them.
package assess

import (
	"slices"
	"time"

	"github.com/berth/berth/fsm/internal/progress"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Sight is what an engine holds after a step, and how much of the cluster it was shown.
type Sight struct {
	Snap       *store.Snapshot
	Operations []model.Operation
	Settings   model.Settings
	Evidence
}

// Evidence says when the facts were read, and what may be missing from them.
type Evidence struct {
	Now time.Time
	// FromFiles marks a dump, in which an absent kind may simply not have been collected.
	FromFiles bool
	// LeftOut is whether some of what the files hold could not be read, and CutShort whether they were cut off.
	LeftOut, CutShort bool
	// Listed names the kinds of which a dump is known to hold every object.
	Listed []store.Kind
	// Forbidden lists the kinds that could not be listed in all namespaces.
	Forbidden []store.Kind
}

// Assessment is the operations of a query.
type Assessment struct {
	Query
	Evidence
	// Operations has the blocked ones first, and the worst of those first.
	Operations []Judged
	// BlockedElsewhere counts those of other namespaces, and HarmElsewhere is the worst among them.
	BlockedElsewhere int
	HarmElsewhere    model.Harm
	// Notes are sentences about a named object.
	Notes []string
	// Missing lists the kinds that a verdict needed, and that berth was not shown.
	Missing []store.Kind
}

// Judged is an operation whose diagnosis claims no more than the evidence bears out.
type Judged struct {
	model.Operation
	// Unproven marks one that may only seem blocked, because objects are out of view.
	Unproven bool
}

// Blocked reports whether the operation will not get on by itself.
func (j Judged) Blocked() bool { return j.Diagnosis != nil && j.Diagnosis.Blocked }

// Assess fails if the query names an object that is nowhere in view.
func (s Sight) Assess(q Query) (*Assessment, error) {
	a := s.operationsIn(q)
	if q.named() {
		return a, s.describeNamed(a)
	}
	return a, nil
}

func (s Sight) operationsIn(q Query) *Assessment {
	a, unseen := &Assessment{Query: q, Evidence: s.Evidence}, s.blindSpots()
	var others []Judged
	for _, op := range s.Operations {
		switch judged := (Judged{Operation: op}); {
		case !q.Includes(s.Snap, &op):
			if judged.Blocked() && !q.named() {
				a.BlockedElsewhere++
				a.HarmElsewhere = slices.MinFunc([]model.Harm{a.HarmElsewhere, op.Harm()}, model.WorstFirst)
			}
		case judged.Blocked():
			a.Operations = append(a.Operations, unseen.qualify(op, s.Snap))
		default:
			others = append(others, judged)
		}
	}
	slices.SortStableFunc(a.Operations, func(x, y Judged) int { return model.WorstFirst(x.Harm(), y.Harm()) })
	a.Operations, a.Missing = append(a.Operations, others...), unseen.missing()
	return a
}

func (s Sight) progressOf(object store.Fact) progress.Progress {
	v := view.New(s.Snap, s.Now)
	v.Settings = s.Settings
	return progress.Of(v, object)
}
