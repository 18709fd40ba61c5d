package kubeblocks

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/store"
)

// LabelDefinition holds the name of a pod's ComponentDefinition.
const LabelDefinition = "app.kubernetes.io/component"

// Matching returns, in order of name, the definitions that a pattern means: the one of that very name, or else all for
// which it is a prefix or a regular expression.
func Matching[F store.Fact](snap *store.Snapshot, pattern string) []F {
	if pattern == "" {
		return nil
	}
	var none F
	if exact, found := snap.Get(store.Key{Kind: none.Kind(), Name: pattern}).(F); found {
		return []F{exact}
	}
	matches := matcher(pattern)
	return lists.Filter(slices.Collect(store.All[F](snap)), func(f F) bool { return matches(f.Metadata().Name) })
}

func matcher(pattern string) func(name string) bool {
	var expression *regexp.Regexp
	if regexp.QuoteMeta(pattern) != pattern {
		expression, _ = regexp.Compile(pattern) // one that does not compile can still be a prefix
	}
	return func(name string) bool {
		return strings.HasPrefix(name, pattern) || expression != nil && expression.MatchString(name)
	}
}

// Sees reports whether there is any object of a kind. With none of a definition, berth may just not be allowed to list them.
func Sees[F store.Fact](snap *store.Snapshot) bool {
	for range store.All[F](snap) {
		return true
	}
	return false
}

// DefinitionOf returns the ComponentDefinition that a pattern means, or nil.
// Several count only if they all make the same pods.
func DefinitionOf(snap *store.Snapshot, pattern string) *store.ComponentDefinition {
	if name, inner, isInline := strings.Cut(pattern, inlineMark); isInline {
		if parent := store.Get[*store.ClusterDefinition](snap, "", name); parent != nil {
			return lists.Find(parent.Inline, func(d *store.ComponentDefinition) bool { return d.Name == inner })
		}
	}
	matching := Matching[*store.ComponentDefinition](snap, pattern)
	if len(matching) == 0 {
		return nil
	}
	last := matching[len(matching)-1]
	samePods := func(other *store.ComponentDefinition) bool {
		like := *other
		like.Meta, like.Usability, like.Version, like.Actions, like.Volumes = last.Meta, last.Usability, last.Version, last.Actions, last.Volumes
		return reflect.DeepEqual(&like, last)
	}
	if lists.Every(matching[:len(matching)-1], samePods) {
		return last
	}
	return nil
}

// TopologyOf returns the topology of a Cluster, or nil.
func TopologyOf(snap *store.Snapshot, cluster *store.Cluster) *store.Topology {
	definition := store.Get[*store.ClusterDefinition](snap, "", cluster.Definition)
	if cluster.Definition == "" || definition == nil || len(definition.Topologies) == 0 {
		return nil
	}
	at := slices.IndexFunc(definition.Topologies, func(t store.Topology) bool {
		return t.Name == cluster.Topology || cluster.Topology == "" && t.Default
	})
	if at < 0 && cluster.Topology != "" {
		return nil
	}
	return &definition.Topologies[max(at, 0)]
}

// inTopology returns a part's entry in a topology, or the zero entry.
func inTopology(topology *store.Topology, part store.Part) store.TopologyPart {
	if topology == nil {
		return store.TopologyPart{}
	}
	return lists.Find(topology.Parts, func(entry store.TopologyPart) bool {
		return entry.Name == part.Name || entry.Prefix && strings.HasPrefix(part.Name, entry.Name)
	})
}

// definitionPattern returns what a part's ComponentDefinition must match, which is its very name if berth can tell.
func definitionPattern(snap *store.Snapshot, cluster *store.Cluster, part store.Part) string {
	pattern := writtenPattern(snap, cluster, part)
	isNew := store.Get[*store.Cluster](snap, cluster.Namespace, cluster.Name) == nil
	if inline := inlinePattern(cluster, part); pattern == "" && isNew && DefinitionOf(snap, inline) != nil {
		return inline
	}
	if isNew || part.Spec.Version != "" {
		if chosen := chosenDefinition(snap, pattern, part.Spec.Version); chosen != nil {
			return chosen.Name
		}
	}
	return pattern
}

// writtenPattern is a part's own word for its ComponentDefinition, or that of its other definitions.
func writtenPattern(snap *store.Snapshot, cluster *store.Cluster, part store.Part) string {
	if part.Spec.Definition != "" {
		return part.Spec.Definition
	}
	if part.Shards == 0 {
		return inTopology(TopologyOf(snap, cluster), part).Definition
	}
	if _, definition := shardingDefinitionOf(snap, cluster, part); definition != nil {
		return definition.Definition
	}
	return ""
}

// inlineMark joins the names of a ClusterDefinition and of a definition inside it. No object's name can hold it.
const inlineMark = "/"

func inlinePattern(cluster *store.Cluster, part store.Part) string {
	return cluster.Definition + inlineMark + part.Spec.InlineDefinition
}

