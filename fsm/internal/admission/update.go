package admission

import (
	"slices"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// keepSelectors holds a renamed selector against an update that would put back the inherited one. That needs no
// forecast, since it leaves the rule as it stands.
func (r *reviewer) keepSelectors() {
	renamed := r.Renamed
	if renamed.Cluster == "" {
		renamed = r.inheritedRules() // the daemon or a person has renamed them
	}
	if len(renamed.Rules) == 0 {
		return
	}
	source := store.Key{Kind: store.KindCluster, Namespace: renamed.Namespace, Name: renamed.Cluster}
	lineage := kubeblocks.LineageFrom(&store.Backup{Source: source}, r.Cluster)
	var edits []model.Edit
	for i, updated := range r.Cluster.Policies {
		stored := lists.Find(r.Stored.Policies, func(p store.PlacedPolicy) bool { return p.Place == updated.Place })
		edits = append(edits, lineage.Kept(&r.Cluster.Policies[i], stored.Policy, renamed.Rules)...)
	}
	if len(edits) == 0 {
		return
	}
	op := r.clusterOperation()
	p := model.Blocking(model.InheritedSelector, wording.UpdateSelectsSource{Cluster: r.Cluster, Source: source.Name}).
		Repair(nil, []model.Repair{model.Rewrite}, wording.CorrectAtAdmission)
	if r.permitted(r.view(op.id, r.Cluster), op, p) {
		deed := wording.SelectorsLeft{Count: len(edits)}
		r.mutate(op, model.SelectorsKept, model.Mutation{Edits: edits, Renamed: renamed}, p.Cause, deed)
	}
}

// inheritedRules lists the rules of the Cluster under review that its Backup proves to be inherited.
// It knows of one source: that of the first such rule.
func (r *reviewer) inheritedRules() model.Renamed {
	var renamed model.Renamed
	if len(r.Cluster.Policies) == 0 {
		return renamed
	}
	restored := kubeblocks.GatherRestore(r.snap.With(store.Put(r.Cluster)), r.Cluster.Namespace, r.Cluster.Name)
	if restored == nil {
		return renamed
	}
	for i, placed := range r.Cluster.Policies {
		found := restored.LineageOf(placed.Part)
		if found == nil {
			continue
		}
		source := found.Backup.Source
		digests := kubeblocks.LineageFrom(found.Backup, r.Cluster).InheritedDigests(&r.Cluster.Policies[i])
		if len(digests) > 0 && (renamed.Cluster == "" || renamed.Cluster == source.Name && renamed.Namespace == source.Namespace) {
			renamed = model.Renamed{Namespace: source.Namespace, Cluster: source.Name, Rules: slices.Concat(renamed.Rules, digests)}
		}
	}
	return renamed
}

func (r *reviewer) clusterOperation() operation {
	key := store.KeyOf(r.Cluster)
	return operation{id: model.ID{Key: key}, machine: model.Restore, scope: machine.Scope{Chain: []store.Key{key}}}
}
