// Package backup is the machine for a Backup, a BackupRepo or a user's own Restore that is unfinished and has no Job to
// speak for it. That includes a BackupRepo that has failed, and a deletion that hangs. It only explains.
package backup

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Table is the machine.
var Table = machine.Table[observation]{
	Name: "backup", Kinds: []store.Kind{store.KindBackup, store.KindBackupRepo, store.KindRestore}, Opens: opens, Observe: observe,
	Initial: model.Waiting,
	Rows: []machine.Row[observation]{
		{From: model.Waiting, Event: "backup does not begin", To: model.Blocked, When: doesNotBegin},
		{From: model.Waiting, Event: "standing still", To: model.Blocked, When: standsStill},
		{From: model.Blocked, Event: machine.NoSafeRepair, To: model.Refused},
		{From: machine.Any, Event: machine.Ended, To: model.Closed, When: ended},
	},
	Returns:  machine.ExplainingReturns(model.Waiting),
	Handlers: map[model.State]machine.StateHandler[observation]{model.Blocked: explain},
}

type observation struct {
	machine.Scope
	// object is the Backup, the BackupRepo or the Restore, and backup is nil unless it is the first.
	object store.Fact
	backup *store.Backup
	// lastJob is the one of its Jobs that ended last, if any has.
	lastJob *store.Job
	// overdue is whether it should have taken its next step by now.
	overdue bool
}

func doesNotBegin(o observation) bool { return o.overdue && o.backup != nil && !begun(o.backup) }

func standsStill(o observation) bool { return o.overdue }

func ended(o observation) bool { return !unfinished(o.object) }

func begun(backup *store.Backup) bool { return backup.Phase != "" && backup.Phase != "New" }

// unfinished holds for a continuous Backup as long as it is meant to run. A Restore with an owner or a cluster is theirs to tell of.
func unfinished(object store.Fact) bool {
	if deletedAt(object) != 0 || failedRepo(object) != nil {
		return true
	}
	switch f := object.(type) {
	case *store.Backup:
		return !f.Deleting && (f.Phase == kubeblocks.Running || f.Phase == "InProgress" || !begun(f))
	case *store.BackupRepo:
		return !f.Deleting && (f.Phase == "" || f.Phase == "PreChecking")
	case *store.Restore:
		return !f.Deleting && (f.Phase == "" || f.Phase == kubeblocks.Running) && f.Owner == nil && !f.Labels.Has(store.LabelCluster)
	}
	return false
}

func opens(_ *store.Snapshot, f store.Fact) []model.ID {
	if unfinished(f) {
		return []model.ID{{Key: store.KeyOf(f)}}
	}
	return nil
}

func observe(v *view.View) observation {
	object := v.Snap.Get(v.ID.Key)
	if object == nil {
		return observation{}
	}
	o := observation{Scope: machine.Scope{Interest: machine.Followed, Chain: []store.Key{v.ID.Key}}, object: object}
	o.backup, _ = object.(*store.Backup)
	backup, since := o.backup, object.Metadata().Created
	jobs := store.OwnedBy[*store.Job](v.Snap, object.Metadata().UID)
	if len(jobs) > 0 {
		o.lastJob = slices.MaxFunc(jobs, func(a, b *store.Job) int { return cmp.Compare(a.FinishedAt, b.FinishedAt) })
		since = max(since, o.lastJob.FinishedAt)
	}
	switch {
	case !unfinished(object):
	case slices.ContainsFunc(jobs, func(job *store.Job) bool { return !job.Finished }), backup != nil && hasPodAtWork(v, backup):
		o.Interest = machine.Dormant
	case deletedAt(object) != 0:
		o.Wait = model.WaitFor(deletedAt(object), wording.UntilDeleted)
		if o.overdue = deletionHangs(v, object); !o.overdue {
			o.Interest = machine.Dormant
		}
	case failedRepo(object) != nil:
		o.Wait = model.WaitFor(max(since, lastWord(object).At), wording.UntilPersonMends)
		o.overdue = v.Elapsed(object.Metadata().Created, diagnose.FailingFor)
	case backup == nil:
		o.Wait = model.WaitFor(max(since, lastWord(object).At), wording.UntilNextStep)
		o.overdue = v.Elapsed(o.Wait.Since, diagnose.SilentFor)
	case begun(backup) && backup.Continuous:
		// Nothing says when its last pod went.
		o.Wait, o.overdue = model.WaitFor(0, wording.UntilLogsArchived), v.Elapsed(since, model.StallAfter)
	case begun(backup) && o.lastJob != nil && (o.lastJob.Failed || !strings.Contains(backup.Method, "snapshot")):
		o.Wait = model.WaitFor(since, wording.Awaited{Name: o.lastJob.Name, Step: wording.ToBeSeenDone})
		o.overdue = v.Elapsed(since, diagnose.SilentFor)
	case begun(backup):
		o.Wait = model.WaitFor(backup.Created, wording.UntilSnapshotTaken)
		o.overdue = v.Elapsed(backup.Created, diagnose.CopyingFor)
	default:
		o.Wait, o.overdue = model.WaitFor(backup.Created, wording.UntilStarted), v.Elapsed(backup.Created, model.StallAfter)
	}
	return o
}

func lastWord(object store.Fact) store.LastWord {
	switch f := object.(type) {
	case *store.BackupRepo:
		return f.LastWord
	case *store.Restore:
		return f.LastWord
	}
	return store.LastWord{}
}

// hasPodAtWork covers a Job that is not to be seen, as in a partial dump.
func hasPodAtWork(v *view.View, backup *store.Backup) bool {
	return slices.ContainsFunc(store.OfCluster[*store.Pod](v.Snap, backup.Namespace, backup.Source.Name), func(pod *store.Pod) bool {
		return pod.Labels.Get(store.LabelBackup) == backup.Name && !pod.Finished()
	})
}

func explain(v *view.View, o observation) model.Plan {
	if deletedAt(o.object) != 0 {
		return explainDeletion(v, o.object)
	}
	if repo := failedRepo(o.object); repo != nil {
		return diagnose.ExplainRepo(repo)
	}
	if o.backup == nil {
		return diagnose.Unrecognised(v, o.object, lastWord(o.object), o.Wait.Since, wording.NoJobAtWork{Object: v.ID.Key}).
			Also(wording.ControllerMayBeDown)
	}
	if begun(o.backup) && o.backup.Continuous {
		return model.Blocking(model.PodNotCreated, wording.ArchiveHasNoPod{Backup: o.backup}).
			Explain(model.Undecided, wording.SeeStatefulSetEvents).Run(kubectl.Describe(o.backup)).After(diagnose.FailingFor)
	}
	if begun(o.backup) {
		p := diagnose.Unrecognised(v, o.backup, o.backup.LastWord, o.Wait.Since, wording.BackupStandsStill{Backup: o.backup, For: o.Wait.For})
		if o.lastJob != nil && o.lastJob.Failed {
			return p.Also(wording.BackupJobFailed)
		}
		return p
	}
	if repo := failedRepo(v.Snap.Get(store.Key{Kind: store.KindBackupRepo, Name: o.backup.Repo})); repo != nil {
		cause := diagnose.ExplainRepo(repo)
		return cause.Because(cause.Reason, wording.BackupHeldUp{Backup: o.backup, Why: cause.Cause})
	}
	return diagnose.Unrecognised(v, o.backup, o.backup.LastWord, o.backup.Created, wording.BackupNotBegun{Backup: o.backup}).
		Also(wording.RepoOrControllerDown)
}
