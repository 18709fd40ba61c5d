package kubeblocks

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/store"
)

// Displacement is what comes of dropping names from a part's offlineInstances: KubeBlocks makes those replicas again,
// and removes as many of the living ones, from the highest ordinal down.
type Displacement struct {
	// Part is as the update has it.
	Part    store.Part
	Dropped []string
	// Displaced would all stay if the names did.
	Displaced []Departure
}

// Displacements finds the parts in which an update costs a replica only because it drops names from offlineInstances.
// The replica that a move has taken offline for a while is the move's business, and no manifest should list it.
func Displacements(v *view.View, stored, updated *store.Cluster) []Displacement {
	var found []Displacement
	undone := updated
	for _, part := range updated.Parts {
		listed := sets.New(part.Size().Offline...)
		dropped := lists.Filter(PartNamed(stored, part.Name).Size().Offline, func(name string) bool {
			return !listed.Has(name) && (stored.Move == nil || name != stored.Move.Pod)
		})
		if len(dropped) > 0 && part.Spec != nil {
			d := Displacement{Part: part, Dropped: lists.SortedUnique(dropped)}
			found, undone = append(found, d), Resized(undone, part.Name, d.Kept())
		}
	}
	if len(found) == 0 {
		return nil
	}
	anyway := sets.New(lists.Map(Departures(v, undone), func(d Departure) string { return d.Pod })...)
	departures := Departures(v, updated)
	for i := range found {
		found[i].Displaced = lists.Filter(departures, func(d Departure) bool {
			return d.Component.Part() == found[i].Part.Name && !anyway.Has(d.Pod)
		})
	}
	return lists.Filter(found, func(d Displacement) bool { return len(d.Displaced) > 0 })
}

// Kept is the part's size with the names put back.
func (d Displacement) Kept() store.Size {
	return store.Size{Replicas: d.Part.Replicas, Offline: slices.Concat(d.Dropped, d.Part.Size().Offline)}
}

// Harm completes a sentence such as "KubeBlocks would …".
func (d Displacement) Harm() wording.Displaces {
	pods := lists.Map(d.Displaced, func(gone Departure) string { return gone.Pod })
	return wording.Displaces{Pods: pods, Dropped: d.Dropped, Claims: Volumes(d.Displaced), Retained: d.Displaced[0].Retained}
}

// Remedy says what to add to the manifest.
func (d Displacement) Remedy() wording.ListOffline {
	return wording.ListOffline{Part: d.Part.Name, Offline: d.Kept().Offline}
}

// Volumes names every claim of some replicas.
func Volumes(departures []Departure) wording.ClaimNames {
	var claims []string
	for _, d := range departures {
		claims = append(claims, d.Claims...)
	}
	return claims
}

// Resized returns a Cluster in which one part has another size.
func Resized(cluster *store.Cluster, name string, size store.Size) *store.Cluster {
	resized := new(*cluster)
	resized.Parts = lists.Map(cluster.Parts, func(part store.Part) store.Part {
		if part.Name == name && part.Spec != nil {
			part.Spec = new(*part.Spec)
			part.Replicas, part.Spec.Offline = size.Replicas, size.Offline
		}
		return part
	})
	return resized
}
