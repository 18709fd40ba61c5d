package wording

import (
	"fmt"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const HasNoPod Fixed = "it has no pod"
const Unavailable Fixed = "it is not available"
const FirstCopyPending Fixed = "it has yet to make its first copy"
const NotFollowing Fixed = "it is not connected to the primary"
const OtherHistory Fixed = "it follows another history than the primary's"
const LacksTransactions Fixed = "it lacks some of the primary's transactions"
const ItIsPrimary Fixed = "it is the primary"

type NewlyPrimary struct{ Pod string }

func (f NewlyPrimary) String() string {
	return fmt.Sprintf("%s has only just become the primary", f.Pod)
}

type RivalPrimaries struct{ Pods []string }

func (f RivalPrimaries) String() string {
	return fmt.Sprintf("%s each claim to be the primary", model.List(f.Pods))
}

type CopyingBytes struct{ Bytes uint64 }

func (f CopyingBytes) String() string {
	return fmt.Sprintf("it is making its first copy, and has %s so far", bytesOf(f.Bytes))
}

type SavingKeys struct{ Keys uint64 }

func (f SavingKeys) String() string {
	return fmt.Sprintf("the primary is saving its first copy, and has %d keys so far", f.Keys)
}

type BeingRebuilt struct{ Request *store.Request }

func (f BeingRebuilt) String() string {
	return fmt.Sprintf("OpsRequest %s is rebuilding it", f.Request.Name)
}

type IsNoCopy struct {
	Pod *store.Pod
	Why model.Phrase
}

func (f IsNoCopy) String() string { return fmt.Sprintf("%s is no copy: %s", f.Pod.Name, f.Why) }

// NoAnswer has the Fault as the survey stores it.
type NoAnswer struct {
	Pod   *store.Pod
	Fault string
}

func (f NoAnswer) String() string { return "there is no answer from " + f.Pod.Name + ": " + f.Fault }

// appended is empty if there is no Pod.
func (f NoAnswer) appended() string {
	if f.Pod == nil {
		return ""
	}
	return ", and " + f.String()
}

type NoneIsPrimary struct{ Silent NoAnswer }

func (f NoneIsPrimary) String() string {
	return "no replica says that it is the primary" + f.Silent.appended()
}

// TooFewWatchers counts the pods of an Engine such as Redis Sentinel.
type TooFewWatchers struct {
	Engine        string
	Heard, Wanted int
	Silent        NoAnswer
}

func (f TooFewWatchers) String() string {
	return fmt.Sprintf("only %d of the %d pods of %s name a primary%s", f.Heard, f.Wanted, f.Engine, f.Silent.appended())
}

// LagUnit is what an engine's positions count.
type LagUnit int

const (
	InBytes LagUnit = iota
	InLogEntries
	InTransactions
	// Unmeasured says that the difference of two positions means nothing to a person.
	Unmeasured
)

type Behind struct {
	By   uint64
	Unit LagUnit
}

func (f Behind) String() string {
	switch f.Unit {
	case InBytes:
		return "it is " + bytesOf(f.By) + " behind the primary"
	case Unmeasured:
		return "it is behind the primary"
	}
	return fmt.Sprintf("it is %d %s behind the primary", f.By, either(f.Unit == InLogEntries, "log entries", "transactions"))
}

func bytesOf(count uint64) string {
	size, units := float64(count), []string{"bytes", "KiB", "MiB", "GiB", "TiB"}
	for size >= 1024 && len(units) > 1 {
		size, units = size/1024, units[1:]
	}
	return fmt.Sprintf("%.4g %s", size, units[0])
}

type WatcherDisagrees struct {
	Watcher *store.Pod
	Primary string
}

func (f WatcherDisagrees) String() string {
	return fmt.Sprintf("%s does not hold %s to be a healthy primary", f.Watcher.Name, f.Primary)
}

type NotMonitoring struct{ Component *store.Component }

func (f NotMonitoring) String() string {
	return fmt.Sprintf("it does not monitor %s", f.Component.Name)
}

type MonitorsOthers struct{ Watcher *store.Pod }

func (f MonitorsOthers) String() string {
	return fmt.Sprintf("%s also monitors another primary, which berth could not register with a new one", f.Watcher.Name)
}

type TooFewToServe struct{ Needs, Has int }

func (f TooFewToServe) String() string {
	return fmt.Sprintf("the engine needs %s to serve, and would have %d", model.Count(f.Needs, "replica"), f.Has)
}

type PodIsPrimary struct{ Pod *store.Pod }

func (f PodIsPrimary) String() string { return fmt.Sprintf("%s is the primary", f.Pod.Name) }
