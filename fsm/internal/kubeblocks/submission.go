package kubeblocks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/store"
)

// Submission is a Cluster that has yet to be created or applied, with the Components that KubeBlocks would make of it.
// Its Components and Groups are as they would be. A Group that is not Planned has a Component already.
type Submission struct {
	*RestoredCluster
	// Present are the Components that exist now.
	Present []*store.Component
	// Fills holds, for each part whose new replicas are restored, their Backup.
	Fills map[string]*store.Backup
	// Restarted names the parts whose pods are replaced for a change that berth does not keep, such as one of limits.
	Restarted []string
}

// Submit works out what KubeBlocks would make of a Cluster. Every part must have its Spec.
func Submit(snap *store.Snapshot, cluster *store.Cluster) *Submission {
	s := &Submission{
		RestoredCluster: &RestoredCluster{snap: snap, Cluster: cluster},
		Present:         store.OfCluster[*store.Component](snap, cluster.Namespace, cluster.Name),
		Fills:           map[string]*store.Backup{},
	}
	if present := GatherRestore(snap, cluster.Namespace, cluster.Name); present != nil {
		s.Runs = present.Runs
	}
	s.Databases = lists.Filter(store.OfCluster[*store.Pod](snap, cluster.Namespace, cluster.Name), IsDatabasePod)
	for _, part := range cluster.Parts {
		s.Components = append(s.Components, s.componentsOf(part)...)
		backup, found := snap.Get(cluster.Restoring[part.Name]).(*store.Backup)
		if found && len(s.presentOf(part.Name)) == 0 {
			s.Fills[part.Name] = backup
		}
	}
	for _, component := range s.Components {
		s.addGroups(component, s.PresentAs(component) == nil)
	}
	return s
}

func (s *Submission) presentOf(part string) []*store.Component {
	return lists.Filter(s.Present, func(c *store.Component) bool { return c.Part() == part })
}

// PresentAs returns a Component as it is now, or nil.
func (s *Submission) PresentAs(component *store.Component) *store.Component {
	return lists.Find(s.Present, func(c *store.Component) bool { return c.Name == component.Name })
}

// componentsOf keeps the shards that exist. KubeBlocks gives the others random names; here they are "new1" and so on.
func (s *Submission) componentsOf(part store.Part) []*store.Component {
	present := s.presentOf(part.Name)
	components, pattern := make([]*store.Component, max(part.Shards, 1)), definitionPattern(s.snap, s.Cluster, part)
	for i := range components {
		name := part.Name
		if part.Shards > 0 && i < len(present) {
			name = present[i].Labels.Get(store.LabelComponent)
		} else if part.Shards > 0 {
			name = fmt.Sprintf("%s-new%d", part.Name, i-len(present)+1)
		}
		component := componentNamed(s.Cluster, part, name)
		component.Definition = pattern
		// A Component keeps its definition while that still matches.
		if len(present) > 0 && present[0].Definition != "" && matcher(component.Definition)(present[0].Definition) {
			component.Definition = present[0].Definition
		}
		if now := s.PresentAs(component); now != nil {
			component.Meta = now.Meta
		}
		if definition := DefinitionOf(s.snap, component.Definition); definition != nil {
			component.Labels = component.Labels.With(LabelDefinition, definition.Name)
		}
		if part.Shards > 0 {
			component.Policy = shardPolicy(component, part.Spec.ShardsApart)
		}
		components[i] = component
	}
	return components
}

// MergedLabels lays some labels over others.
func MergedLabels(under, over store.Labels) store.Labels {
	merged := under.Map()
	for key, value := range over.All() {
		merged[key] = value
	}
	return store.LabelsOf(merged)
}

// shardPolicy puts a shard's name where its rules have an empty component name. With no such rule, an annotation may ask for one.
func shardPolicy(shard *store.Component, apart bool) store.Policy {
	policy, name := cloneRules(shard.Policy), shard.Labels.Get(store.LabelComponent)
	for _, r := range rulesOf(&policy) {
		if r.term == nil || r.selector == nil {
			continue
		}
		if value, set := r.selector.MatchLabels[store.LabelComponent]; set && value == "" {
			r.selector.MatchLabels[store.LabelComponent], apart = name, false
		}
	}
	if !apart {
		return policy
	}
	policy.Affinity = cmp.Or(policy.Affinity, new(corev1.Affinity))
	rules := cmp.Or(policy.Affinity.PodAntiAffinity, new(corev1.PodAntiAffinity))
	rules.RequiredDuringSchedulingIgnoredDuringExecution = append(policy.Repulsions(), corev1.PodAffinityTerm{
		TopologyKey: corev1.LabelHostname,
		LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{
			store.LabelManagedBy: "kubeblocks", store.LabelCluster: shard.Labels.Get(store.LabelCluster),
			store.LabelComponent: name, store.LabelSharding: shard.Part(),
		}},
	})
	policy.Affinity.PodAntiAffinity = rules
	return policy
}

