package outage

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// Storage is where a replica keeps its data.
type Storage struct {
	// Exists is whether it has a volume, or keeps data without one.
	Exists bool
	// Disk is the node whose own disk has the data, and DataZone the one zone that has it. Each is "" if there is none.
	Disk, DataZone string
	// Mirrors are the nodes that have the data, if it is kept on several.
	Mirrors []string
	// Untied is whether nothing keeps the pod on the node of its data.
	Untied bool
}

// ZoneOf returns the zone of a node, which may be nil.
func ZoneOf(node *store.Node) string {
	if node == nil {
		return ""
	}
	return cmp.Or(node.Labels[corev1.LabelTopologyZone], node.Labels[corev1.LabelFailureDomainBetaZone])
}

// storageOf takes the node of the replica's pod, if it has one: a pod is bound only where its volumes are.
func storageOf(v *view.View, claims []*store.Claim, node string) Storage {
	var s Storage
	for _, claim := range claims {
		volume := store.Get[*store.Volume](v.Snap, "", claim.Volume)
		if volume == nil || !claim.Bound {
			continue
		}
		s.Exists = true
		switch v.World().VolumeReach(volume) {
		case placement.NodeLocal:
			if s.Disk = node; node == "" {
				s.Disk = nodeOf(v, volume)
			}
			s.DataZone = ZoneOf(v.Node(s.Disk))
		case placement.Listed:
			s.Mirrors = nodesListedBy(v, volume)
			if zones := lists.SortedUnique(lists.Map(s.Mirrors, func(name string) string { return ZoneOf(v.Node(name)) })); len(zones) == 1 {
				s.DataZone = zones[0]
			}
		case placement.Zonal:
			if zone := onlyZone(volume); zone != "" {
				s.DataZone = cmp.Or(s.DataZone, ZoneOf(v.Node(node)), zone)
			}
		}
	}
	return s
}

// ties returns the values that a volume allows of each node label.
func ties(volume *store.Volume) map[string][]string {
	values := map[string][]string{}
	for key, zones := range volume.Zones.All() {
		values[key] = strings.Split(zones, "__")
	}
	if volume.Affinity == nil {
		return values
	}
	for _, term := range volume.Affinity.NodeSelectorTerms {
		for _, r := range slices.Concat(term.MatchExpressions, term.MatchFields) {
			if r.Operator == corev1.NodeSelectorOpIn {
				values[r.Key] = append(values[r.Key], r.Values...)
			}
		}
	}
	return values
}

// onlyZone is "" for a volume that spans zones. A label that stands for several nodes and is no region, such as a rack,
// is taken to lie in one zone.
func onlyZone(volume *store.Volume) string {
	values, zone := ties(volume), ""
	for _, key := range slices.Sorted(maps.Keys(values)) {
		switch allowed := lists.SortedUnique(values[key]); {
		case strings.HasSuffix(key, "region"), len(allowed) != 1:
		case zone == "" || strings.HasSuffix(key, "/zone"):
			zone = allowed[0]
		}
	}
	return zone
}

// nodesListedBy names the nodes that can use a volume which lists them. It looks at all only if the list has other words than their names.
func nodesListedBy(v *view.View, volume *store.Volume) []string {
	listed := listedIn(volume)
	reaches := func(node *store.Node) bool { return node != nil && placement.MayReach(node, volume) }
	if lists.Every(listed, func(name string) bool { return reaches(v.Node(name)) }) {
		return listed
	}
	return lists.Map(lists.Filter(slices.Collect(store.All[*store.Node](v.Snap)), reaches), func(node *store.Node) string { return node.Name })
}

func listedIn(volume *store.Volume) []string {
	values := ties(volume)
	if hostnames := values[corev1.LabelHostname]; len(hostnames) > 0 {
		return lists.SortedUnique(hostnames)
	}
	return lists.SortedUnique(slices.Concat(slices.Collect(maps.Values(values))...))
}

// nodeOf names the node of a node-local volume. If no node can use it, that is the name which the volume gives.
func nodeOf(v *view.View, volume *store.Volume) string {
	return cmp.Or(slices.Concat(nodesListedBy(v, volume), listedIn(volume))...)
}
