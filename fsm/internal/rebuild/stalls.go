package rebuild

import (
	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/repair"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// orStalled looks, in a rebuild whose placement is not at fault, for any other sign that it does not get on.
func (o observation) orStalled(v *view.View) observation {
	if needsAttention(o) {
		return o
	}
	o.stall = diagnose.StallOf(v, o.Replacement)
	if o.Replacement == nil {
		o.stall = diagnose.StallOf(v, o.Helper)
	}
	jobs := o.jobs(v)
	for _, job := range jobs {
		if !o.stall.Found() {
			o.stall = diagnose.StallOfJob(v, job)
		}
	}
	atWork := len(jobs) > 0 || o.Helper != nil && !o.Helper.Finished() || o.Replacement != nil && !o.Replacement.Ready
	switch request := o.Request; {
	case o.stall.Found():
		o.obstacle = podStalled
	case o.Item.Stage == store.StageUnknown && request.Phase != kubeblocks.Running && kubeblocks.NoSuchInstance(v.Snap, request, o.Item):
		if v.Elapsed(request.Created, model.LongPatience) {
			o.obstacle = instanceMissing
		}
	case request.Phase == kubeblocks.Running && o.Item.Backup != "" && v.Snap.Get(o.BackupKey()) == nil && !atWork:
		if v.Elapsed(max(request.Created, request.Started), model.LongPatience) {
			o.obstacle = backupMissing
		}
	case request.Phase == kubeblocks.Running && request.Started != 0 && !atWork && v.Elapsed(o.lastProgress(v), diagnose.SilentFor):
		o.obstacle = standingStill
	}
	return o
}

// jobs returns the unfinished Jobs of the request's Restores, which fill the volumes or load the running database.
func (o observation) jobs(v *view.View) []*store.Job {
	var jobs []*store.Job
	for _, restore := range store.OwnedBy[*store.Restore](v.Snap, o.Request.UID) {
		if restore == o.HelperRestore || !restore.PreparesData {
			jobs = append(jobs, kubeblocks.RunOf(v.Snap, restore).Jobs...)
		}
	}
	return lists.Filter(jobs, func(job *store.Job) bool { return !job.Finished })
}

func (o observation) lastProgress(v *view.View) store.Seconds {
	pods := lists.Filter([]*store.Pod{o.Helper, o.Replacement}, func(pod *store.Pod) bool { return pod != nil })
	last := max(o.Request.Created, o.Request.Started, kubeblocks.LastChange(pods))
	for _, restore := range store.OwnedBy[*store.Restore](v.Snap, o.Request.UID) {
		last = max(last, restore.Created, restore.Completed)
	}
	if o.Item.InPlace && o.HandedOver() && o.Replacement == nil && !o.handedOverAt(v).IsZero() {
		last = max(last, store.Seconds(o.handedOverAt(v).Unix()))
	}
	return last
}

// awaited names what a rebuild waits for. Where that is its pod, the pod itself says more.
func (o observation) awaited(v *view.View) model.Wait {
	switch since := o.lastProgress(v); {
	case o.misplaced:
		return model.WaitFor(o.Replacement.Created, wording.UntilOnTarget{Pod: o.Replacement, Target: o.Item.Target})
	case o.Pod != nil && !o.Pod.Finished():
		return kubeblocks.WaitOf(o.Pod)
	case o.Request.Phase != kubeblocks.Running && !o.Request.Ended():
		return model.WaitFor(since, wording.UntilStarted)
	case o.Item.InPlace && !o.HandedOver():
		return model.WaitFor(since, wording.Awaited{Name: o.Item.Instance, Step: wording.ToGetNewVolumes})
	default:
		return model.WaitFor(since, wording.Awaited{Name: o.Item.Instance, Step: wording.ToGetReplacement})
	}
}

func explainStandstill(v *view.View, o observation) model.Plan {
	request := o.Request
	switch o.obstacle {
	case podStalled:
		return o.stall.Explain(v)
	case backupMissing:
		p := diagnose.ExplainBackup(v, o.BackupKey(), request).Dated(request.Created)
		return repair.OrAbort(v, p.Also(wording.AbortThisFirst), o.Rebuild)
	case standingStill:
		p := diagnose.Unrecognised(v, request, request.LastWord, o.lastProgress(v),
			wording.RebuildStandsStill{Instance: o.Item.Instance, For: o.Wait.For})
		if o.Workload != nil {
			p = p.Also(diagnose.Reported(v, o.Workload))
		}
		return p
	}
	pods := lists.Filter(store.OfCluster[*store.Pod](v.Snap, request.Namespace, request.Cluster), kubeblocks.IsDatabasePod)
	ofPart := lists.Filter(pods, func(pod *store.Pod) bool { return kubeblocks.PartOf(pod.Labels) == o.Item.Part })
	p := model.Blocking(model.InstanceMissing, wording.NoPodToRebuild{Request: request, Instance: o.Item.Instance}).
		Explain(model.NotScheduling, wording.RequestRightName).Dated(request.Created)
	if len(ofPart) > 0 {
		p = p.Also(wording.PodsOfComponent{Pods: ofPart})
	}
	return repair.OrAbort(v, p, o.Rebuild)
}
