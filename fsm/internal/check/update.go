package check

import (
	"reflect"
	"slices"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// checkUpdate finds what a manifest would undo in a Cluster that exists. It holds for a Cluster of any size.
func (c *Checker) checkUpdate(f *Forecast, cluster *store.Cluster) {
	stored := store.Get[*store.Cluster](c.view.Snap, cluster.Namespace, cluster.Name)
	if stored == nil {
		return
	}
	for _, d := range kubeblocks.Displacements(c.view, stored, cluster) {
		f.add(finding(RisksData, model.OfflineInstancesAtRisk, wording.ManifestLacksOffline{Dropped: d.Dropped, Harm: d.Harm()}).also(d.Remedy()).
			also(wording.WebhookKeepsList))
	}
	if move := stored.Move; move != nil && !kubeblocks.PartNamed(cluster, move.Part).Size().Equal(move.Size()) {
		f.add(finding(CannotTell, model.ClusterBusy, wording.ManifestUpsetsMove{Pod: move.Pod, Part: move.Part}).also(wording.ApplyAfterMove))
	}
	c.noteDepartures(f, cluster)
}

// Removals says what an update takes out of a Cluster, and forecasts nothing else. Its notes name each volume that is deleted.
func (c *Checker) Removals(stored, updated *store.Cluster) Forecast {
	f := Forecast{Object: store.KeyOf(updated), Ending: EndsWell}
	c.noteDepartures(&f, updated)
	for _, part := range updated.Parts {
		if was := kubeblocks.PartNamed(stored, part.Name); was.Spec != nil && !kubeblocks.Numbered(part) && !sameReplicas(was, part) {
			f.add(finding(CannotTell, model.Unrecognised, wording.RemovalsUnknown{Part: part.Name}))
		}
	}
	if lists.Every(updated.Parts, kubeblocks.Numbered) && podCount(updated) <= maxPods && podCount(stored) <= maxPods {
		c.checkRemovals(&f, kubeblocks.Submit(c.view.Snap, updated), stored)
	}
	return f
}

func sameReplicas(a, b store.Part) bool {
	return a.Shards == b.Shards && a.Size().Equal(b.Size()) && reflect.DeepEqual(a.Spec.Templates, b.Spec.Templates)
}

// noteDepartures names each volume that KubeBlocks would delete, in one sentence for each Component.
func (c *Checker) noteDepartures(f *Forecast, cluster *store.Cluster) {
	for departures := kubeblocks.Departures(c.view, cluster); len(departures) > 0; {
		next := slices.IndexFunc(departures, func(d kubeblocks.Departure) bool { return d.Component != departures[0].Component })
		if next < 0 {
			next = len(departures)
		}
		gone := departures[:next]
		pods := lists.Map(gone, func(d kubeblocks.Departure) string { return d.Pod })
		f.note(wording.RemovedWithVolumes{Pods: pods, Claims: kubeblocks.Volumes(gone), Retained: gone[0].Retained})
		departures = departures[next:]
	}
}

// AsksFor reports whether KubeBlocks, to carry out a HorizontalScaling or to cancel it, gives a part the size that an update does.
func AsksFor(request *store.Request, stored *store.Cluster, updated store.Part) bool {
	was := kubeblocks.PartNamed(stored, updated.Name)
	change := lists.Find(request.Changes, func(change store.PartChange) bool { return change.Part == updated.Name })
	if request.Type != "HorizontalScaling" || request.Ended() || change.Part == "" || was.Spec == nil || podCount(stored) > maxPods {
		return false
	}
	if request.Cancel && change.In != nil {
		before := request.Previous[updated.Name].Replicas
		offline := lists.Filter(was.Spec.Offline, func(name string) bool { return !slices.Contains(change.In.Pods, name) })
		return before != nil && updated.Size().Equal(store.Size{Replicas: *before, Offline: offline})
	}
	was.Spec = new(*was.Spec)
	was.Spec.Templates = slices.Clone(was.Spec.Templates)
	rescale(new(Forecast), stored.Name, &was, change)
	return updated.Size().Equal(was.Size())
}
