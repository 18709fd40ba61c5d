package fsm

import (
	"github.com/berth/berth/fsm/internal/assess"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// The values of an assessment. `go doc ./fsm/internal/assess` describes their fields and methods.
type (
	// Sight is what an engine holds after a step, from which operations are assessed.
	Sight = assess.Sight
	// Evidence says when some facts were read, and what may be missing from them.
	Evidence = assess.Evidence
	// Query is the operations that somebody has asked about.
	Query = assess.Query
	// Assessment is the operations of a Query.
	Assessment = assess.Assessment
	// Judged is one operation of an Assessment.
	Judged = assess.Judged
	// Status is how a named object stands.
	Status = assess.Status
	// Obstacle is one reason to wait for it.
	Obstacle = assess.Obstacle
	// Patience decides when a wait ends.
	Patience = assess.Patience
	// WaitResult says why it has.
	WaitResult = assess.WaitResult
)

// The results of a wait.
const (
	WaitSucceeded   = assess.Succeeded
	WaitFailed      = assess.Failed
	WaitBlocked     = assess.Blocked
	WaitNotRepaired = assess.NotRepaired
	WaitTimedOut    = assess.TimedOut
)

// SightOf returns what an engine holds now. The settings are those that it was made with.
func SightOf(engine *Engine, settings model.Settings, evidence Evidence) Sight {
	return Sight{Snap: engine.Snapshot(), Operations: engine.Operations(), Settings: settings, Evidence: evidence}
}

// Look has a new engine take one step on some facts, as a daemon would that does not lead.
func Look(facts []store.Fact, settings model.Settings, evidence Evidence) Sight {
	changes := make([]store.Change, len(facts))
	for i, f := range facts {
		changes[i] = store.Put(f)
	}
	settings.Forbidden = evidence.Forbidden
	engine := New(settings)
	engine.Step(model.Input{Now: evidence.Now, Mode: model.Standby, Changes: changes})
	return SightOf(engine, settings, evidence)
}

// CheckerOn returns a Checker for some facts, which allows for what may be missing from them.
func CheckerOn(facts []store.Fact, settings model.Settings, evidence Evidence) *Checker {
	snap := store.New(facts...).Snapshot()
	return NewChecker(snap, evidence.Now, settings, Gaps{Forbidden: evidence.Forbidden, Unlisted: evidence.Unlisted(snap)})
}