// Stage is a group's place in the order in which KubeBlocks makes Components. One that exists waits for no other.
func (s *Submission) Stage(g *PodGroup) int {
	if !g.Planned {
		return 0
	}
	return inTopology(TopologyOf(s.snap, s.Cluster), PartNamed(s.Cluster, g.Component.Part())).Stage
}

// Ordered reports whether each pod of a component is made only once the one before it is available.
func (s *Submission) Ordered(component *store.Component) bool {
	if workload := store.Get[*store.Workload](s.snap, component.Namespace, component.Name); workload != nil {
		return workload.Ordered
	}
	definition := DefinitionOf(s.snap, component.Definition)
	return definition != nil && definition.Ordered
}

// Restarts reports whether KubeBlocks would replace the pods that a group has now. It adds a toleration to a running pod.
func (s *Submission) Restarts(g *PodGroup) bool {
	present := s.PresentAs(g.Component)
	if present == nil {
		return false
	}
	if slices.Contains(s.Restarted, g.Component.Part()) {
		return true
	}
	now, then := PolicyOf(present.Policy, present.Templates, g.Template), g.Policy
	now.Tolerations, then.Tolerations = nil, nil
	return !equality.Semantic.DeepEqual(now, then) ||
		!equality.Semantic.DeepEqual(Footprint(s.snap, present, g.Template, s.Present), Footprint(s.snap, g.Component, g.Template, s.Components))
}

// Restores reports whether a Component gets data from its part's Backup. Shards beyond those of the Backup start empty.
func (s *Submission) Restores(component *store.Component) bool {
	backup := s.Fills[component.Part()]
	shards := lists.Filter(s.Components, func(c *store.Component) bool { return c.Part() == component.Part() })
	return backup != nil && (backup.Shards == 0 || slices.Index(shards, component) < int(backup.Shards))
}

// Unwanted returns the database pods that KubeBlocks would delete for good.
func (s *Submission) Unwanted() []*store.Pod {
	wanted := map[string]bool{}
	for _, g := range s.Groups {
		for _, name := range g.PodNames() {
			wanted[name] = true
		}
	}
	return lists.Filter(s.Databases, func(pod *store.Pod) bool { return !wanted[pod.Name] })
}

// PodNames names the pods that a group is to have. KubeBlocks counts from 0, and passes over those that are offline.
func (g *PodGroup) PodNames() []string {
	var names []string
	stem, offline := strings.TrimSuffix(g.Component.Name+"-"+g.Template, "-"), sets.New(g.Component.Offline...)
	for ordinal := 0; len(names) < int(g.Replicas) && !g.Component.Stopped; ordinal++ {
		if name := fmt.Sprintf("%s-%d", stem, ordinal); !offline.Has(name) {
			names = append(names, name)
		}
	}
	return names
}

// InstanceNames names the pods that a component has when it is not stopped.
func InstanceNames(component *store.Component) []string {
	started := *component
	started.Stopped = false
	rest := PodGroup{Component: &started, Replicas: component.Replicas}
	var names []string
	for _, t := range component.Templates {
		rest.Replicas -= t.Replicas
		names = append(names, (&PodGroup{Component: &started, Template: t.Name, Replicas: t.Replicas}).PodNames()...)
	}
	return append(names, rest.PodNames()...)
}

// ClaimTemplates returns a group's: the component's, less those that its instance template replaces.
func (g *PodGroup) ClaimTemplates(cluster *store.Cluster) []store.ClaimTemplate {
	templates := g.Component.Claims
	if spec := PartNamed(cluster, g.Component.Part()).Spec; len(templates) == 0 && spec != nil {
		templates = spec.Claims
	}
	detail := TemplateNamed(g.Component.Templates, g.Template).Detail
	if detail == nil {
		return templates
	}
	return append(lists.Filter(templates, func(common store.ClaimTemplate) bool {
		return !slices.ContainsFunc(detail.Claims, func(own store.ClaimTemplate) bool { return own.Name == common.Name })
	}), detail.Claims...)
}

// InTopology reports whether a topology has a place for a part.
func InTopology(topology *store.Topology, part store.Part) bool {
	return inTopology(topology, part).Name != ""
}
