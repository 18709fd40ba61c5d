package admission

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/fsm/internal/check"
	"github.com/berth/berth/fsm/internal/engine"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// updateCluster keeps what a manifest from Git does not know of, and then warns of what the update still removes.
// Each step leaves r.Cluster as it will be stored.
func (r *reviewer) updateCluster() {
	if r.ByMover() {
		r.vouchForMove()
		return
	}
	r.keepSelectors()
	r.keepMove()
	if reflect.DeepEqual(r.Cluster.Parts, r.Stored.Parts) {
		return
	}
	r.keepOffline()
	if !reflect.DeepEqual(r.Cluster.Parts, r.Stored.Parts) {
		r.warnOfRemovals()
	}
}

// vouchForMove tells a move that begins that the webhook will keep its changes, if that is so.
func (r *reviewer) vouchForMove() {
	move := r.Cluster.Move
	if r.Stored.Move != nil || move.Kept || r.settings.DryRun {
		return
	}
	op := r.clusterOperation()
	if engine.Permit(r.view(op.id, r.Cluster), op.scope, model.Plan{}.Repair(nil, nil, wording.CorrectAtAdmission)).Repairs() {
		kept := *move
		kept.Kept = true
		r.mutate(op, model.MoveGuarded, model.Mutation{Move: &kept}, wording.MoveHasBegun{Move: move}, wording.VouchedForMove)
	}
}

// keepMove holds the size that a move needs, and its record, against the manifest that the move found.
func (r *reviewer) keepMove() {
	move := r.Stored.Move
	if move == nil || r.Cluster.MoveUnreadable {
		return
	}
	stored, part := kubeblocks.PartNamed(r.Stored, move.Part), kubeblocks.PartNamed(r.Cluster, move.Part)
	if part.Size().Equal(stored.Size()) {
		return
	}
	op, mutation, deed := r.clusterOperation(), model.Mutation{}, wording.KeptMoveRecord
	if r.Cluster.Move == nil {
		mutation.Move = move
	}
	switch {
	case part.Name != "" && undoes(part.Size(), move, stored.Size()):
		mutation.Sizes = []model.Resize{{Path: part.Path, Size: move.Size()}}
		deed = wording.KeptMoveSize
	case part.Name == "" || !asFound(part.Size(), move) && !part.Size().Equal(move.Size()):
		r.caution(op, model.ClusterBusy, wording.ScaledUnderMove{Move: move})
	}
	if mutation.Move == nil && mutation.Sizes == nil {
		return
	}
	p := model.Blocking(model.ClusterBusy, wording.UpdateUndoesMove{Move: move, Cluster: r.Cluster}).
		Repair(nil, nil, wording.CorrectAtAdmission)
	if !r.permitted(r.view(op.id, r.Cluster), op, p) {
		return
	}
	r.mutate(op, model.MoveKept, mutation, p.Cause, deed)
	if mutation.Sizes != nil {
		r.resize(part.Name, move.Size())
	}
}

// asFound holds for the size that a move found, with or without the names that were offline before it.
func asFound(size store.Size, move *store.Move) bool {
	return size.Replicas == move.Found.Replicas && sets.New(move.Found.Offline...).HasAll(size.Offline...)
}

// undoes reports whether a size is the one that a move found, and can be turned back. It cannot once an earlier update
// has brought the replica online: to take it offline again would delete a volume, which only the mover may decide on.
func undoes(size store.Size, move *store.Move, stored store.Size) bool {
	return asFound(size, move) && !move.Size().Equal(move.Found) && (!move.TakenOffline || slices.Contains(stored.Offline, move.Pod))
}

// keepOffline holds the names in offlineInstances against an update that would cost a replica by dropping them.
func (r *reviewer) keepOffline() {
	op := r.clusterOperation()
	v := r.view(op.id, r.Cluster)
	for _, d := range kubeblocks.Displacements(v, r.Stored, r.Cluster) {
		if r.requested(d.Part) {
			continue
		}
		p := model.Blocking(model.OfflineInstancesAtRisk, wording.UpdateDropsOffline{Harm: d.Harm()}).Repair(nil, nil, wording.CorrectAtAdmission)
		if !r.permitted(v, op, p) {
			continue
		}
		mutation := model.Mutation{Sizes: []model.Resize{{Path: d.Part.Path, Size: d.Kept()}}}
		r.mutate(op, model.OfflineInstancesKept, mutation, p.Cause, wording.KeptOfflineList)
		r.caution(op, model.OfflineInstancesAtRisk, wording.ListOrMeanIt{Remedy: d.Remedy(), Pod: d.Displaced[0].Pod})
		r.resize(d.Part.Name, d.Kept())
	}
}

// requested reports whether KubeBlocks makes the update for a request. It queues each on the Cluster before it acts.
func (r *reviewer) requested(part store.Part) bool {
	return slices.ContainsFunc(r.Stored.Queue, func(name string) bool {
		key := store.Key{Kind: store.KindRequest, Namespace: r.Stored.Namespace, Name: name}
		request, seen := r.snap.Get(key).(*store.Request)
		// A read that fails lets the update through, so only a request that could be this one is read.
		if !seen || request.Type == "HorizontalScaling" {
			r.readObjects(key)
		}
		return seen && check.AsksFor(request, r.Stored, part)
	})
}

func (r *reviewer) resize(part string, size store.Size) {
	if !r.settings.DryRun {
		r.Cluster = kubeblocks.Resized(r.Cluster, part, size)
	}
}

func (r *reviewer) warnOfRemovals() {
	op := r.clusterOperation()
	removals := check.New(r.view(op.id), check.Gaps{}).Removals(r.Stored, r.Cluster)
	r.warn(op, removals)
	for _, note := range removals.Notes {
		r.tell(op, model.Notice{Class: model.Finding, Reason: model.ReplicasRemoved, Message: note})
	}
}
