package request

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// work is a request with what it waits for.
type work struct {
	request *store.Request
	pods    []*store.Pod
	jobs    []*store.Job
	// troubled is a pod, and stall any other sign, that holds it up. spokenFor is whether another machine tells of that.
	troubled  *store.Pod
	stall     diagnose.Stall
	spokenFor bool
	// roleless is a pod that has no role, although its engine has roles.
	roleless *store.Pod
	// expanding is a claim that has yet to grow.
	expanding *store.Claim
}

func workOf(v *view.View, request *store.Request) work {
	w, namespace := work{request: request}, request.Namespace
	concerned := func(labels store.Labels) bool {
		return len(request.Parts) == 0 || slices.Contains(request.Parts, kubeblocks.PartOf(labels))
	}
	w.pods = lists.Filter(store.OfCluster[*store.Pod](v.Snap, namespace, request.Cluster), func(pod *store.Pod) bool {
		return kubeblocks.IsDatabasePod(pod) && concerned(pod.Labels)
	})
	if request.Ended() || !kubeblocks.Begun(request) {
		return w
	}
	// A backup, and the copy of data for a new replica, run as Jobs of the cluster.
	w.jobs = slices.Concat(store.OwnedBy[*store.Job](v.Snap, request.UID), store.OfCluster[*store.Job](v.Snap, namespace, request.Cluster))
	w.jobs = lists.Filter(w.jobs, func(job *store.Job) bool {
		unrelated := job.Labels.Get(store.LabelManagedBy) == kubeblocks.DataProtection && !mayUseBackups(request)
		return !job.Finished && job.Created >= request.Created && !unrelated
	})
	w.expanding = expanding(v, request)
	w.roleless = lists.Find(w.pods, func(pod *store.Pod) bool {
		return kubeblocks.Role(pod) == "" && kubeblocks.ReplicasOf(v, pod).HasRoles()
	})
	for _, job := range w.jobs {
		pods := store.OwnedBy[*store.Pod](v.Snap, job.UID)
		if w.troubled, w.stall = lists.Find(pods, (*store.Pod).Stuck), diagnose.StallOfJob(v, job); w.held() {
			w.spokenFor = job.Owner.Is(request)
			return w
		}
	}
	helpers := lists.Filter(store.OwnedBy[*store.Pod](v.Snap, request.UID), func(pod *store.Pod) bool { return !pod.Finished() })
	awaited := lists.Filter(w.pods, func(pod *store.Pod) bool {
		return kubeblocks.Concerns(request, kubeblocks.PartOf(pod.Labels)) || isReplacement(request, pod)
	})
	// The machine of a pod or a component links it to one request, so any other must speak for itself.
	linked := func(labels store.Labels) bool {
		return kubeblocks.RequestHeldBy(v.Snap, namespace, request.Cluster, kubeblocks.PartOf(labels)) == request
	}
	if w.troubled = diagnose.Troubled(v, slices.Concat(helpers, awaited)); w.troubled != nil {
		w.spokenFor = w.troubled.Stuck()
		if kubeblocks.IsDatabasePod(w.troubled) {
			w.spokenFor = linked(w.troubled.Labels)
		}
		return w
	}
	if hold := holdOn(v, request); hold.Found() {
		w.stall, w.spokenFor = hold.Stall, kubeblocks.RequestHeldBy(v.Snap, namespace, request.Cluster, hold.part) == request
		return w
	}
	for _, workload := range store.OfCluster[*store.Workload](v.Snap, namespace, request.Cluster) {
		if !w.held() && kubeblocks.Concerns(request, kubeblocks.PartOf(workload.Labels)) {
			w.stall = diagnose.StallOfWorkload(v, workload)
			w.spokenFor = w.held() && linked(workload.Labels)
		}
	}
	return w
}

// hold is what keeps KubeBlocks from a Cluster or a Component, with the part whose operation tells of it.
type hold struct {
	diagnose.Stall
	part string
}

// holdOn covers all components for a request that has not begun, since that waits for the Cluster to be Running.
func holdOn(v *view.View, request *store.Request) hold {
	cluster := store.Get[*store.Cluster](v.Snap, request.Namespace, request.Cluster)
	if cluster == nil || len(cluster.Parts) == 0 || request.Type == "Backup" && kubeblocks.Begun(request) {
		return hold{}
	}
	if found := diagnose.HoldOnCluster(v, cluster); found.Found() {
		return hold{found, cluster.Parts[0].Name}
	}
	for _, component := range store.OfCluster[*store.Component](v.Snap, cluster.Namespace, cluster.Name) {
		awaited := component.Phase != kubeblocks.Running && !kubeblocks.Begun(request) || kubeblocks.Concerns(request, component.Part())
		// A Component that is Running, with its spec applied, holds no request up.
		if awaited && (component.Phase != kubeblocks.Running || component.Unobserved || component.Deleting) {
			if found := diagnose.HoldOnComponent(v, cluster, component); found.Found() {
				return hold{found, component.Part()}
			}
		}
	}
	return hold{}
}

