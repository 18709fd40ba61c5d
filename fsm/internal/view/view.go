// Package view is the cluster as one evaluation of one operation sees it.
package view

import (
	"slices"
	"sync"
	"time"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// View answers questions about a snapshot at one moment. Its answers never change. Like the snapshot, it notes what
// they depend on, so that the engine knows when to ask again.
type View struct {
	Snap     *store.Snapshot
	Now      time.Time
	Settings model.Settings
	ID       model.ID
	History  model.History
	// World returns the cluster with the placements that other operations have chosen and not yet seen.
	World func() placement.World
	// Done, if set, is closed once nobody waits for the answer.
	Done <-chan struct{}

	wake        time.Time
	shortOfRoom bool
}

// New returns a view of a snapshot with no operation in mind.
func New(snap *store.Snapshot, now time.Time) *View {
	return &View{Snap: snap, Now: now, World: sync.OnceValue(func() placement.World { return placement.On(snap) })}
}

// Abandoned reports whether a long search may stop. What is then returned must be thrown away.
func (v *View) Abandoned() bool {
	select {
	case <-v.Done:
		return true
	default:
		return false
	}
}

// Passed reports whether a moment has come, and otherwise asks to be woken at it.
func (v *View) Passed(moment time.Time) bool {
	if !v.Now.Before(moment) {
		return true
	}
	if v.wake.IsZero() || moment.Before(v.wake) {
		v.wake = moment
	}
	return false
}

// Elapsed reports whether a span has passed since a timestamp.
func (v *View) Elapsed(since store.Seconds, span time.Duration) bool {
	return v.Passed(since.Time().Add(span))
}

// Wake is the next moment at which an answer of Passed changes, or zero.
func (v *View) Wake() time.Time { return v.wake }

// ShortOfRoom reports whether a pod leaving some node could change a verdict.
func (v *View) ShortOfRoom() bool { return v.shortOfRoom }

// Node returns the node of a name, or nil.
func (v *View) Node(name string) *store.Node { return store.Get[*store.Node](v.Snap, "", name) }

// NodeReady reports whether a node exists and is Ready.
func (v *View) NodeReady(name string) bool {
	node := v.Node(name)
	return node != nil && node.Ready
}

// NodesLabelled returns the nodes with a hostname label.
func (v *View) NodesLabelled(hostname string) []*store.Node {
	var nodes []*store.Node
	for node := range store.All[*store.Node](v.Snap) {
		if node.Hostname() == hostname {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// ClaimsOf returns those of a pod's claims that exist.
func (v *View) ClaimsOf(pod *store.Pod) []*store.Claim { return v.Claims(pod.Namespace, pod.Claims) }

// Claims returns those of the named claims that exist.
func (v *View) Claims(namespace string, names []string) []*store.Claim {
	var claims []*store.Claim
	for _, name := range names {
		if claim := store.Get[*store.Claim](v.Snap, namespace, name); claim != nil {
			claims = append(claims, claim)
		}
	}
	return claims
}

// Fits judges a pod on every node of a world.
func (v *View) Fits(world placement.World, pod *store.Pod) Fits { return v.noted(world.Diagnose(pod)) }

// FitsAmong judges a pod on some nodes.
func (v *View) FitsAmong(world placement.World, pod *store.Pod, nodes []string) Fits {
	return v.noted(world.CheckEach(pod, nodes))
}

// Check judges a pod on one node.
func (v *View) Check(world placement.World, pod *store.Pod, node string) placement.Fit {
	return v.FitsAmong(world, pod, []string{node})[0]
}

func (v *View) noted(fits Fits) Fits {
	v.shortOfRoom = v.shortOfRoom || slices.ContainsFunc(fits, func(fit placement.Fit) bool {
		return slices.ContainsFunc(fit.Blockers, LackOfRoom)
	})
	return fits
}
