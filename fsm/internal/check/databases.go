package check

import (
	"fmt"
	"slices"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/outage"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// kindZone is the kind of a zone's forecast. No object has it.
const kindZone store.Kind = "Zone"

// Database is what the loss of some nodes or of a zone would do to one component or shard.
type Database struct {
	Namespace string             `json:"namespace"`
	Cluster   string             `json:"cluster"`
	Component string             `json:"component"`
	Verdict   outage.LossVerdict `json:"verdict"`
	// Lost are the replicas whose pods or data would go, Left those that would stay up, and Down the others, which are no help.
	Lost []string `json:"lost"`
	Left []string `json:"left"`
	Down []string `json:"down"`
}

// Zone foresees the loss of a zone with its nodes and its volumes. It has no moves, and a stranded replica is no finding.
func (c *Checker) Zone(name string) (NodeForecast, error) {
	f := newNodeForecast(store.Key{Kind: kindZone, Name: name}, []string{})
	if !c.seesGroups(&f.Forecast, slices.Collect(store.All[*store.Pod](c.view.Snap))) {
		return f, nil
	}
	for node := range store.All[*store.Node](c.view.Snap) {
		if outage.ZoneOf(node) == name {
			f.Nodes = append(f.Nodes, node.Name)
		}
	}
	outcomes := f.judge(outage.All(c.view), outage.Failure{Zone: name})
	if len(f.Nodes)+len(outcomes) == 0 {
		return f, fmt.Errorf("no node or volume is in the zone %q; the nodes' zones are: %s", name, model.List(c.zones()))
	}
	var findings []Finding
	for _, o := range outcomes {
		if o.Verdict != outage.Outlives {
			findings = append(findings, findingOf(o))
		}
	}
	f.add(findings...)
	newDeparture(c, f.Nodes).checkRepositories(&f)
	return f, nil
}

func (c *Checker) zones() []string {
	zones := lists.Map(slices.Collect(store.All[*store.Node](c.view.Snap)), outage.ZoneOf)
	return lists.SortedUnique(lists.Filter(zones, func(zone string) bool { return zone != "" }))
}

// seesGroups reports whether all is in view that tells how many replicas some pods should have, and where their data is.
func (c *Checker) seesGroups(f *Forecast, pods []*store.Pod) bool {
	if !c.sees(f, append(slices.Clip(placementKinds), store.KindRequest)...) {
		return false
	}
	if pods = lists.Filter(pods, kubeblocks.IsDatabasePod); slices.ContainsFunc(pods, c.hasUnseenVolume) {
		f.add(outOfView(store.KindClaim, store.KindVolume))
		return false
	}
	if c.unlisted(store.KindWorkload) && slices.ContainsFunc(pods, func(pod *store.Pod) bool { return pod.Owner.Kind == store.KindWorkload }) {
		f.add(outOfView(store.KindWorkload))
		return false
	}
	return true
}

// judge lists the databases that a failure touches, worst first, and returns their outcomes in that order.
func (f *NodeForecast) judge(groups []outage.Group, failure outage.Failure) []outage.Impact {
	var outcomes []outage.Impact
	for _, g := range groups {
		if g.Matters() && slices.ContainsFunc(g.Members, failure.Hits) {
			outcomes = append(outcomes, g.After(failure))
		}
	}
	slices.SortStableFunc(outcomes, func(a, b outage.Impact) int { return b.Verdict.Compare(a.Verdict) })
	f.Databases = lists.Map(outcomes, func(o outage.Impact) Database {
		g := o.Group
		return Database{g.Namespace, g.Cluster, g.Name, o.Verdict, g.Names(failure.Hits), g.UpAfter(failure), g.DownBeside(failure)}
	})
	return outcomes
}

// judgeDatabases adds what the fates of single replicas do not show: a component that goes down as a whole,
// or whose volumes are kept on several nodes that all go. That a sole replica goes down in a drain is no news.
func (d departure) judgeDatabases(f *NodeForecast) {
	var groups []outage.Group
	seen := map[[2]string]bool{}
	for _, r := range f.Replicas {
		if key := [2]string{r.Namespace, r.group.Name}; !seen[key] {
			seen[key], groups = true, append(groups, r.group)
		}
	}
	for _, o := range f.judge(groups, d.failure()) {
		switch {
		case o.Verdict == outage.LosesMajority, o.Verdict == outage.LosesEveryReplica && len(o.Group.Members) > 1:
			f.add(findingOf(o).also(wording.DrainDoesTheSame))
		case o.Verdict == outage.LosesLastCopy && slices.ContainsFunc(o.Group.Members, func(m outage.Member) bool { return m.Mirrors != nil }):
			f.add(findingOf(o))
		}
	}
}

func (d departure) failure() outage.Failure { return outage.Failure{Nodes: d.names()} }

func findingOf(o outage.Impact) Finding {
	found := finding(endingOf(o.Verdict), "", wording.LossInNamespace{Namespace: o.Group.Namespace, Loss: o.Failure, Takes: o.Takes()})
	found.Reason = map[outage.LossVerdict]model.Reason{
		outage.LosesLastCopy: model.NoOtherCopy, outage.LosesMajority: majorityLost, outage.LosesEveryReplica: everyReplicaLost,
		outage.CannotTell: model.NotProven,
	}[o.Verdict]
	return found
}

func endingOf(verdict outage.LossVerdict) Ending {
	switch verdict {
	case outage.LosesLastCopy:
		return RisksData
	case outage.LosesMajority, outage.LosesEveryReplica:
		return GoesDown
	case outage.CannotTell:
		return CannotTell
	}
	return EndsWell
}
