// Package outage judges what the loss of some nodes, or of a zone, would take from a database. It is the only judge of
// that: the checks, the metrics and the warning of a leaving node all ask it. It goes by pods, volumes and role labels,
// and asks no engine, so it warns and never permits a write.
package outage

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth/berth/fsm/internal/copies"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/store"
)

// maxUnmade bounds how many replicas without a pod are looked for, whatever a spec claims.
const maxUnmade = 500

const sentinelKind = "redis-sentinel"

// The definitions of these engines say otherwise than the engines do, by their serviceKind.
var (
	votingKinds    = []string{sentinelKind, "kafka-controller"}
	nonVotingKinds = []string{"postgresql", "orioledb", "redis"}
)

// Group is the replicas of one component or shard.
type Group struct {
	Namespace, Cluster, Name string
	// Component may be out of view.
	Component *store.Component
	Members   []Member
	// HoldsData is false for a proxy, and for a Sentinel, which holds only what it is told.
	HoldsData bool
	// Replicated is whether each replica is meant to hold all of the data. An engine with no primary may spread it instead.
	Replicated bool
	// Votes is whether it serves only while most of its voters do.
	Votes bool
}

// Member is one replica that a group should have.
type Member struct {
	Name string
	// Pod is nil while it has none, as in a stopped cluster.
	Pod *store.Pod
	// Node and Zone are where it runs.
	Node, Zone string
	Storage
	// Up is whether it is available. Copy is whether its data may be counted on, as far as objects can show that.
	Up, Copy bool
	Votes    bool
}

// Matters reports whether a failure can do more to the group than restart it.
func (g Group) Matters() bool { return g.HoldsData || g.Votes }

// All returns the groups of every cluster, in order of namespace and name.
func All(v *view.View) []Group {
	var clusters [][2]string
	for pod := range store.All[*store.Pod](v.Snap) {
		if kubeblocks.IsDatabasePod(pod) {
			clusters = append(clusters, [2]string{pod.Namespace, pod.Cluster()})
		}
	}
	for component := range store.All[*store.Component](v.Snap) {
		clusters = append(clusters, [2]string{component.Namespace, component.Labels.Get(store.LabelCluster)})
	}
	slices.SortFunc(clusters, func(a, b [2]string) int { return slices.Compare(a[:], b[:]) })
	var groups []Group
	for _, cluster := range slices.Compact(clusters) {
		groups = append(groups, OfCluster(v, cluster[0], cluster[1])...)
	}
	return groups
}

// OfCluster returns the groups of one cluster, in order of name.
func OfCluster(v *view.View, namespace, cluster string) []Group {
	pods := podsByOwner(v, namespace, cluster)
	names := lists.Map(store.OfCluster[*store.Component](v.Snap, namespace, cluster), func(c *store.Component) string { return c.Name })
	for name := range pods {
		names = append(names, name)
	}
	return lists.Map(lists.SortedUnique(names), func(name string) Group { return gather(v, namespace, cluster, name, pods[name]) })
}

// Of returns the group of one Component.
func Of(v *view.View, namespace, cluster, name string) Group {
	return gather(v, namespace, cluster, name, podsByOwner(v, namespace, cluster)[name])
}

func podsByOwner(v *view.View, namespace, cluster string) map[string][]*store.Pod {
	pods := map[string][]*store.Pod{}
	for _, pod := range lists.Filter(store.OfCluster[*store.Pod](v.Snap, namespace, cluster), kubeblocks.IsDatabasePod) {
		pods[pod.Owner.Name] = append(pods[pod.Owner.Name], pod)
	}
	return pods
}

