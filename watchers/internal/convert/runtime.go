package convert

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/store"
)

// Both annotations list components or shardings, with commas between them.
const (
	annotationHostNetwork = "kubeblocks.io/host-network"
	annotationShardsApart = "apps.kubeblocks.io/shard-pod-anti-affinity"
)

// runtimeSpec is the part of a component's spec that becomes a store.Runtime.
type runtimeSpec struct {
	Definition string   `json:"componentDef"`
	Inline     string   `json:"componentDefRef"`
	Version    string   `json:"serviceVersion"`
	Offline    []string `json:"offlineInstances"`
	NoExporter bool     `json:"disableExporter"`
	Volumes    []struct {
		Claim *corev1.PersistentVolumeClaimVolumeSource `json:"persistentVolumeClaim"`
	} `json:"volumes"`
	Retention struct {
		WhenScaled string `json:"whenScaled"`
	} `json:"persistentVolumeClaimRetentionPolicy"`
	// Network, Ordinals and FlatOrdinals are new in 1.1.
	Network struct {
		Host      bool       `json:"hostNetwork"`
		HostPorts []struct{} `json:"hostPorts"`
	} `json:"network"`
	Ordinals     ordinals `json:"ordinals"`
	FlatOrdinals bool     `json:"flatInstanceOrdinal"`
	legacyRules
}

// legacyRules stood where schedulingPolicy does now. KubeBlocks made rules of them by its own settings.
type legacyRules struct {
	Affinity    *legacyAffinity     `json:"affinity"`
	Tolerations []corev1.Toleration `json:"tolerations"`
}

type legacyAffinity struct {
	Strength     string            `json:"podAntiAffinity"`
	TopologyKeys []string          `json:"topologyKeys"`
	NodeLabels   map[string]string `json:"nodeLabels"`
	Tenancy      string            `json:"tenancy"`
}

// binding reports whether a component's rules decide which nodes its pods may have. A preference does not.
// The component's affinity replaces the Cluster's.
func (l *legacyRules) binding(cluster *legacyRules) bool {
	a := cmp.Or(l.Affinity, cluster.Affinity, new(legacyAffinity))
	return a.Strength == "Required" && len(a.TopologyKeys) > 0 || len(a.NodeLabels) > 0 || a.Tenancy == "DedicatedNode" ||
		len(l.Tolerations)+len(cluster.Tolerations) > 0
}

func (s *partSpec) runtime() store.Runtime {
	r := store.Runtime{Definition: s.Definition, Offline: s.Offline, Stopped: s.Stop, NoExporter: s.NoExporter, HostNetwork: s.Network.Host}
	r.Version, r.OverLimit, r.KeepsClaims = s.Version, s.Resources.overLimit(), s.Retention.WhenScaled == "Retain"
	for _, volume := range s.Volumes {
		if volume.Claim != nil {
			r.SharedClaims = append(r.SharedClaims, volume.Claim.ClaimName)
		}
	}
	return r
}

// completePart adds what the rest of a Cluster says of one of its parts. The sharding is nil for a component.
func (o *clusterObject) completePart(kept *store.PartSpec, name string, spec *partSpec, sharding *sharding) {
	kept.HostNetwork = kept.HostNetwork || listsName(o.Metadata.Annotations[annotationHostNetwork], name)
	kept.MergesPolicies, kept.InlineDefinition = mergesPolicies(o.APIVersion), spec.Inline
	if sharding != nil {
		kept.ShardingDefinition, kept.ShardsApart = sharding.Definition, listsName(o.Metadata.Annotations[annotationShardsApart], name)
	}
	numbered := func(t instanceTemplate) bool { return t.Ordinals.set() }
	unmodelled := map[string]bool{
		"affinity or tolerations outside a schedulingPolicy": spec.Policy == nil && o.Spec.Policy == nil && spec.binding(&o.Spec.legacyRules),
		"runtimeClassName":    o.Spec.RuntimeClass != "",
		"network.hostPorts":   len(spec.Network.HostPorts) > 0,
		"flatInstanceOrdinal": spec.FlatOrdinals,
		"ordinals":            spec.Ordinals.set() || slices.ContainsFunc(spec.Instances, numbered),
		"shardTemplates":      sharding != nil && len(sharding.ShardTemplates) > 0,
	}
	for _, field := range slices.Sorted(maps.Keys(unmodelled)) {
		if unmodelled[field] {
			kept.Unmodelled = append(kept.Unmodelled, field)
		}
	}
}

// withDetails adds to each template what a pod that does not exist yet is derived from.
func withDetails(templates []store.InstanceTemplate, instances []instanceTemplate) []store.InstanceTemplate {
	for i := range templates {
		instance := instances[slices.IndexFunc(instances, func(t instanceTemplate) bool { return t.Name == templates[i].Name })]
		detail := store.TemplateDetail{PodLabels: store.LabelsOf(instance.Labels), Claims: claimTemplatesOf(instance.Claims)}
		if instance.Resources != nil {
			detail.Requests = store.ResourcesOf(instance.Resources.effective())
		}
		if !reflect.ValueOf(detail).IsZero() {
			templates[i].Detail = &detail
		}
	}
	return templates
}

func claimTemplatesOf(claims []claimTemplate) []store.ClaimTemplate {
	var kept []store.ClaimTemplate
	for _, claim := range claims {
		kept = append(kept, store.ClaimTemplate{Name: claim.Name, ClaimSpec: claimSpecOf(&claim.Spec)})
	}
	return kept
}
