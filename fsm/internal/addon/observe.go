package addon

import (
	"cmp"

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
	// addon is nil if it is not to be seen, and job is nil for a pod of the addon's chart.
	addon *store.Addon
	job   *store.Job
	stall diagnose.Stall
	ended bool
	// failed is whether the operation is about the Addon itself, which has failed.
	failed bool
}

func opens(_ *store.Snapshot, f store.Fact) []model.ID {
	var ids []model.ID
	if pod, isPod := f.(*store.Pod); isPod && kubeblocks.Unsettled(pod) && addonOf(pod) != "" {
		ids = append(ids, model.ID{Key: store.KeyOf(pod)})
	}
	if addon, isAddon := f.(*store.Addon); isAddon && hasFailed(addon) {
		ids = append(ids, model.ID{Key: store.KeyOf(addon)})
	}
	if job := kubeblocks.JobShownBy(f); job.Name != "" {
		ids = append(ids, model.ID{Key: job})
	}
	return ids
}

func observe(v *view.View) observation {
	switch f := v.Snap.Get(v.ID.Key).(type) {
	case *store.Addon:
		return observeAddon(v, f)
	case *store.Job:
		return observeJob(v, f)
	case *store.Pod:
		return observeLonePod(v, f)
	}
	return observation{}
}

func observeJob(v *view.View, job *store.Job) observation {
	pod := kubeblocks.CurrentPod(store.OwnedBy[*store.Pod](v.Snap, job.UID))
	name, installs := kubeblocks.JobLabels(job, pod).Lookup(store.LabelAddon)
	if !installs {
		return observation{}
	}
	o := about(v, name, pod)
	o.Link(store.KindJob, job.Namespace, job.Name)
	o.job, o.ended, o.Entry.Request = job, job.Finished || job.Deleting, job.UID
	o.stall = diagnose.StallOfJob(v, job)
	if pod == nil {
		o.Wait = model.WaitFor(job.Created, wording.Awaited{Name: job.Name, Step: wording.ToMakePod})
	}
	if o.addon != nil {
		o.LedgerOn = o.addon
	}
	return o
}

// addonOf names the Addon that a pod is from, or that it installs.
func addonOf(pod *store.Pod) string {
	return cmp.Or(pod.Labels.Get(store.LabelAddon), kubeblocks.AddonOfChartPod(pod))
}

// observeLonePod covers a pod of an addon's chart, and an installer whose Job is not to be seen, as in a partial dump.
func observeLonePod(v *view.View, pod *store.Pod) observation {
	name := addonOf(pod)
	ofKnownJob := kubeblocks.OwnedByKind(pod.Owner, store.KindJob) && pod.Labels.Has(store.LabelAddon) &&
		store.Get[*store.Job](v.Snap, pod.Namespace, pod.Owner.Name) != nil
	if name == "" || ofKnownJob || kubeblocks.IsDatabasePod(pod) || !kubeblocks.Unsettled(pod) && !v.History.Shown {
		return observation{}
	}
	o := about(v, name, pod)
	o.ended, o.stall = pod.Finished(), diagnose.StallOf(v, pod)
	if !pod.Stuck() && !o.stall.Found() && !v.History.Shown {
		o.Interest = machine.Dormant
	}
	return o
}

func about(v *view.View, addon string, pod *store.Pod) observation {
	o := observation{Scope: machine.Scope{Interest: machine.Followed, Pod: pod}, addon: store.Get[*store.Addon](v.Snap, "", addon)}
	o.Link(store.KindAddon, "", addon)
	return o
}
