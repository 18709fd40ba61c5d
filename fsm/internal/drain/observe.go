package drain

import (
	"slices"
	"strings"

	"github.com/berth/berth/fsm/internal/copies"
	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

type observation struct {
	machine.Scope
	mode store.DrainMode
	// budget is berth's own, and theirs is another that selects a replica.
	budget, theirs *store.Budget
	// cluster is nil, and all that follows is empty, for a component whose replicas berth does not hold.
	cluster *store.Cluster
	group   copies.Group
	leaving []departure
	// letGo names the pods on nodes that a person has let go.
	letGo  []string
	course model.Course
}

// departure is a replica, and the leaving node that it runs on or has its disk on.
type departure struct {
	pod  *store.Pod
	node *store.Node
}

func opens(_ *store.Snapshot, f store.Fact) []model.ID {
	switch f := f.(type) {
	case *store.Component:
		return []model.ID{{Key: store.Key{Kind: store.KindBudget, Namespace: f.Namespace, Name: store.BudgetPrefix + f.Name}}}
	case *store.Budget:
		if f.Hold != nil {
			return []model.ID{{Key: store.KeyOf(f)}}
		}
	}
	return nil
}

func observe(v *view.View) observation {
	o := observation{mode: v.Settings.OnDrain}
	if budget := store.Get[*store.Budget](v.Snap, v.ID.Namespace, v.ID.Name); budget != nil && budget.Hold != nil {
		o.budget = budget
	}
	switch {
	case o.mode != store.DrainOff:
	case o.budget == nil:
		return observation{}
	case v.Settings.Mover == "":
		o.mode = o.budget.Hold.Mode // a command that only reads goes by the daemon's mode
	case o.budget.Hold.Owner != nil && o.budget.Hold.Owner.Kind != store.KindComponent:
		return observation{} // it is an installed daemon's, and goes with that one's rights
	}
	component := store.Get[*store.Component](v.Snap, v.ID.Namespace, strings.TrimPrefix(v.ID.Name, store.BudgetPrefix))
	if component == nil && o.budget == nil {
		return observation{}
	}
	if component != nil && o.mode != store.DrainOff {
		o.observeComponent(v, component)
	}
	switch o.Interest = machine.Followed; {
	case len(o.leaving) > 0:
	case o.unguardedDisk(v).Found():
		o.Wait.For = wording.ClusterStartAwaited
	case o.budgetWrite(v, o.renewedPod(v)) != nil:
		o.Wait.For = wording.BudgetAwaited
	default:
		o.Interest = machine.Dormant
	}
	return o
}

func (o *observation) observeComponent(v *view.View, component *store.Component) {
	cluster := store.Get[*store.Cluster](v.Snap, component.Namespace, component.Labels.Get(store.LabelCluster))
	namespace, group := store.Get[*store.Namespace](v.Snap, "", component.Namespace), copies.GroupOf(v, component.Namespace, component.Name)
	holdsData := len(component.Claims) > 0 || group.Definition != nil && group.Definition.HasVolumes
	if cluster == nil || cluster.Deleting || cluster.Ignored || namespace != nil && namespace.Ignored || group.Workload == nil || !holdsData {
		return
	}
	o.cluster, o.group, o.theirs = cluster, group, theirBudget(v, group)
	o.Link(store.KindCluster, cluster.Namespace, cluster.Name)
	o.Link(store.KindComponent, component.Namespace, component.Name)
	for _, pod := range group.Pods {
		switch node := o.nodeOf(v, pod); {
		case node == nil:
		case node.LetGo:
			o.letGo = append(o.letGo, pod.Name)
		case v.Leaving(node) != nil && !pod.Deleting:
			o.leaving = append(o.leaving, departure{pod, node})
			o.Link(store.KindNode, "", node.Name)
		}
	}
	if len(o.leaving) == 0 {
		return
	}
	if o.Pod, o.course = o.leaving[0].pod, v.History.Course; cluster.Move != nil && cluster.Move.Component == component.Name {
		o.course = model.Course{Seen: cluster.Move, MarkedAt: v.Now}
	}
	o.Notes.Course, o.Wait.For = o.course, wording.NodesToClear(o.nodes())
}

// nodeOf also knows the node of a replica that was evicted by force, and whose disk is about to go.
func (o *observation) nodeOf(v *view.View, pod *store.Pod) *store.Node {
	if o.mode == store.DrainMove && pod.Stuck() {
		return v.Node(diagnose.Examine(v, pod).NodeOfOwnDisk())
	}
	return v.Node(pod.Node)
}

func (o observation) nodes() (nodes []*store.Node) {
	for _, d := range o.leaving {
		if !slices.Contains(nodes, d.node) {
			nodes = append(nodes, d.node)
		}
	}
	return nodes
}

func (o observation) isReleased(d departure) bool {
	return o.budget != nil && !slices.Contains(o.budget.Hold.Pods, d.pod.Name)
}
