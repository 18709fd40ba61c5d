package outage

import (
	"cmp"
	"slices"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
)

// Failure is the loss of some nodes with their disks, or of a zone with its nodes and volumes.
type Failure struct {
	Nodes []string
	Zone  string
}

func (f Failure) has(node, zone string) bool {
	return node != "" && slices.Contains(f.Nodes, node) || zone != "" && zone == f.Zone
}

// Stops reports whether a replica's pod would go.
func (f Failure) Stops(m Member) bool { return f.has(m.Node, m.Zone) }

// TakesData reports whether a replica's data would go.
func (f Failure) TakesData(m Member) bool {
	return f.has(m.Disk, m.DataZone) || len(m.Mirrors) > 0 && lists.Every(m.Mirrors, func(node string) bool { return f.has(node, "") })
}

// Hits reports whether either would.
func (f Failure) Hits(m Member) bool { return f.Stops(m) || f.TakesData(m) }

func (f Failure) String() string { return wording.NodesOrZone(f).String() }

// LossVerdict is what a failure does to a group.
type LossVerdict string

// The verdicts, best first.
const (
	// Outlives: a replica that is up remains, with the data, and with a majority if it needs one.
	Outlives LossVerdict = "Outlives"
	// CannotTell: data goes, and the engine has no primary, so the other replicas may hold other data.
	CannotTell LossVerdict = "CannotTell"
	// LosesEveryReplica: none stays up, but the data remains.
	LosesEveryReplica LossVerdict = "LosesEveryReplica"
	LosesMajority     LossVerdict = "LosesMajority"
	LosesLastCopy     LossVerdict = "LosesLastCopy"
)

var bestFirst = []LossVerdict{Outlives, CannotTell, LosesEveryReplica, LosesMajority, LosesLastCopy}

// Compare is positive if the verdict is worse than another.
func (v LossVerdict) Compare(other LossVerdict) int {
	return slices.Index(bestFirst, v) - slices.Index(bestFirst, other)
}

// Impact is one failure's verdict on one group.
type Impact struct {
	Group   Group
	Failure Failure
	Verdict LossVerdict
}

// CopiesAfter names the replicas whose data would outlast a failure, and can be counted on.
func (g Group) CopiesAfter(f Failure) []string {
	return g.Names(func(m Member) bool { return m.Copy && !f.TakesData(m) })
}

// UpAfter names the replicas that would stay up.
func (g Group) UpAfter(f Failure) []string {
	return g.Names(func(m Member) bool { return m.Up && !f.Hits(m) })
}

// DownBeside names the replicas that a failure spares, and that are no help.
func (g Group) DownBeside(f Failure) []string {
	return g.Names(func(m Member) bool { return !m.Copy && !f.Hits(m) })
}

func (g Group) voters(f Failure) (left, all int) {
	return len(g.Names(func(m Member) bool { return m.Votes && m.Up && !f.Hits(m) })), len(g.Names(func(m Member) bool { return m.Votes }))
}

// After judges a failure. A replica that is down already is neither a copy nor a vote.
func (g Group) After(f Failure) Impact {
	takesData := g.HoldsData && slices.ContainsFunc(g.Members, f.TakesData)
	stopped := lists.Filter(g.Members, func(m Member) bool { return m.Up && f.Hits(m) })
	left, voters := g.voters(f)
	o := Impact{g, f, Outlives}
	switch {
	case takesData && len(g.CopiesAfter(f)) == 0:
		o.Verdict = LosesLastCopy
	case g.Votes && voters > 1 && 2*left <= voters && slices.ContainsFunc(stopped, func(m Member) bool { return m.Votes }):
		o.Verdict = LosesMajority
	case len(stopped) > 0 && len(g.UpAfter(f)) == 0:
		o.Verdict = LosesEveryReplica
	case takesData && !g.Replicated:
		o.Verdict = CannotTell
	}
	return o
}

// FailureDomain is the sort of thing that fails.
type FailureDomain string

// The scopes.
const (
	Node FailureDomain = "node"
	Zone FailureDomain = "zone"
)

// PlaceOf names the node or zone of a replica, or is "".
func (s FailureDomain) PlaceOf(m Member) string {
	if s == Zone {
		return cmp.Or(m.Zone, m.DataZone)
	}
	return cmp.Or(m.Node, m.Disk)
}

// Worst returns the outcomes of those single failures in a scope that do the most harm, in order of name.
// There are none if the group outlives each.
func (g Group) Worst(scope FailureDomain) []Impact {
	var worst []Impact
	verdict := CannotTell
	for _, place := range lists.SortedUnique(lists.Map(g.Members, scope.PlaceOf)) {
		failure := Failure{Nodes: []string{place}}
		if scope == Zone {
			failure = Failure{Zone: place}
		}
		switch o := g.After(failure); {
		case o.Verdict == verdict:
			worst = append(worst, o)
		case o.Verdict.Compare(verdict) > 0:
			worst, verdict = []Impact{o}, o.Verdict
		}
	}
	return worst
}

// Takes gives the loss as the object of "would take", for any verdict but Outlives.
func (o Impact) Takes() model.Phrase {
	g, f := o.Group, o.Failure
	taken := wording.Taken{Down: g.DownBeside(f)}
	switch o.Verdict {
	case LosesLastCopy:
		taken.What = wording.LastCopyTaken{Group: g.Name, Replicas: g.Names(f.TakesData), Sole: len(g.Members) == 1}
	case LosesMajority:
		left, voters := g.voters(f)
		taken.What = wording.MajorityTaken{Group: g.Name, Left: left, Voters: voters}
	case LosesEveryReplica:
		taken.What = wording.EveryReplicaTaken{Group: g.Name}
	default:
		taken.What = wording.DataTaken{Replicas: g.Names(f.TakesData)}
	}
	return taken
}
