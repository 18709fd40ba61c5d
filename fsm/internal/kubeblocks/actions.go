package kubeblocks

import (
	"maps"
	"slices"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/store"
)

// The containers that KubeBlocks adds to a database pod.
const (
	// Agent runs the lifecycle actions, and logs the outcome of each.
	Agent = "kbagent"
	// LoadingAgent is the init container that runs dataLoad.
	LoadingAgent = "kbagent-worker"
	// Reloader makes the database read its changed parameters.
	Reloader = "config-manager"
)

// ActionOf returns a component's lifecycle action of a name, or the zero Action. Before 1.0 no agent ran them.
func ActionOf(snap *store.Snapshot, component *store.Component, name string) store.LifecycleAction {
	if component == nil || component.MergesPolicies {
		return store.LifecycleAction{}
	}
	definition := store.Get[*store.ComponentDefinition](snap, "", component.Definition)
	if definition == nil {
		return store.LifecycleAction{}
	}
	return lists.Find(definition.Actions, func(a store.LifecycleAction) bool { return a.Name == name })
}

// RunsIn returns the pods in which an action may run. about are those that it is for; with none, it is for the component.
func RunsIn(action store.LifecycleAction, pods, about []*store.Pod) []*store.Pod {
	switch {
	case action.Selector == "Role":
		return lists.Filter(pods, func(pod *store.Pod) bool { return Role(pod) == action.Role })
	case action.Selector == "" && len(about) > 0:
		return about
	}
	return pods
}

// PodsOf returns the database pods of a Component.
func PodsOf(snap *store.Snapshot, component *store.Component) []*store.Pod {
	pods := store.OfCluster[*store.Pod](snap, component.Namespace, component.Labels.Get(store.LabelCluster))
	return lists.Filter(pods, func(pod *store.Pod) bool { return IsDatabasePod(pod) && pod.Owner.Name == component.Name })
}

// Leaving names the replicas that a Component no longer wants and its InstanceSet still does. KubeBlocks changes the
// InstanceSet only once they have all left the engine's group.
func Leaving(component *store.Component, workload *store.Workload, pods []*store.Pod) []string {
	if workload == nil || component.Stopped || !component.Unobserved {
		return nil
	}
	names := slices.Collect(maps.Keys(workload.Revisions))
	if len(names) == 0 {
		names = lists.Map(pods, func(pod *store.Pod) string { return pod.Name })
	}
	names = lists.SortedUnique(names)
	if workload.Replicas <= component.Replicas || int(component.Replicas) > len(names) {
		return lists.Filter(names, func(name string) bool { return slices.Contains(component.Offline, name) })
	}
	wanted := InstanceNames(component)
	return lists.Filter(names, func(name string) bool { return !slices.Contains(wanted, name) })
}

// Unapplied holds for a Component that KubeBlocks has more to do for, whatever its phase says.
func Unapplied(snap *store.Snapshot, component *store.Component) bool {
	has := func(name string) bool { return ActionOf(snap, component, name).Name != "" }
	return component.Unobserved || component.Deleting || component.AccountsPending != 0 ||
		!component.Provisioned && has(store.PostProvision) || component.Unavailable != 0 && has(store.AvailableProbe)
}
