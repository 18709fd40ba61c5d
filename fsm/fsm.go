// Package fsm decides. It keeps one state machine for each KubeBlocks operation, and returns what to do as values.
//
// It does no I/O, reads no clock and starts no goroutine: the same inputs give the same decisions. A machine counts a
// pod as placed only when it has observed that pod: its UID, its node and its phase.
package fsm

import (
	"github.com/berth/berth/fsm/internal/addon"
	"github.com/berth/berth/fsm/internal/backup"
	"github.com/berth/berth/fsm/internal/component"
	"github.com/berth/berth/fsm/internal/database"
	"github.com/berth/berth/fsm/internal/drain"
	"github.com/berth/berth/fsm/internal/engine"
	"github.com/berth/berth/fsm/internal/job"
	"github.com/berth/berth/fsm/internal/leaving"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/internal/move"
	"github.com/berth/berth/fsm/internal/offline"
	"github.com/berth/berth/fsm/internal/rebuild"
	"github.com/berth/berth/fsm/internal/recovery"
	"github.com/berth/berth/fsm/internal/request"
	"github.com/berth/berth/fsm/internal/restore"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// machines builds each machine. An operation belongs to the first that takes an interest in it.
func machines() []machine.Runner {
	return []machine.Runner{
		machine.New(move.Table),
		machine.New(drain.Table),
		machine.New(leaving.Table),
		machine.New(addon.Table),
		machine.New(database.Table),
		machine.New(job.Table),
		machine.New(restore.Table),
		machine.New(recovery.Table),
		machine.New(rebuild.Table),
		machine.New(request.Table),
		machine.New(component.Table),
		machine.New(backup.Table),
		machine.New(offline.Table),
	}
}

func machinesFor(settings model.Settings) []machine.Runner {
	if settings.OnlyMoves {
		return []machine.Runner{machine.New(move.Table)}
	}
	return machines()
}

// Machines names every machine.
func Machines() []model.Machine { return lists.Map(machines(), machine.Runner.Name) }

// Engine owns the store and steps the machines. It is for one goroutine.
type Engine = engine.Engine

// Memory is all that an engine knows beyond the facts, as opaque JSON.
type Memory = engine.Memory

// New returns an engine that knows nothing yet.
func New(settings model.Settings) *Engine { return engine.New(settings, machinesFor(settings)) }

// Resume returns an engine that goes on from a checkpoint and the facts of its time.
func Resume(settings model.Settings, facts []store.Fact, from Memory) *Engine {
	return engine.Resume(settings, machinesFor(settings), facts, from)
}