// mayUseBackups keeps a scheduled backup from passing for the work of a request that has no use for one.
func mayUseBackups(request *store.Request) bool {
	return slices.Contains([]string{"Backup", "Restore", "HorizontalScaling", "RebuildInstance", "Custom"}, request.Type)
}

// isReplacement holds for a pod that a rebuild has made. That the old pod is broken does not hold a rebuild up.
func isReplacement(request *store.Request, pod *store.Pod) bool {
	return slices.ContainsFunc(request.Rebuilds, func(item store.RebuildItem) bool {
		return kubeblocks.ReplacementName(item) == pod.Name && (!item.InPlace || item.Stage == store.StageHandedOver)
	})
}

func (w work) held() bool { return w.troubled != nil || w.stall.Found() }

// expanding returns a claim that an expansion waits for, one that reports an error first.
func expanding(v *view.View, request *store.Request) *store.Claim {
	if request.Type != "VolumeExpansion" {
		return nil
	}
	claims := store.OfCluster[*store.Claim](v.Snap, request.Namespace, request.Cluster)
	claims = lists.Filter(claims, func(claim *store.Claim) bool {
		return claim.Resize != "" || claim.Capacity > 0 && claim.Capacity < claim.Bytes
	})
	for _, key := range request.Pending {
		if claim, isClaim := v.Snap.Get(key).(*store.Claim); isClaim {
			claims = append(claims, claim)
		}
	}
	if len(claims) == 0 {
		return nil
	}
	return cmp.Or(lists.Find(claims, func(claim *store.Claim) bool { return refusesToGrow(v, claim) }), claims[0])
}

var resizeFailures = []string{"VolumeResizeFailed", "FileSystemResizeFailed"}

func refusesToGrow(v *view.View, claim *store.Claim) bool {
	says := func(word string) bool {
		return strings.Contains(claim.Resize, word) || strings.Contains(claim.LastWord.Reason, word)
	}
	return says("Error") || says("Infeasible") || says("Failed") || diagnose.Warning(v, claim, resizeFailures...) != nil
}

// stuck reports whether a request that others wait for is not getting on.
func (w work) stuck(v *view.View) bool {
	if !kubeblocks.Begun(w.request) {
		return doesNotBegin(v, w.request)
	}
	return w.held() || w.cannotExpand(v) || w.standsStill(v)
}

func (w work) cannotExpand(v *view.View) bool {
	return w.expanding != nil && refusesToGrow(v, w.expanding) && v.Elapsed(w.startedAt(), diagnose.FailingFor)
}

func (w work) startedAt() store.Seconds { return max(w.request.Created, w.request.Started) }

func (w work) lastProgress() store.Seconds {
	return max(w.startedAt(), w.request.LastWord.At, kubeblocks.LastChange(w.pods))
}

// standsStill holds when nothing has changed for long. A Job or a Backup that is at work may take any time.
func (w work) standsStill(v *view.View) bool {
	request := w.request
	backingUp := slices.ContainsFunc(store.BackupsOf(v.Snap, request.Namespace, request.Cluster), func(backup *store.Backup) bool {
		return backup.Phase == kubeblocks.Running && !backup.Continuous && backup.Created >= request.Created && mayUseBackups(request)
	})
	helping := slices.ContainsFunc(store.OwnedBy[*store.Pod](v.Snap, request.UID), (*store.Pod).Occupies)
	return w.parameterFails(v) || len(w.jobs) == 0 && !backingUp && !helping && v.Elapsed(w.lastProgress(), diagnose.SilentFor)
}

// awaited names the first thing that a request under way is seen to wait for.
func (w work) awaited() model.Wait {
	unready := cmp.Or(w.troubled, lists.Find(w.pods, func(pod *store.Pod) bool { return !pod.Ready || pod.Deleting }))
	switch {
	case w.expanding != nil:
		return model.WaitFor(w.startedAt(), wording.WorkAwaited{Step: wording.ForClaimToGrow, Name: w.expanding.Name})
	case unready != nil:
		return kubeblocks.WaitOf(unready)
	case len(w.jobs) > 0:
		return model.WaitFor(w.jobs[0].Created, wording.WorkAwaited{Step: wording.ForJob, Name: w.jobs[0].Name})
	case w.roleless != nil:
		return model.WaitFor(w.lastProgress(), wording.Awaited{Name: w.roleless.Name, Step: wording.ToReportRole})
	case len(w.request.Pending) > 0:
		return model.WaitFor(w.lastProgress(),
			wording.WorkAwaited{Step: wording.ForPendingObject, Other: string(w.request.Pending[0].Kind), Name: w.request.Pending[0].Name})
	}
	return model.WaitFor(w.lastProgress(), wording.UntilFinished)
}
