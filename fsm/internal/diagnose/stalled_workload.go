package diagnose

import (
	"strings"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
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
		p := model.Blocking(model.PodNotCreated, model.Textf("Job %s has no pod, so its work is not being done.", job.Name))
		return explainNoPod(p, Reported(v, job, refused)).Run(kubectl.Describe(job))
	})
}

// refusals name what is behind the API server's words, where those do not.
var refusals = []struct{ phrase, meaning string }{
	{"exceeded quota", "Raise that ResourceQuota, or free some of it."},
	{"failed quota", "That ResourceQuota wants every container to state the resource. A LimitRange can supply a default."},
	{" usage per ", "That bound is set by a LimitRange in the namespace."},
	{"request ratio per ", "That bound is set by a LimitRange in the namespace."},
	{"PodSecurity", "That level of Pod Security is set by the namespace's label pod-security.kubernetes.io/enforce."},
	{"failed calling webhook", "That admission webhook does not answer."},
}

// explainNoPod gives the verdict on a workload that lacks a pod, given what an Event reports of that, if any does.
func explainNoPod(p model.Plan, report string) model.Plan {
	if report == "" {
		return p.Explain(model.Undecided, model.Textf("berth sees no Event that says why. A ResourceQuota, a LimitRange, Pod Security or an "+
			"admission webhook that refuses the pod is the usual cause."))
	}
	for _, r := range refusals {
		if strings.Contains(report, r.phrase) {
			report += " " + r.meaning
			break
		}
	}
	return p.Explain(model.NotScheduling, model.Textf("%s The pod is made by itself once that is put right.", report))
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
		p := model.Blocking(model.PodNotCreated, model.Textf("InstanceSet %s should have %s and has %d.",
			workload.Name, model.Count(int(workload.Replicas), "pod"), len(pods)))
		if missing := kubeblocks.MissingPods(workload, pods); len(missing) > 0 {
			p = p.Because(model.PodNotCreated, model.Textf("InstanceSet %s should have %s and has %d: %s missing.",
				workload.Name, model.Count(int(workload.Replicas), "pod"), len(pods), model.Are(missing)))
		}
		p = explainNoPod(p, Reported(v, reporter))
		if workload.LastWord.Message != "" {
			p = p.Also(model.Textf("%s", LastWord(workload, workload.LastWord)))
		}
		if len(pods) == 0 {
			p = p.Also(model.Textf("Until then this component is down."))
		}
		return p.Run(kubectl.Describe(workload))
	})
}

// reporterFor returns the object whose Events say why a workload lacks pods: itself or, if only that has any, its Component.
func reporterFor(v *view.View, workload *store.Workload) store.Fact {
	component := store.Get[*store.Component](v.Snap, workload.Namespace, workload.Name)
	if component == nil || Reported(v, workload) != "" {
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