func gather(v *view.View, namespace, cluster, name string, pods []*store.Pod) Group {
	g := Group{Namespace: namespace, Cluster: cluster, Name: name, Component: store.Get[*store.Component](v.Snap, namespace, name)}
	workload := cmp.Or(store.Get[*store.Workload](v.Snap, namespace, name), new(store.Workload))
	definition := new(store.ComponentDefinition)
	if g.Component != nil {
		definition = cmp.Or(kubeblocks.DefinitionOf(v.Snap, g.Component.Definition), definition)
	}
	g.Replicated = definition.ReadyHoldsData || len(workload.PrimaryRoles) > 0 || slices.Contains(votingKinds, definition.ServiceKind)
	if len(pods) > 0 {
		replicas := kubeblocks.ReplicasOf(v, pods[0])
		g.Replicated = g.Replicated || replicas.HasTopRole()
		g.Members = lists.Map(pods, func(pod *store.Pod) Member { return running(v, replicas, workload, pod) })
	}
	for _, name := range unmade(g.Component, workload, pods) {
		m := Member{Name: name, Votes: true}
		if g.Component != nil {
			claims := lists.Map(g.Component.Claims, func(t store.ClaimTemplate) string { return t.Name + "-" + name })
			m.Storage = storageOf(v, v.Claims(namespace, claims), "")
		}
		// Beside running peers it is down. In a stopped cluster its volumes are all that there is to go by.
		m.Copy = len(pods) == 0 && m.Exists && (m.Disk == "" || v.NodeReady(m.Disk))
		g.Members = append(g.Members, m)
	}
	g.HoldsData = definition.ServiceKind != sentinelKind && slices.ContainsFunc(g.Members, func(m Member) bool { return m.Exists })
	engine := copies.GroupOf(v, namespace, name).Engine
	g.Votes = engine.Asked() && engine.Votes || votes(definition.ServiceKind, workload, pods)
	return g
}

func running(v *view.View, replicas kubeblocks.Replicas, workload *store.Workload, pod *store.Pod) Member {
	m := Member{Name: pod.Name, Pod: pod, Node: pod.Node, Zone: ZoneOf(v.Node(pod.Node)), Up: replicas.Available(pod)}
	m.Copy, m.Storage = m.Up && replicas.RebuildOf(pod) == nil, storageOf(v, v.ClaimsOf(pod), pod.Node)
	if m.Disk == "" && pod.Node != "" && kubeblocks.UntiedData(v, pod) != nil {
		m.Storage = Storage{Exists: true, Disk: pod.Node, DataZone: m.Zone, Untied: true}
	}
	// One with no role is down, and most likely a voter.
	if role := kubeblocks.Role(pod); role != "" && len(workload.VotingRoles) > 0 {
		m.Votes = slices.Contains(workload.VotingRoles, role)
	} else {
		m.Votes = !slices.Contains(workload.MinorRoles, role)
	}
	return m
}

// unmade names the replicas that have no pod.
func unmade(component *store.Component, workload *store.Workload, pods []*store.Pod) []string {
	wanted, names := workload.Replicas, kubeblocks.MissingPods(workload, pods)
	if component != nil && component.Replicas <= maxUnmade {
		wanted, names = component.Replicas, lists.Filter(kubeblocks.InstanceNames(component), func(name string) bool {
			return !slices.ContainsFunc(pods, func(pod *store.Pod) bool { return pod.Name == name })
		})
	}
	return lists.First(names, max(0, int(wanted)-len(pods)))
}

// votes also goes by the name of the top role, since not every definition of such an engine sets participatesInQuorum.
func votes(serviceKind string, workload *store.Workload, pods []*store.Pod) bool {
	if slices.Contains(nonVotingKinds, serviceKind) {
		return false
	}
	isLeader := func(role string) bool { return strings.EqualFold(role, "leader") }
	return len(workload.VotingRoles) > 1 || slices.Contains(votingKinds, serviceKind) ||
		slices.ContainsFunc(workload.Roles, isLeader) || slices.ContainsFunc(lists.Map(pods, kubeblocks.Role), isLeader)
}

// Names names the members for which something holds. It is never nil.
func (g Group) Names(holds func(Member) bool) []string {
	return lists.Map(lists.Filter(g.Members, holds), func(m Member) string { return m.Name })
}

// Nodes names those that have a pod or the data of a member.
func (g Group) Nodes() []string {
	var nodes []string
	for _, m := range g.Members {
		nodes = append(append(nodes, m.Node, m.Disk), m.Mirrors...)
	}
	return lists.Filter(lists.SortedUnique(nodes), func(node string) bool { return node != "" })
}

// Moved returns the group once a replica and its data are on another node.
func (g Group) Moved(name string, to *store.Node) Group {
	g.Members = lists.Map(g.Members, func(m Member) Member {
		if m.Name == name {
			m.Node, m.Disk, m.Zone, m.DataZone = to.Name, to.Name, ZoneOf(to), ZoneOf(to)
		}
		return m
	})
	return g
}