// shardingDefinitionOf returns what a sharding's definition must match, and the one that KubeBlocks takes, if any.
func shardingDefinitionOf(snap *store.Snapshot, cluster *store.Cluster, part store.Part) (string, *store.ShardingDefinition) {
	if part.Shards == 0 {
		return "", nil
	}
	pattern := cmp.Or(part.Spec.ShardingDefinition, inTopology(TopologyOf(snap, cluster), part).Definition)
	if matching := Matching[*store.ShardingDefinition](snap, pattern); len(matching) > 0 {
		return pattern, matching[len(matching)-1]
	}
	return pattern, nil
}

// Footprint returns what a pod of a component takes up by its spec and its definitions, with no rules. beside are the
// cluster's components, which can bring sidecars. Without its ComponentDefinition it has only the first container.
func Footprint(snap *store.Snapshot, component *store.Component, template string, beside []*store.Component) *store.PodSpec {
	own := TemplateNamed(component.Templates, template)
	main := component.Requests
	if own.Requests != nil {
		main = *own.Requests
	}
	definition := DefinitionOf(snap, component.Definition)
	if definition == nil {
		return &store.PodSpec{Requests: main}
	}
	first := definition.Main
	if reflect.ValueOf(component.Requests).IsZero() {
		first.Requests = Overridden(first.Requests, main)
	} else {
		first.Requests = main
	}
	containers := append(sidecarsOf(snap, definition, beside), first, definition.Others)
	if !component.NoExporter {
		containers = append(containers, definition.Exporter)
	}
	spec := new(store.PodSpec)
	onHost := definition.HostNetwork || definition.AllocatesPorts && component.HostNetwork
	for _, c := range containers {
		spec.Requests = spec.Requests.Plus(c.Requests, 1)
		if onHost {
			spec.HostPorts = append(spec.HostPorts, c.FixedPorts...)
		} else {
			spec.HostPorts = append(spec.HostPorts, c.HostPorts...)
		}
	}
	spec.Requests = Larger(spec.Requests, definition.Init)
	if onHost && definition.AllocatesPorts {
		spec.HostPorts = append(spec.HostPorts, store.HostPort{Port: store.AllocatedPorts, Protocol: corev1.Protocol(component.Name)})
	}
	return spec
}

// Overridden applies an instance template's requests, which replace CPU and memory each on its own.
func Overridden(base, own store.Resources) store.Resources {
	base.CPU, base.Memory = cmp.Or(own.CPU, base.CPU), cmp.Or(own.Memory, base.Memory)
	return base
}

// Larger returns the larger amount of each resource.
func Larger(a, b store.Resources) store.Resources {
	lacking := b.Plus(a, -1)
	more := store.Resources{CPU: max(0, lacking.CPU), Memory: max(0, lacking.Memory), Storage: max(0, lacking.Storage)}
	for name, amount := range lacking.Other {
		if amount > 0 {
			more = more.Plus(store.Resources{Other: map[corev1.ResourceName]int64{name: amount}}, 1)
		}
	}
	return a.Plus(more, 1)
}

func sidecarsOf(snap *store.Snapshot, host *store.ComponentDefinition, beside []*store.Component) []store.Containers {
	var containers []store.Containers
	var added []string
	for _, sidecar := range slices.Backward(slices.Collect(store.All[*store.SidecarDefinition](snap))) {
		owns := func(c *store.Component) bool {
			return slices.ContainsFunc(sidecar.Owners, matcher(c.Definition)) && c.Definition != ""
		}
		if slices.Contains(sidecar.Hosts, host.Name) && !slices.Contains(added, sidecar.Sidecar) && slices.ContainsFunc(beside, owns) {
			containers, added = append(containers, sidecar.Containers), append(added, sidecar.Sidecar)
		}
	}
	return containers
}

// FillsVolumes reports whether the restore of a Backup runs a pod for each replica before the database starts.
// Unless its ActionSet shows otherwise, that of a Backup with volumes does. So does that of a log archive, from its base.
func FillsVolumes(snap *store.Snapshot, backup *store.Backup) bool {
	if actions := store.Get[*store.ActionSet](snap, "", backup.ActionSet); actions != nil && !backup.Continuous {
		return backup.HasVolumes && actions.PreparesData
	}
	return backup.HasVolumes && (backup.ActionSet != "" || !backup.VolumeSnapshots)
}

// Holds reports whether a Backup has the data of a claim template.
func Holds(backup *store.Backup, volume string) bool {
	return backup.HasVolumes && (len(backup.Volumes) == 0 || slices.Contains(backup.Volumes, volume))
}

// RepoClaims returns the claim, if any, through which a pod in a namespace reads a Backup.
// In another namespace than the Backup's, KubeBlocks makes it only when it is first needed.
func RepoClaims(snap *store.Snapshot, backup *store.Backup, namespace string) []string {
	if backup.RepoClaim == "" || backup.Namespace != namespace && store.Get[*store.Claim](snap, namespace, backup.RepoClaim) == nil {
		return nil
	}
	return []string{backup.RepoClaim}
}
