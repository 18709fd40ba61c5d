package diagnose

import (
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// StallOfJob looks for a sign that a Job is not getting on: that of its pod, or that it has none.
func StallOfJob(v *view.View, job *store.Job) Stall {
	if job.Finished || job.Deleting || job.Suspended {
		return Stall{}
	}
	pods := store.OwnedBy[*store.Pod](v.Snap, job.UID)
	if pod := kubeblocks.CurrentPod(pods); pod != nil {
		return StallOf(v, pod)
	}
	const refused = "FailedCreate"
	since := max(job.Created, kubeblocks.LastChange(pods))
	failing := v.Elapsed(since, FailingFor) && Warning(v, job, refused) != nil
	patience := model.StallAfter
	if job.Ended > 0 || len(pods) > 0 {
		patience = SilentFor // a Job backs off for up to six minutes before it tries again
	}
	if job.Active > 0 || !failing && !v.Elapsed(since, patience) {
		return Stall{}
	}
	return stall(since, func(v *view.View) model.Plan {
		p := model.Blocking(model.PodNotCreated, wording.JobHasNoPod{Job: job})
		return explainNoPod(v, p, job, refused).Run(kubectl.Describe(job))
	})
}

// explainNoPod gives the verdict on a workload that lacks a pod, by the Events about a reporter.
func explainNoPod(v *view.View, p model.Plan, reporter store.Fact, reasons ...string) model.Plan {
	event := reportedEvent(v, reporter, 0, reasons...)
	if event == nil {
		return p.Explain(model.Undecided, wording.NoEventOfRefusal)
	}
	return p.Explain(model.NotScheduling, wording.PodRefused{Report: wording.EventSays{About: reporter, Event: event}})
}

// StallOfWorkload looks for an InstanceSet that lacks pods, although none of those that it has holds the rest back.
func StallOfWorkload(v *view.View, workload *store.Workload) Stall {
	pods := store.OwnedBy[*store.Pod](v.Snap, workload.UID)
	if workload.Paused || workload.Deleting || len(pods) >= int(workload.Replicas) {
		return Stall{}
	}
	if workload.Ordered && !lists.Every(pods, func(pod *store.Pod) bool { return pod.Ready }) {
		return Stall{}
	}
	since := max(workload.Created, workload.LastWord.At, kubeblocks.LastChange(pods))
	cluster, part := workload.Labels.Get(store.LabelCluster), kubeblocks.PartOf(workload.Labels)
	if request := kubeblocks.RequestHeldBy(v.Snap, workload.Namespace, cluster, part); request != nil {
		since = max(since, request.Created, request.Started)
	}
	reporter := reporterFor(v, workload)
	event := Warning(v, reporter)
	failing := event != nil && event.Message != "" && v.Elapsed(event.First, FailingFor)
	if !failing && !v.Elapsed(since, model.StallAfter) {
		return Stall{}
	}
	if failing {
		since = max(since, event.First)
	}
	return stall(since, func(v *view.View) model.Plan {
		lack := wording.LacksPods{Workload: workload, Has: len(pods), Missing: kubeblocks.MissingPods(workload, pods)}
		p := explainNoPod(v, model.Blocking(model.PodNotCreated, lack), reporter)
		if workload.LastWord.Message != "" {
			p = p.Also(LastWord(workload, workload.LastWord))
		}
		if len(pods) == 0 {
			p = p.Also(wording.DownUntilThen)
		}
		return p.Run(kubectl.Describe(workload))
	})
}

// reporterFor returns the object whose Events say why a workload lacks pods: itself or, if only that has any, its Component.
func reporterFor(v *view.View, workload *store.Workload) store.Fact {
	component := store.Get[*store.Component](v.Snap, workload.Namespace, workload.Name)
	if component == nil || Reported(v, workload) != nil {
		return workload
	}
	// A healthy Component reports errors for a moment, until it has what it needs to make the workload.
	if event := Warning(v, component); event == nil || event.Message == "" || event.Last <= workload.Created {
		return workload
	}
	return component
}

// Troubled returns the first of some pods that is unschedulable or stalled, or nil.
func Troubled(v *view.View, pods []*store.Pod) *store.Pod {
	return lists.Find(pods, func(pod *store.Pod) bool { return pod.Stuck() || StallOf(v, pod).Found() })
}

// CauseOf explains a pod that Troubled has returned.
func CauseOf(v *view.View, pod *store.Pod) model.Plan {
	if found := StallOf(v, pod); found.Found() {
		return found.Explain(v)
	}
	return Examine(v, pod).Explain()
}
