package fsm

import (
	"time"

	"github.com/berth/berth/fsm/model"

	"github.com/berth/berth/fsm/internal/check"
	"github.com/berth/berth/fsm/internal/relocate"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/store"
)

// The values of a check. `go doc ./fsm/internal/check` describes their fields and methods.
type (
	// Checker says how something would end, before it is begun. It is for one snapshot and one goroutine.
	Checker = check.Checker
	// Gaps are the kinds of which a snapshot may lack objects.
	Gaps = check.Gaps
	// Forecast says how a Cluster or an OpsRequest would end.
	Forecast = check.Forecast
	// BackupForecast says how a restore of a cluster's newest Backup would end.
	BackupForecast = check.BackupForecast
	// NodeForecast says what the drain or the loss of a node would do, and how to clear it.
	NodeForecast = check.NodeForecast
	// Fleet says what one failure would cost each database.
	Fleet = check.Fleet
	// ClusterForecast is one database of a Fleet.
	ClusterForecast = check.ClusterForecast
	// Exposure is the worst that the loss of one node or zone would do.
	Exposure = check.Exposure
	// Weakness is one way in which a database would come off badly.
	Weakness = check.Weakness
	// WeaknessKind sorts weaknesses.
	WeaknessKind = check.WeaknessKind
	// Selection is what is to be moved.
	Selection = check.Selection
	// Clearance is one command in clearing a node.
	Clearance = check.Clearance
	// Step is one thing that a Clearance does to a pod.
	Step = relocate.Step
	// Ending says how something would end.
	Ending = check.Ending
)

// The endings, best first.
const (
	EndsWell     = check.EndsWell
	NeedsDaemon  = check.NeedsDaemon
	CannotTell   = check.CannotTell
	EndsTogether = check.EndsTogether
	Sticks       = check.Sticks
	Fails        = check.Fails
	GoesDown     = check.GoesDown
	RisksData    = check.RisksData
)

// The kinds of Clearance.
const (
	Cordon         = check.Cordon
	Switchover     = check.Switchover
	Replace        = check.Replace
	RebuildInPlace = check.RebuildInPlace
	Reschedule     = check.Reschedule
)

// NewChecker returns a Checker. The settings say what the daemon may repair.
func NewChecker(snap *store.Snapshot, now time.Time, settings model.Settings, gaps Gaps) *Checker {
	v := view.New(snap, now)
	v.Settings = settings
	return check.New(v, gaps)
}

// Checks reports whether a Checker can foresee an object: a Cluster, or an OpsRequest that makes pods or grows volumes.
func Checks(f store.Fact) bool { return check.Covers(f) }

// DefaultMaxAge is the age from which a Backup does not count.
const DefaultMaxAge = check.DefaultMaxAge

// WeaknessKinds lists the kinds of weakness, worst first.
func WeaknessKinds() []WeaknessKind { return check.WeaknessKinds() }
