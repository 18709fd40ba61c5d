package assess

import (
	"slices"
	"time"

	"github.com/berth/berth/fsm/internal/progress"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// WaitResult is why a wait for an object stops.
type WaitResult string

// The results.
const (
	Succeeded WaitResult = "Succeeded"
	Failed    WaitResult = "Failed"
	Blocked   WaitResult = "Blocked"
	// NotRepaired is a fault that the daemon would repair, and that none does.
	NotRepaired WaitResult = "NotRepaired"
	TimedOut    WaitResult = "TimedOut"
)

// Status is how a named object stands at one moment.
type Status struct {
	Object store.Key
	// Result is set if the object has ended, well or badly.
	Result WaitResult
	// NotFound is set if there is no such object.
	NotFound   error
	Obstacles  []Obstacle
	Progress   progress.Progress
	Assessment *Assessment
}

// Obstacle tells one reason for waiting from another. Each attempt at a repair makes a new one.
type Obstacle struct {
	Operation  model.ID
	Repairable bool
	attempts   int
}

// pastHope are the causes that no waiting, and no repair, will take away.
var pastHope = []model.Reason{model.RestoreFailed, model.DataNotRestored, model.StaleSelector}

// madeAgain are the kinds whose objects are replaced under the same name, by KubeBlocks or by a repair.
var madeAgain = []store.Kind{store.KindPod, store.KindJob, store.KindRestore}

// StatusOf judges the object that a query names.
func (s Sight) StatusOf(q Query) *Status {
	status := &Status{Object: store.Key{Kind: q.Kind, Name: q.Name}, Assessment: s.operationsBearingOn(q)}
	if q.Kind.Spec().Namespaced {
		status.Object.Namespace = q.Namespace
	}
	object := s.Snap.Get(status.Object)
	if object == nil {
		_, elsewhere := q.find(s.Snap)
		status.NotFound, status.Progress.Summary = q.notFound(s.Evidence, elsewhere), wording.HasBeenDeleted{Key: status.Object}.String()
		if status.Obstacles = []Obstacle{{}}; !slices.Contains(madeAgain, q.Kind) {
			status.Result = Failed
		}
		return status
	}
	status.Progress = s.progressOf(object)
	if request, is := object.(*store.Request); is && request.Ended() && !status.Progress.Succeeded && !status.Progress.Failed {
		// No operation names a request that has ended, so look among its cluster's for what keeps the pods from running.
		status.Assessment = s.operationsBearingOn(Query{Namespace: request.Namespace, Kind: store.KindCluster, Name: request.Cluster})
	}
	hopeless := false
	for _, op := range status.Assessment.Operations {
		if !op.Blocked() || op.Unproven {
			continue
		}
		repairable := op.Diagnosis.Verdict == model.WillRepair
		status.Obstacles = append(status.Obstacles, Obstacle{Operation: op.ID, Repairable: repairable, attempts: op.Attempts})
		hopeless = hopeless || !repairable && q.Kind != store.KindPod && slices.Contains(pastHope, op.Diagnosis.Reason)
	}
	switch {
	case status.Progress.Failed || hopeless:
		status.Result = Failed
	case status.Progress.Succeeded && len(status.Obstacles) == 0:
		status.Result = Succeeded
	}
	return status
}

func (s Sight) operationsBearingOn(q Query) *Assessment {
	a := s.operationsIn(q)
	if q.Kind == store.KindCluster {
		a.Operations = slices.DeleteFunc(a.Operations, holdsNoClusterUp)
	}
	return a
}

// holdsNoClusterUp holds for what can go wrong beside a Cluster that runs well: a backup, or a request that has failed.
func holdsNoClusterUp(op Judged) bool {
	if op.Diagnosis == nil {
		return false
	}
	ofBackup := slices.ContainsFunc(op.Diagnosis.Chain, func(link store.Key) bool { return link.Kind == store.KindBackup })
	return op.Diagnosis.Reason == model.RequestFailed || ofBackup && op.Machine != model.Restore
}

// unrepairedFor outlasts the daemon's longest pause between two attempts, and a change of its leader.
const unrepairedFor = 2 * time.Minute

// Patience decides when an obstacle has lasted long enough to end a wait.
type Patience struct {
	// BlockedFor is how long an object may need a person.
	BlockedFor time.Duration

	last *Status
	// since is when each obstacle that still stands was first seen.
	since map[Obstacle]time.Time
}

// Note takes in the newest status.
func (p *Patience) Note(status *Status, now time.Time) {
	since := map[Obstacle]time.Time{}
	for _, obstacle := range status.Obstacles {
		if since[obstacle] = p.since[obstacle]; since[obstacle].IsZero() {
			since[obstacle] = now
		}
	}
	p.last, p.since = status, since
}

// Last returns the newest status.
func (p *Patience) Last() *Status { return p.last }

// Result is "" while there is reason to go on waiting.
func (p *Patience) Result(now time.Time) (result WaitResult) {
	if p.last.Result != "" {
		return p.last.Result
	}
	for obstacle, since := range p.since {
		switch lasted := now.Sub(since); {
		case !obstacle.Repairable && lasted >= p.BlockedFor:
			return Blocked
		case lasted >= max(p.BlockedFor, unrepairedFor):
			result = NotRepaired
		}
	}
	return result
}
