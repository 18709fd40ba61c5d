package fsm

import (
	"time"

	"github.com/berth/berth/fsm/model"

	"github.com/berth/berth/fsm/internal/progress"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/store"
)

// Progress is how far an object has come: whether it has ended, how, and where its pods are.
type Progress = progress.Progress

// ProgressOf judges one object of a snapshot. A success that should leave pods running rests on those pods.
func ProgressOf(object store.Fact, snap *store.Snapshot, settings model.Settings, now time.Time) Progress {
	v := view.New(snap, now)
	v.Settings = settings
	return progress.Of(v, object)
}
