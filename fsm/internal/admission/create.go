package admission

import (
	"cmp"
	"maps"
	"slices"

	"github.com/berth/berth/fsm/internal/check"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// createCluster renames the inherited rules of a new Cluster if it is then proven to end well, and warns of what
// would go wrong with the Cluster as it will be stored.
func (r *reviewer) createCluster() {
	cluster, op := r.Cluster, r.clusterOperation()
	if r.snap.Get(op.id.Key) != nil {
		r.readObjects(op.id.Key) // unless it has just gone, the API server rejects this one
		return
	}
	for _, part := range slices.Sorted(maps.Keys(cluster.Restoring)) {
		r.readBackup(cluster.Restoring[part], cluster.Namespace)
	}
	if cluster.Populates != nil {
		r.readBackup(*cluster.Populates, cluster.Namespace)
	}
	forecast := r.forecast(cluster)
	if r.rename(op, forecast) {
		if forecast.Renamed == check.EndsWell {
			return
		}
		renamed, _ := kubeblocks.Submit(r.snap, cluster).Renamed(func(*store.PlacedPolicy) bool { return true })
		forecast = r.forecast(renamed)
	}
	r.warn(op, forecast)
}

// rename reports whether the Cluster is changed.
func (r *reviewer) rename(op operation, forecast check.Forecast) bool {
	if r.settings.DryRun && len(forecast.Renames) > 0 {
		// A dry run tells what berth would do if it could also place the restore pods.
		acting := r.view(op.id)
		acting.Settings.DryRun = false
		forecast = check.New(acting, check.Gaps{}).Check(r.Cluster)
	}
	edits := forecast.ProvenRenames()
	if len(edits) == 0 {
		return false
	}
	renamed := r.inheritedRules()
	p := model.Blocking(model.InheritedSelector, wording.RulesSelectSource{Cluster: r.Cluster, Source: renamed.Cluster}).
		Repair(nil, []model.Repair{model.Rewrite}, wording.CorrectAtAdmission)
	if !r.permitted(r.view(op.id, r.Cluster), op, p) {
		return false
	}
	deed := wording.SelectorsChanged{Count: len(edits)}
	r.mutate(op, model.SelectorsRenamed, model.Mutation{Edits: edits, Renamed: renamed}, p.Cause, deed)
	return !r.settings.DryRun
}

// createRequest warns of what would go wrong with a new request.
func (r *reviewer) createRequest() {
	request, key := r.Request, store.KeyOf(r.Request)
	if !check.Covers(request) {
		return
	}
	if r.snap.Get(key) != nil {
		r.readObjects(key)
	}
	// One `kubectl apply` may have made the Cluster just before.
	r.readObjects(store.Key{Kind: store.KindCluster, Namespace: request.Namespace, Name: request.Cluster})
	if request.Backup != nil {
		r.readBackup(*request.Backup, request.Namespace)
	}
	for _, item := range request.Rebuilds {
		r.readObjects(store.Key{Kind: store.KindPod, Namespace: request.Namespace, Name: item.Instance})
		r.readBackup(store.Key{Kind: store.KindBackup, Namespace: request.Namespace, Name: item.Backup}, request.Namespace)
	}
	op := operation{id: model.ID{Key: key}, machine: "request", scope: machine.Scope{Chain: []store.Key{key}}}
	forecast := r.forecast(request)
	r.warn(op, forecast)
	if forecast.Ending != check.EndsWell && forecast.Ending != check.Fails && r.willRenameFor(request) {
		r.caution(op, model.InheritedSelector, wording.WebhookWillRename)
	}
}

// willRenameFor reviews the Cluster that a request of type Restore will make.
func (r *reviewer) willRenameFor(request *store.Request) bool {
	backup, _ := r.snap.Get(*cmp.Or(request.Backup, &store.Key{})).(*store.Backup)
	if backup == nil || backup.Cluster == nil {
		return false
	}
	later := &reviewer{settings: r.settings, snap: r.snap}
	later.Now, later.Done, later.Cluster = r.Now, r.Done, kubeblocks.RestoredByRequest(request, backup)
	return later.rename(later.clusterOperation(), later.forecast(later.Cluster))
}

// readBackup asks for a Backup, which a script may restore the moment that it is Completed, and for what leads to its data.
func (r *reviewer) readBackup(key store.Key, namespace string) {
	r.readObjects(key)
	if backup, found := r.snap.Get(key).(*store.Backup); found {
		r.readObjects(store.Key{Kind: store.KindNamespace, Name: namespace}, store.Key{Kind: store.KindBackupRepo, Name: backup.Repo})
		r.readClaims(namespace, backup.RepoClaim)
	}
}

func (r *reviewer) forecast(submitted store.Fact) check.Forecast {
	return check.New(r.view(model.ID{}), check.Gaps{}).Check(submitted)
}

func (r *reviewer) warn(op operation, forecast check.Forecast) {
	for i, sentence := range forecast.Sentences() {
		r.tell(op, model.Notice{Class: model.Finding, Reason: forecast.Findings[i].Reason, Message: sentence})
	}
}
