package job

import (
	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

type observation struct {
	machine.Scope
	// job is nil for a pod that no known Job owns.
	job    *store.Job
	labels store.Labels
	owners kubeblocks.Owners
	stall  diagnose.Stall
	ended  bool
}

func opens(_ *store.Snapshot, f store.Fact) []model.ID {
	var ids []model.ID
	if job := kubeblocks.JobShownBy(f); job.Name != "" {
		ids = append(ids, model.ID{Key: job})
	}
	if pod, isPod := f.(*store.Pod); isPod && worthALook(pod) {
		ids = append(ids, model.ID{Key: store.KeyOf(pod)})
	}
	return ids
}

// worthALook holds for a pod of KubeBlocks that may be in trouble with no Job to speak for it, such as a continuous backup's.
func worthALook(pod *store.Pod) bool {
	retried := kubeblocks.OwnedByKind(pod.Owner, store.KindJob) && (pod.Finished() || pod.Deleting)
	made := kubeblocks.Made(pod.Labels, pod.Owner)
	troubled := pod.Stuck() && (made || pod.StartsBackups) || made && kubeblocks.Unsettled(pod) && !retried
	return troubled && !kubeblocks.IsDatabasePod(pod)
}

func observe(v *view.View) observation {
	switch f := v.Snap.Get(v.ID.Key).(type) {
	case *store.Job:
		return observeJob(v, f)
	case *store.Pod:
		return observeLonePod(v, f)
	}
	return observation{}
}

func observeJob(v *view.View, job *store.Job) observation {
	pod := kubeblocks.CurrentPod(store.OwnedBy[*store.Pod](v.Snap, job.UID))
	labels := kubeblocks.JobLabels(job, pod)
	if !kubeblocks.Made(labels, job.Owner) && !job.StartsBackups && (pod == nil || !pod.StartsBackups) {
		return observation{}
	}
	o := about(v, labels, job.Owner, pod)
	o.job, o.Entry.Request = job, job.UID
	o.ended = o.ended || job.Finished || job.Deleting
	o.Link(store.KindJob, job.Namespace, job.Name)
	switch {
	case o.owners.FillsDatabase && o.ended:
		o.Interest = machine.Gone
	case o.owners.FillsDatabase:
		o.Interest = machine.Dormant
	case pod == nil:
		o.Wait = model.WaitFor(job.Created, wording.Awaited{Name: job.Name, Step: wording.ToMakePod})
	}
	if o.Interest == machine.Followed {
		o.stall = diagnose.StallOfJob(v, job)
	}
	return o
}

func observeLonePod(v *view.View, pod *store.Pod) observation {
	if kubeblocks.IsDatabasePod(pod) || !worthALook(pod) && !v.History.Shown {
		return observation{}
	}
	o := about(v, pod.Labels, pod.Owner, pod)
	o.ended = pod.Finished()
	if pod.Owner != nil {
		o.Link(pod.Owner.Kind, pod.Namespace, pod.Owner.Name)
	}
	made := kubeblocks.Made(pod.Labels, pod.Owner) || pod.StartsBackups
	switch {
	case made && !o.owners.FillsDatabase && !followedElsewhere(v, pod):
		if o.stall = diagnose.StallOf(v, pod); !pod.Stuck() && !o.stall.Found() && !v.History.Shown {
			o.Interest = machine.Dormant
		}
	case pod.Stuck():
		o.Interest = machine.Dormant
	default:
		o.Interest = machine.Gone
	}
	return o
}

func about(v *view.View, labels store.Labels, owner *store.Owner, pod *store.Pod) observation {
	o := observation{labels: labels, owners: kubeblocks.OwnersOf(v.Snap, v.ID.Namespace, labels, owner)}
	o.Scope = machine.Scope{Interest: machine.Followed, Chain: o.owners.Chain, Pod: pod}
	if len(o.Chain) > 0 && o.Chain[0].Kind != store.KindRestore {
		o.LedgerOn = v.Snap.Get(o.Chain[0])
	}
	request, forRequest := o.LedgerOn.(*store.Request)
	o.ended = forRequest && request.Ended()
	return o
}

// followedElsewhere holds for the pod of a known Job, a restore's pod and a rebuild's helper.
func followedElsewhere(v *view.View, pod *store.Pod) bool {
	if !kubeblocks.OwnedByKind(pod.Owner, store.KindJob) {
		return kubeblocks.OwnedByRebuild(v.Snap, pod.Namespace, pod.Owner)
	}
	if store.Get[*store.Job](v.Snap, pod.Namespace, pod.Owner.Name) != nil {
		return true
	}
	cluster := store.Get[*store.Cluster](v.Snap, pod.Namespace, pod.Cluster())
	return pod.Labels.Has(store.LabelRestore) && cluster != nil && len(cluster.Restoring) > 0
}
