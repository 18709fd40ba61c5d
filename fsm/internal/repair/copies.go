package repair

import (
	"errors"
	"fmt"
	"slices"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// GuardCopy applies safety rule 9 to a plan that lets a rebuild go on, by a write or by advice. Unless another copy of
// the data is seen, or a person has approved, it refuses. A write is checked against the same rule live.
func GuardCopy(v *view.View, p model.Plan, r kubeblocks.Rebuild) model.Plan {
	return guardCopy(v, p, r, "Do not let this rebuild go on.")
}

// GuardHeldUp is GuardCopy for a plan that takes something, such as "Pod a-db-0", out of the way of another rebuild.
func GuardHeldUp(v *view.View, p model.Plan, obstacle string, other kubeblocks.Rebuild) model.Plan {
	warning := fmt.Sprintf("%s must stay as it is for now, because it holds up another rebuild: that of %s, by OpsRequest %s/%s.",
		obstacle, other.Old.Name, other.Request.Namespace, other.Request.Name)
	// A Backup lacks the primary's newest writes.
	if replicas := kubeblocks.ReplicasOf(v, other.Old); replicas.IsPrimary() && !other.Request.Approved && restoresBackup(v, other) {
		p = refusePrimary(v, p, other, replicas)
		p.Advice = model.Phrases{model.Verbatim(warning), p.Advice}
		return p
	}
	if p.Repairs() {
		p = p.Also(model.Textf("That may let the rebuild of %s go on too.", other.Old.Name))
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
			p = p.Also(model.Textf("Delete OpsRequest %s first, or it may start and delete the volumes of %s, which may be the only copy.",
				r.Request.Name, r.Old.Name))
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

func guardCopy(v *view.View, p model.Plan, r kubeblocks.Rebuild, warning string) model.Plan {
	replicas := kubeblocks.ReplicasOf(v, r.Old)
	if !mayLoseVolume(v, r, replicas) {
		return refuseLoss(v, p.Refuse(model.NoOtherCopy, model.Textf("%s", warning)), r, replicas)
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
		p = p.Also(model.Textf("This engine has no primary, so berth cannot tell whether the data of %s exists elsewhere.", r.Old.Name))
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
	p = p.Also(model.Textf(stakes+" %s", r.Old.Name, diagnose.OnlyCopy(v, replicas)))
	if !replicas.Sole() {
		p = p.Also(model.Textf("berth looks again when another replica is available."))
	}
	p = p.Also(model.Textf("To discard that data on purpose, annotate OpsRequest %s with %s=true. To keep it, abort that request.",
		r.Request.Name, store.AnnotationApprove))
	return OrAbort(v, p, r)
}
