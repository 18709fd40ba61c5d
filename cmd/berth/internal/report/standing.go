package report

import (
	"fmt"
	"slices"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Ending is why `berth wait` stops.
type Ending string

// The endings.
const (
	Succeeded   Ending = "Succeeded"
	Failed      Ending = "Failed"
	NeedsPerson Ending = "Blocked"
	// NotRepaired is a fault that the daemon would repair, and that none does.
	NotRepaired Ending = "NotRepaired"
	TimedOut    Ending = "TimedOut"
)

// Standing is how a named object stands at one moment.
type Standing struct {
	// Ending is set if the object has ended, well or badly.
	Ending Ending
	// NotFound is set if there is no such object.
	NotFound  error
	Obstacles []Obstacle

	object   store.Key
	progress fsm.Progress
	report   *Report
}

// Obstacle tells one reason for waiting from another. Each attempt at a repair makes a new one.
type Obstacle struct {
	Identity
	Repairable bool
	attempts   int
}

// pastHope are the causes that no waiting, and no repair, will take away.
var pastHope = []model.Reason{model.RestoreFailed, model.DataNotRestored, model.StaleSelector}

// madeAgain are the kinds whose objects are replaced under the same name, by KubeBlocks or by a repair.
var madeAgain = []store.Kind{store.KindPod, store.KindJob, store.KindRestore}

// StandingOf judges the object that a scope names.
func StandingOf(view View, scope Scope) *Standing {
	s := &Standing{object: store.Key{Kind: scope.Kind, Name: scope.Name}}
	if Namespaced(scope.Kind) {
		s.object.Namespace = scope.Namespace
	}
	facts := view.Engine.Snapshot()
	object := facts.Get(s.object)
	s.report = operationsBearingOn(view, scope)
	if object == nil {
		_, elsewhere := scope.find(facts)
		s.NotFound, s.progress.Summary = scope.notFound(view, elsewhere), s.object.String()+" has been deleted."
		if s.Obstacles = []Obstacle{{}}; !slices.Contains(madeAgain, scope.Kind) {
			s.Ending = Failed
		}
		return s
	}
	s.progress = fsm.ProgressOf(object, facts, view.Settings, view.Now)
	if request, is := object.(*store.Request); is && request.Ended() && !s.progress.Succeeded && !s.progress.Failed {
		// No operation names a request that has ended, so look among its cluster's for what keeps the pods from running.
		s.report = operationsBearingOn(view, Scope{Namespace: request.Namespace, Kind: store.KindCluster, Name: request.Cluster})
	}
	hopeless := false
	for _, op := range s.report.Operations[:s.report.Blocked] {
		if op.unproven {
			continue
		}
		repairable := op.Verdict == string(model.WillRepair)
		s.Obstacles = append(s.Obstacles, Obstacle{Identity: op.Identity, Repairable: repairable, attempts: op.Attempts})
		hopeless = hopeless || !repairable && scope.Kind != store.KindPod && slices.Contains(pastHope, model.Reason(op.Reason))
	}
	switch {
	case s.progress.Failed || hopeless:
		s.Ending = Failed
	case s.progress.Succeeded && len(s.Obstacles) == 0:
		s.Ending = Succeeded
	}
	return s
}

func operationsBearingOn(view View, scope Scope) *Report {
	r := operationsIn(view, scope)
	if scope.Kind != store.KindCluster {
		return r
	}
	r.Operations = slices.DeleteFunc(r.Operations, holdsNoClusterUp)
	if r.Blocked = slices.IndexFunc(r.Operations, func(op Operation) bool { return !op.Blocked }); r.Blocked < 0 {
		r.Blocked = len(r.Operations)
	}
	return r
}

// holdsNoClusterUp holds for what can go wrong beside a Cluster that runs well: a backup, or a request that has failed.
func holdsNoClusterUp(op Operation) bool {
	ofBackup := slices.ContainsFunc(op.Chain, func(link Object) bool { return link.Kind == string(store.KindBackup) })
	return op.Reason == "RequestFailed" || ofBackup && op.Machine != string(model.Restore)
}

// Progress returns a sentence for each thing that is waited for.
func (s *Standing) Progress() []string {
	var sentences []string
	for _, op := range s.report.Operations {
		switch {
		case op.Blocked && op.Verdict == string(model.WillRepair):
			sentences = append(sentences, op.Cause+" The berth daemon repairs this.")
		case op.Blocked && !op.unproven:
			sentences = append(sentences, op.Cause)
		case op.WaitsFor != "":
			sentences = append(sentences, fmt.Sprintf("%s waits for %s.", op.Identity, op.WaitsFor))
		}
	}
	if len(sentences) == 0 {
		return []string{s.progress.Summary}
	}
	return sentences
}
