package job

import (
	"cmp"
	"strings"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/repair"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

const (
	labelSwitchover    = "kubeblocks.io/switchover-job"
	labelPostProvision = "kubeblocks.io/post-provision-job"
)

func unblock(v *view.View, o observation) model.Plan {
	if o.Pod == nil || !o.Pod.Stuck() {
		return o.stall.Explain(v)
	}
	u := diagnose.Examine(v, o.Pod)
	if p := u.BeyondBerth(); p.Found() {
		return p
	}
	switch b := u.Nearest(); {
	case o.job == nil && kubeblocks.OwnedByKind(o.Pod.Owner, store.KindJob):
		return u.WithoutJob()
	case o.job != nil && b.Reason == placement.ClaimMissing && strings.HasPrefix(b.Object.Name, kubeblocks.PopulatePrefix):
		return u.Cause().Because(model.DataNotRestored, wording.ClaimToFillGone{Pod: o.Pod, Claim: b.Object.Name}).
			Explain(model.CannotFinish, wording.DatabaseIsEmpty)
	case o.job == nil || fillsVolumes(o):
		return u.Explain()
	}
	p := repair.HelperJob{AffinityValue: "dataProtection.affinity", Donor: donor(v, o), HarmlessIfLate: harmlessIfLate(o)}.Unblock(v, u)
	if o.Pod.StartsBackups && !p.Repairs() {
		p = p.Also(wording.HoldsUpSchedule)
	}
	switch {
	case o.labels.Has(labelSwitchover) && (p.Repairs() || p.Refusal == model.HarmfulIfLate):
		return refuseSwitchover(v, p, o)
	case !p.Repairs():
	case len(o.Chain) > 1 && o.LedgerOn == nil && o.Chain[0].Kind != store.KindRestore:
		return p.Explain(model.Undecided, wording.JobOwnerUnseen{Owner: o.Chain[0]})
	case p.Next != nil && o.LedgerOn != nil:
		p.Next.RestsOn(o.LedgerOn)
	}
	return p
}

func refuseSwitchover(v *view.View, p model.Plan, o observation) model.Plan {
	p = p.Refuse(model.HarmfulIfLate, wording.SwitchoverTooLate)
	if request, known := o.LedgerOn.(*store.Request); known {
		return repair.Stop(v, p, request)
	}
	return p
}

// fillsVolumes holds for a Job of the populator or of a user's own Restore. Its node decides where data lies, for a
// database that berth knows nothing of.
func fillsVolumes(o observation) bool {
	return kubeblocks.OwnedByKind(o.job.Owner, store.KindRestore) && (o.owners.Restore == nil || o.owners.Restore.PreparesData)
}

// donor returns the workload that the Job works for: one component of a cluster, or else the controllers.
func donor(v *view.View, o observation) repair.Donor {
	cluster, part := o.labels.Get(store.LabelCluster), o.labels.Get(store.LabelComponent)
	backup, forBackup := o.LedgerOn.(*store.Backup)
	if cluster == "" || forBackup && backup.Deleting {
		return repair.Controllers(v)
	}
	if forBackup {
		part = cmp.Or(part, backup.Component)
	}
	return repair.Database(v, o.job.Namespace, cluster, part)
}

// harmlessIfLate lists the Jobs that are known to be so: data protection's, and a post-provision action.
func harmlessIfLate(o observation) bool {
	switch kind := o.Chain[0].Kind; {
	case kind == store.KindBackup, kind == store.KindBackupRepo, o.Pod.StartsBackups, o.labels.Has(labelPostProvision):
		return true
	}
	return o.labels.Get(store.LabelManagedBy) == kubeblocks.DataProtection && !o.labels.Has(store.LabelRestore)
}
