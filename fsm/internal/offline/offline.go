// Package offline is the machine for a Cluster that its own manifest would cost a replica, because offlineInstances
// lists a name that the manifest may lack. A rebuild by scale-out leaves such a name. It only warns.
package offline

import (
	"slices"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Table is the machine. It waits, with a warning, until the manifest is safe to apply.
var Table = machine.Table[observation]{
	Name: "offline-instances", Kinds: []store.Kind{store.KindCluster}, Opens: opens, Observe: observe,
	Initial:  model.Waiting,
	Rows:     []machine.Row[observation]{{From: machine.Any, Event: machine.Ended, To: model.Closed, When: costsNoReplica}},
	Returns:  []machine.Return{{From: []model.State{model.Refused}, Event: "verdict changed", To: model.Waiting}},
	Handlers: map[model.State]machine.StateHandler[observation]{model.Waiting: warn},
}

func costsNoReplica(o observation) bool { return len(o.Displaced) == 0 }

type observation struct {
	machine.Scope
	kubeblocks.Displacement
	// applied is whether kubectl has recorded the manifest, so that it is known to lack the names.
	applied bool
}

// opens hangs the operation of a part on the first name that it has offline.
func opens(_ *store.Snapshot, f store.Fact) []model.ID {
	cluster, is := f.(*store.Cluster)
	if !is {
		return nil
	}
	var ids []model.ID
	for _, part := range cluster.Parts {
		if name := firstOffline(cluster, part); name != "" {
			ids = append(ids, model.ID{Key: store.KeyOf(cluster), Part: name})
		}
	}
	return ids
}

func firstOffline(cluster *store.Cluster, part store.Part) string {
	return lists.Find(part.Size().Offline, func(name string) bool { return cluster.Move == nil || name != cluster.Move.Pod })
}

func observe(v *view.View) observation {
	cluster := store.Get[*store.Cluster](v.Snap, v.ID.Namespace, v.ID.Name)
	if cluster == nil || cluster.Deleting || v.ID.Part == "" {
		return observation{}
	}
	part := lists.Find(cluster.Parts, func(part store.Part) bool { return firstOffline(cluster, part) == v.ID.Part })
	if part.Name == "" {
		return observation{}
	}
	manifest, applied := cluster.Applied[part.Name]
	if !applied {
		manifest = store.Size{Replicas: part.Replicas}
	}
	o := observation{Scope: machine.Scope{Interest: machine.Followed, Chain: []store.Key{v.ID.Key}}, applied: applied}
	if found := kubeblocks.Displacements(v, cluster, kubeblocks.Resized(cluster, part.Name, manifest)); len(found) > 0 {
		o.Displacement, o.Wait = found[0], model.WaitFor(0, wording.ManifestLineAwaited)
	}
	// A volume that is bound later brings the danger back with no change to the Cluster.
	if costsNoReplica(o) || resizing(v, cluster) {
		o.Interest = machine.Dormant
	}
	return o
}

// resizing reports whether the sizes are still changing, so that a line for the manifest would soon be wrong.
func resizing(v *view.View, cluster *store.Cluster) bool {
	resizes := func(r *store.Request) bool {
		return r.Phase == kubeblocks.Running && (len(r.Rebuilds) > 0 || r.Type == "HorizontalScaling")
	}
	return cluster.Move != nil && !cluster.Move.Size().Equal(cluster.Move.Found) ||
		slices.ContainsFunc(store.OfCluster[*store.Request](v.Snap, cluster.Namespace, cluster.Name), resizes)
}

func warn(v *view.View, o observation) model.Plan {
	risk := wording.OfflineNamesAtRisk{Cluster: v.ID.Name, Harm: o.Harm(), Known: o.applied}
	p := model.Warning(model.OfflineInstancesAtRisk, risk).Explain(model.NeedsPerson, o.Remedy()).Also(wording.WebhookKeepsList)
	if o.applied {
		return p
	}
	return p.Also(wording.ManifestUnseen)
}
