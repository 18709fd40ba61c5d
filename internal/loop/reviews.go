package loop

import (
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// ReviewRecorder is a Recorder that takes the decisions of admission too.
type ReviewRecorder interface {
	Review([]store.Change, model.Review, []model.Decision)
}

// Moment is the store as one step left it. Admission decides on one, so that neither it nor the loop waits for the other.
type Moment struct {
	snap   *store.Snapshot
	synced bool
	// next is the moment after this one, and changed is what the step between them was told of.
	next    *Moment
	changed []store.Key
}

// Snapshot returns the facts with some changes laid over them.
func (m *Moment) Snapshot(changes ...store.Change) *store.Snapshot { return m.snap.With(changes...) }

// Reviewed is a review that was decided at a moment, with the differences that live reads showed.
type Reviewed struct {
	At        *Moment
	Live      []store.Change
	Review    model.Review
	Decisions []model.Decision
}

// Latest returns the present moment, or nil while the store is not complete. Any goroutine may call it.
func (l *Loop) Latest() *Moment {
	if m := l.latest.Load(); m != nil && m.synced {
		return m
	}
	return nil
}

// Record queues a review for the event log, if there is one. Any goroutine may call it.
func (l *Loop) Record(reviewed Reviewed) {
	if _, records := l.Recorder.(ReviewRecorder); !records {
		return
	}
	l.mu.Lock()
	l.reviewed = append(l.reviewed, reviewed)
	l.mu.Unlock()
	l.Wake()
}

func (l *Loop) advanceMoment(in model.Input) {
	now := &Moment{snap: l.Engine.Snapshot(), synced: in.Mode == model.Standby || in.Mode == model.Acting}
	if last := l.latest.Swap(now); last != nil && l.Recorder != nil {
		last.next = now
		for _, change := range in.Changes {
			last.changed = append(last.changed, change.Key)
		}
	}
}

// FlushReviews hands the queued reviews to the recorder, as each turn does.
func (l *Loop) FlushReviews() {
	l.mu.Lock()
	queued := l.reviewed
	l.reviewed = nil
	l.mu.Unlock()
	for _, r := range queued {
		l.Recorder.(ReviewRecorder).Review(slices.Concat(r.At.undoSince(), r.Live), r.Review, r.Decisions)
	}
}

// undoSince returns the changes that take the present store back to a moment. The log has gone on meanwhile.
func (m *Moment) undoSince() []store.Change {
	undo := map[store.Key]store.Change{}
	for later := m; later != nil; later = later.next {
		for _, key := range later.changed {
			undo[key] = store.Change{Key: key, Fact: m.snap.Get(key)}
		}
	}
	return slices.SortedFunc(maps.Values(undo), func(a, b store.Change) int { return strings.Compare(a.Key.String(), b.Key.String()) })
}
