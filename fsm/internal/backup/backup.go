// Package backup is the machine for a Backup that is unfinished and has no Job to speak for it. It only explains.
package backup

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/internal/model"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/store"
)

// Table is the machine.
var Table = machine.Table[observation]{
	Name: "backup", Kinds: []store.Kind{store.KindBackup}, Opens: opens, Observe: observe,
	Initial: model.Waiting,
	Rows: []machine.Row[observation]{
		{From: model.Waiting, Event: "backup does not begin", To: model.Blocked, When: doesNotBegin},
		{From: model.Waiting, Event: "standing still", To: model.Blocked, When: standsStill},
		{From: model.Blocked, Event: machine.NoSafeRepair, To: model.Refused},
		{From: machine.Any, Event: machine.Ended, To: model.Closed, When: ended},
	},
	Returns:  machine.ExplainingReturns(model.Waiting),
	Handlers: map[model.State]machine.Handler[observation]{model.Blocked: explain},
}

type observation struct {
	machine.Scope
	backup *store.Backup
	// lastJob is the one of its Jobs that ended last, if any has.
	lastJob *store.Job
	// overdue is whether it should have taken its next step by now.
	overdue bool
}

func doesNotBegin(o observation) bool { return o.overdue && !begun(o.backup) }

func standsStill(o observation) bool { return o.overdue }

func ended(o observation) bool { return !unfinished(o.backup) }

func begun(backup *store.Backup) bool { return backup.Phase != "" && backup.Phase != "New" }

// unfinished leaves out a continuous Backup that has begun, which is meant to run for ever.
func unfinished(backup *store.Backup) bool {
	running := (backup.Phase == kubeblocks.Running || backup.Phase == "InProgress") && !backup.Continuous
	return !backup.Deleting && (running || !begun(backup))
}

func opens(_ *store.Snapshot, f store.Fact) []model.ID {
	if backup, is := f.(*store.Backup); is && unfinished(backup) {
		return []model.ID{{Key: store.KeyOf(backup)}}
	}
	return nil
}

func observe(v *view.View) observation {
	backup := store.Get[*store.Backup](v.Snap, v.ID.Namespace, v.ID.Name)
	if backup == nil {
		return observation{}
	}
	o := observation{Scope: machine.Scope{Interest: machine.Followed, Chain: []store.Key{v.ID.Key}}, backup: backup}
	jobs := store.OwnedBy[*store.Job](v.Snap, backup.UID)
	if len(jobs) > 0 {
		o.lastJob = slices.MaxFunc(jobs, func(a, b *store.Job) int { return cmp.Compare(a.FinishedAt, b.FinishedAt) })
	}
	switch {
	case !unfinished(backup):
	case slices.ContainsFunc(jobs, func(job *store.Job) bool { return !job.Finished }), hasPodAtWork(v, backup):
		o.Interest = machine.Dormant
	case begun(backup) && o.lastJob != nil && (o.lastJob.Failed || !strings.Contains(backup.Method, "snapshot")):
		o.Wait = model.WaitFor(max(backup.Created, o.lastJob.FinishedAt), "KubeBlocks to notice that Job %s has ended", o.lastJob.Name)
		o.overdue = v.Elapsed(o.Wait.Since, diagnose.SilentFor)
	case begun(backup):
		o.Wait = model.WaitFor(backup.Created, "its volume snapshot, or its next step, to finish")
		o.overdue = v.Elapsed(backup.Created, diagnose.CopyingFor)
	default:
		o.Wait, o.overdue = model.WaitFor(backup.Created, "KubeBlocks to start on it"), v.Elapsed(backup.Created, model.StallAfter)
	}
	return o
}

// hasPodAtWork covers a Job that is not to be seen, as in a partial dump.
func hasPodAtWork(v *view.View, backup *store.Backup) bool {
	return slices.ContainsFunc(store.OfCluster[*store.Pod](v.Snap, backup.Namespace, backup.Source.Name), func(pod *store.Pod) bool {
		return pod.Labels.Get(store.LabelBackup) == backup.Name && !pod.Finished()
	})
}

func explain(v *view.View, o observation) model.Plan {
	if begun(o.backup) {
		p := diagnose.Unrecognised(v, o.backup, o.backup.LastWord, o.Wait.Since,
			"Backup %s has waited a long time for %s.", o.backup.Name, o.Wait.For)
		if o.lastJob != nil && o.lastJob.Failed {
			return p.Also("That Job has failed, so do not count on this Backup.")
		}
		return p
	}
	return diagnose.Unrecognised(v, o.backup, o.backup.LastWord, o.backup.Created,
		"Backup %s is still %s, so no backup is being taken.", o.backup.Name, cmp.Or(o.backup.Phase, "without a phase")).
		Also("A BackupRepo that is not Ready is one cause, and a data-protection controller that is not running is another.")
}
