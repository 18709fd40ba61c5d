// Package leaving is the machine for a component whose last copy, majority or primary is on nodes that are about to be
// drained. It only tells.
package leaving

import (
	"slices"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/internal/outage"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Table is the machine. Its operations hang on the InstanceSet, and end when the nodes stay or the replicas have left.
var Table = machine.Table[observation]{
	Name: "leaving-node", Kinds: []store.Kind{store.KindWorkload}, Opens: opens, Observe: observe,
	Initial:  model.Waiting,
	Rows:     []machine.Row[observation]{{From: machine.Any, Event: machine.Ended, To: model.Closed, When: outlivesDrain}},
	Returns:  []machine.Return{{From: []model.State{model.Refused}, Event: "verdict changed", To: model.Waiting}},
	Handlers: map[model.State]machine.StateHandler[observation]{model.Waiting: tell},
}

func outlivesDrain(o observation) bool {
	return o.Verdict != outage.LosesLastCopy && o.Verdict != outage.LosesMajority && o.primary == nil
}

type observation struct {
	machine.Scope
	outage.Impact
	// primary is set if it runs on one of the nodes, and has a replica to hand over to.
	primary *store.Pod
}

func isLeaving(v *view.View, node *store.Node) bool {
	return node != nil && !node.LetGo && v.Leaving(node) != nil
}

func opens(snap *store.Snapshot, f store.Fact) []model.ID {
	v := &view.View{Snap: snap}
	switch f := f.(type) {
	case *store.Pod:
		if kubeblocks.IsDatabasePod(f) && isLeaving(v, v.Node(f.Node)) {
			return []model.ID{idOf(f.Namespace, f.Owner.Name)}
		}
	case *store.Node:
		return opensByNode(v, f)
	case *store.NodeClaim:
		if !f.Drifted && !f.Deleting {
			return nil
		}
		for node := range store.All[*store.Node](snap) {
			if node.Claim == f.Name {
				return opensByNode(v, node)
			}
		}
	}
	return nil
}

func opensByNode(v *view.View, node *store.Node) []model.ID {
	if !isLeaving(v, node) {
		return nil
	}
	var ids []model.ID
	for pod := range v.Snap.PodsHolding(node.Name) {
		if kubeblocks.IsDatabasePod(pod) {
			ids = append(ids, idOf(pod.Namespace, pod.Owner.Name))
		}
	}
	// No index leads from a node to a replica that has no pod, or no claim.
	for component := range store.All[*store.Component](v.Snap) {
		if component.Stopped || component.Phase == "Stopped" || len(component.Claims) == 0 {
			ids = append(ids, idOf(component.Namespace, component.Name))
		}
	}
	return ids
}

func idOf(namespace, workload string) model.ID {
	return model.ID{Key: store.Key{Kind: store.KindWorkload, Namespace: namespace, Name: workload}, Part: model.LeavingPart}
}

func observe(v *view.View) observation {
	if v.ID.Part != model.LeavingPart {
		return observation{}
	}
	over := observation{Scope: machine.Scope{Interest: machine.Followed}}
	workload := store.Get[*store.Workload](v.Snap, v.ID.Namespace, v.ID.Name)
	if workload == nil {
		return over
	}
	name := workload.Labels.Get(store.LabelCluster)
	g := outage.Of(v, workload.Namespace, name, workload.Name)
	nodes := lists.Filter(g.Nodes(), func(node string) bool { return isLeaving(v, v.Node(node)) })
	if len(nodes) == 0 {
		return over
	}
	o := observation{Scope: machine.Scope{Interest: machine.Followed}, Impact: g.After(outage.Failure{Nodes: nodes})}
	o.primary = lists.Find(g.Members, func(m outage.Member) bool {
		return m.Up && o.Failure.Stops(m) && len(g.UpAfter(o.Failure)) > 0 && kubeblocks.ReplicasOf(v, m.Pod).HoldsTopRole(m.Pod)
	}).Pod
	o.Link(store.KindCluster, workload.Namespace, name)
	o.Link(store.KindWorkload, workload.Namespace, workload.Name)
	o.Wait = model.WaitFor(0, wording.DepartureAwaited{From: wording.NodesOrZone(o.Failure)})
	cluster := store.Get[*store.Cluster](v.Snap, workload.Namespace, name)
	if outlivesDrain(o) || cluster != nil && (isExpected(cluster, o) || isHeld(v, cluster, o)) || spokenFor(v, o) {
		o.Interest = machine.Dormant
	}
	return o
}

// isExpected holds for a Cluster that has no data yet, is going, is meant to be fragile, or whose replica is on its way.
func isExpected(cluster *store.Cluster, o observation) bool {
	moving := cluster.Move != nil && cluster.Move.GivenUp == "" && cluster.Move.Component == o.Group.Name &&
		slices.Contains(o.Failure.Nodes, cluster.Move.From) && o.Verdict != outage.LosesLastCopy
	return cluster.Deleting || cluster.Phase == kubeblocks.Creating || cluster.Accepts(store.FragileNode) || moving
}

// isHeld holds where --on-drain covers the replicas, whose own machine then tells what a drain waits for.
func isHeld(v *view.View, cluster *store.Cluster, o observation) bool {
	budget := store.Get[*store.Budget](v.Snap, cluster.Namespace, store.BudgetPrefix+o.Group.Name)
	namespace := store.Get[*store.Namespace](v.Snap, "", cluster.Namespace)
	ignored := cluster.Ignored || namespace != nil && namespace.Ignored
	return budget != nil && budget.Hold != nil || v.Settings.OnDrain != store.DrainOff && !ignored
}

// spokenFor holds once every replica concerned has been evicted or has lost its node: the operations of those pods tell of it.
func spokenFor(v *view.View, o observation) bool {
	return lists.Every(lists.Filter(o.Group.Members, o.Failure.Hits), func(m outage.Member) bool {
		return m.Pod != nil && (m.Pod.Stuck() || diagnose.NodeAway(v, m.Pod))
	})
}

func tell(v *view.View, o observation) model.Plan {
	signs := wording.NodesLeaving{Nodes: o.Failure.Nodes, Sign: v.Leaving(v.Node(o.Failure.Nodes[0]))}
	if o.Verdict == outage.LosesMajority {
		return model.Warning(model.MajorityLeaving, wording.LeavingTakes{Signs: signs, What: o.Takes(), ByDrain: true}).
			Explain(model.NeedsPerson, wording.DrainDoesNotWait).
			Run(append(model.Command{"berth", "check"}, lists.Map(o.Failure.Nodes, func(node string) string { return "node/" + node })...))
	}
	if o.Verdict != outage.LosesLastCopy {
		p := model.Warning(model.PrimaryLeaving, wording.LeavingEvictsPrimary{Signs: signs, Pod: o.primary, Role: kubeblocks.Role(o.primary)}).
			Explain(model.NeedsPerson, wording.FailoverLosesWrites)
		return diagnose.AdviseMove(v, p, o.primary, o.primary.Node)
	}
	p := model.Blocking(model.LastCopyLeaving, wording.LeavingTakes{Signs: signs, What: o.Takes()}).
		Explain(model.NeedsPerson, wording.StopTheRemoval)
	// One that is down must move first, since the others wait for it.
	losing := lists.Filter(o.Group.Members, o.Failure.TakesData)
	m := append(lists.Filter(losing, func(m outage.Member) bool { return !m.Up }), losing...)[0]
	if m.Pod == nil {
		return p.Also(wording.StartThenMove{Replica: m.Name})
	}
	if p = p.Also(diagnose.NewestBackup(v, m.Pod)); m.Untied {
		return p.Also(wording.EvictionLeavesData{Where: kubeblocks.UntiedData(v, m.Pod)})
	}
	if m.Disk == "" {
		return p.Also(wording.KeepVolumeElsewhere)
	}
	return diagnose.AdviseMove(v, p, m.Pod, m.Disk)
}
