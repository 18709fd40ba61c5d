package repair

import (
	"errors"
	"slices"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// GuardCopy applies safety rule 9 to a plan that lets a rebuild go on, by a write or by advice. Unless another copy of
// the data is seen, or a person has approved, it refuses. A write is checked against the same rule live.
func GuardCopy(v *view.View, p model.Plan, r kubeblocks.Rebuild) model.Plan {
	return guardCopy(v, p, r, wording.HoldRebuild)
}

// GuardHeldUp is GuardCopy for a plan that takes a pod, or with none its own request, out of the way of another rebuild.
func GuardHeldUp(v *view.View, p model.Plan, obstacle *store.Pod, other kubeblocks.Rebuild) model.Plan {
	warning := wording.HoldsUpRebuild{Obstacle: obstacle, Old: other.Old, Request: other.Request}
	// A Backup lacks the primary's newest writes.
	if replicas := kubeblocks.ReplicasOf(v, other.Old); replicas.IsPrimary() && !other.Request.Approved && restoresBackup(v, other) {
		p = refusePrimary(v, p, other, replicas)
		p.Advice = slices.Concat(model.Phrases{warning}, p.Advice)
		return p
	}
	if p.Repairs() {
		p = p.Also(wording.FreesOtherRebuild{Old: other.Old})
	}
	return guardCopy(v, p, other, warning)
}

// Stop gives the commands that end a request. KubeBlocks then starts the next one in the Cluster's queue,
// so a queued rebuild that may delete the only copy of some data is deleted first.
func Stop(v *view.View, p model.Plan, request *store.Request) model.Plan {
	var first []*store.Request
	for _, r := range kubeblocks.RebuildsQueuedBehind(v, request) {
		if !slices.Contains(first, r.Request) && !HasCopyOnceEnded(v, r, request) {
			first = append(first, r.Request)
			p = p.Also(wording.DeleteQueuedFirst{Request: r.Request, Old: r.Old})
		}
	}
	return p.Run(lists.Map(append(first, request), kubeblocks.Stop)...)
}

// HasCopyOnceEnded reports whether a queued rebuild would pass GuardCopy after the request ahead of it had been ended.
func HasCopyOnceEnded(v *view.View, r kubeblocks.Rebuild, ahead *store.Request) bool {
	if mayLoseVolume(v, r, kubeblocks.ReplicasOf(v, r.Old)) {
		return true
	}
	then := kubeblocks.OnceEnded(v, ahead)
	return mayLoseVolume(then, r, kubeblocks.ReplicasOf(then, r.Old))
}

func guardCopy(v *view.View, p model.Plan, r kubeblocks.Rebuild, warning model.Phrase) model.Plan {
	replicas := kubeblocks.ReplicasOf(v, r.Old)
	if !mayLoseVolume(v, r, replicas) {
		return refuseLoss(v, p.Refuse(model.NoOtherCopy, warning), r, replicas)
	}
	if p.Next != nil {
		reads := replicas.Reads()
		if r.Item.Backup != "" {
			reads = append(reads, model.Read{Key: r.BackupKey()})
		}
		now := v.Now
		p.Next.RestsOn(r.Request).Rechecking(func(live *store.Snapshot) error {
			if seen := view.New(live, now); !mayLoseVolume(seen, r, replicas.In(seen)) {
				return errors.New("no other copy of the data is available any more")
			}
			return nil
		}, reads...)
	}
	if replicas.Copy() == nil && !restoresBackup(v, r) && replicas.Survivor() != nil {
		p = p.Also(wording.MayExistNowhereElse{Replicas: []string{r.Old.Name}})
	}
	return p
}

func mayLoseVolume(v *view.View, r kubeblocks.Rebuild, replicas kubeblocks.Replicas) bool {
	return r.Request.Approved || restoresBackup(v, r) || replicas.Survivor() != nil
}

// restoresBackup holds for a rebuild that fills the new volumes from a Completed Backup. A scale-out never does.
func restoresBackup(v *view.View, r kubeblocks.Rebuild) bool {
	backup, _ := v.Snap.Get(r.BackupKey()).(*store.Backup)
	return r.Item.InPlace && kubeblocks.Restorable(backup)
}

func refuseLoss(v *view.View, p model.Plan, r kubeblocks.Rebuild, replicas kubeblocks.Replicas) model.Plan {
	p = p.Also(wording.VolumesAtStake{Old: r.Old}).Also(diagnose.OnlyCopy(v, replicas))
	if !replicas.Sole() {
		p = p.Also(wording.AwaitsAnotherReplica)
	}
	p = p.Also(wording.ApproveOrAbort{Request: r.Request})
	return OrAbort(v, p, r)
}
