package restore

import (
	"slices"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// sidecar keeps a restore pod running until the data-protection controller tells it that all its siblings have finished.
const sidecar = "restore-manager"

// failedJobOf names a Job of a Restore that has failed for good, or is "".
func failedJobOf(run *kubeblocks.Run) string {
	if job := lists.Find(run.Jobs, func(job *store.Job) bool { return job.Failed }); job != nil {
		return job.Name
	}
	return lists.Find(run.FailedJobs, func(string) bool { return true })
}

func hasFailed(run *kubeblocks.Run) bool {
	return !run.Deleting && (run.Phase == kubeblocks.Failed || run.Phase != kubeblocks.Completed && failedJobOf(run) != "")
}

// failedRun returns a Restore that has failed or is bound to. One that loads the running database counts even after
// KubeBlocks has done with the Backup, since the Cluster is Running either way.
func (o observation) failedRun() *kubeblocks.Run {
	if run := lists.Find(o.Runs, hasFailed); run != nil && (o.UnderWay() || o.halfFilled(run) != nil) {
		return run
	}
	return lists.Find(o.PostReady, hasFailed)
}

// halfFilled returns a database pod that runs on a volume which a failed Restore was to fill. KubeBlocks starts one if
// somebody removes the Cluster's restore annotation.
func (o observation) halfFilled(run *kubeblocks.Run) *store.Pod {
	return lists.Find(o.Databases, func(pod *store.Pod) bool {
		return slices.ContainsFunc(o.failedClaims, func(claim *store.Claim) bool {
			return slices.Contains(pod.Claims, claim.Name) && slices.Contains(slices.Concat(run.Targets...), claim.Name)
		})
	})
}

// claimsOfFailedRuns leaves out a claim that has been made again since, as by a rebuild.
func claimsOfFailedRuns(v *view.View, r *kubeblocks.RestoredCluster) []*store.Claim {
	var claims []*store.Claim
	for _, run := range lists.Filter(r.Runs, hasFailed) {
		same := func(claim *store.Claim) bool { return run.Completed == 0 || claim.Created <= run.Completed }
		claims = append(claims, lists.Filter(run.TargetClaims(v), same)...)
	}
	return claims
}

func explainFailed(v *view.View, o observation) model.Plan {
	run := o.failedRun()
	if run == nil {
		return model.Blocking(model.RestoreFailed, wording.ClusterRestoreFailed{Cluster: o.Cluster}).
			Explain(model.CannotFinish, diagnose.LastWord(o.Cluster, o.Cluster.LastWord)).
			Also(wording.FindCauseAndRestore).Run(kubectl.Describe(o.Cluster))
	}
	p := model.Blocking(model.RestoreFailed, wording.RestoreFailed{Restore: run.Name}).Dated(run.Completed)
	advice := wording.MayBeHalfWritten
	switch job := failedJobOf(run); {
	case !run.PreparesData:
		p = p.Because(model.RestoreFailed, wording.DataNotLoaded{Cluster: o.Cluster, Restore: run.Name})
		advice = wording.KeepClientsAway
	case o.halfFilled(run) != nil:
		p = p.Because(model.RestoreFailed, wording.StartedHalfFilled{Pod: o.halfFilled(run), Restore: run.Name})
		advice = wording.KeepClientsAwayIfRunning
	case run.LastWord.Reason == "ValidateFailed" && len(run.Jobs) == 0 && !run.Progressed:
		advice = wording.RefusedBeforeWriting
	case run.Phase != kubeblocks.Failed:
		p = p.Because(model.RestoreFailed, wording.RestoreJobFailed{Job: job, Restore: run.Name})
		advice = wording.OtherJobsAreMoot
	}
	p = p.Explain(model.CannotFinish, advice).Also(diagnose.LastWord(run, run.LastWord)).Run(kubectl.Describe(run))
	p = withMisfit(v, p, run).Also(wording.RemoveCauseAndRestore)
	pod := lists.Find(run.Pods, func(pod *store.Pod) bool { return pod.Finished() && pod.Owner.Name == failedJobOf(run) })
	if pod != nil {
		p = p.Run(kubectl.On("logs", store.KeyOf(pod), "--all-containers"))
	}
	return about(p, run.Group, run, pod)
}

// stalledJob returns a Job of the restore that does not get on, for another reason than the scheduler's.
func (o observation) stalledJob(v *view.View) (*kubeblocks.Run, *store.Job) {
	for _, run := range o.Runs {
		if job := lists.Find(run.Jobs, func(job *store.Job) bool { return diagnose.StallOfJob(v, job).Found() }); job != nil && !run.Deleting {
			return run, job
		}
	}
	return nil, nil
}

func explainStalledJob(v *view.View, o observation) model.Plan {
	run, job := o.stalledJob(v)
	p := diagnose.StallOfJob(v, job).Explain(v).About(nil, store.KeyOf(job))
	return about(p, run.Group, run, kubeblocks.CurrentPod(store.OwnedBy[*store.Pod](v.Snap, job.UID)))
}

// stalledStray returns a restore pod that does not get on, and whose Job or Restore is not to be seen.
func (o observation) stalledStray(v *view.View) *store.Pod {
	return lists.Find(o.Strays, func(pod *store.Pod) bool { return o.UnderWay() && diagnose.StallOf(v, pod).Found() })
}

// copiedAt returns when the last pod of a Restore finished its copy, if all have and their sidecars still run; or zero.
func copiedAt(run *kubeblocks.Run) store.Seconds {
	open := lists.Filter(run.Pods, (*store.Pod).Occupies)
	if !run.Serial && len(run.Jobs) < len(run.Targets) || slices.ContainsFunc(run.Pods, func(pod *store.Pod) bool { return pod.Node == "" }) {
		return 0
	}
	var last store.Seconds
	for _, pod := range open {
		if !pod.HeldOpen || pod.Status == nil || len(pod.Status.Containers) == 0 {
			return 0
		}
		for _, c := range lists.Filter(pod.Status.Containers, func(c store.ContainerStatus) bool { return c.Name != sidecar }) {
			if c.State != store.ContainerTerminated || c.ExitCode != 0 {
				return 0
			}
			last = max(last, c.Since)
		}
	}
	return last
}

func (o observation) heldOpenRun(v *view.View) *kubeblocks.Run {
	return lists.Find(slices.Concat(o.Runs, o.PostReady), func(run *kubeblocks.Run) bool {
		return copiedAt(run) != 0 && v.Elapsed(copiedAt(run), model.StallAfter)
	})
}

func explainHeldOpen(v *view.View, o observation) model.Plan {
	run := o.heldOpenRun(v)
	pod := lists.Find(run.Pods, (*store.Pod).Occupies)
	p := model.Blocking(model.RestoreHeldOpen, wording.RestoreHeldOpen{Pod: pod, Restore: run.Name, Sidecar: sidecar}).Dated(copiedAt(run)).
		Explain(model.NotScheduling, wording.SidecarAwaitsSignal)
	return about(p, run.Group, run, pod)
}

// unusableBackup returns a Backup that the Cluster asks for, that cannot be restored, and of which no Restore has been made.
func (o observation) unusableBackup(v *view.View) store.Key {
	if !o.UnderWay() || len(o.Runs)+len(o.PostReady) > 0 || !v.Elapsed(o.Cluster.Created, model.LongPatience) {
		return store.Key{}
	}
	keys := lists.Map(o.Cluster.Parts, func(part store.Part) store.Key { return o.BackupOf(part.Name) })
	return lists.Find(keys, func(key store.Key) bool {
		backup, _ := v.Snap.Get(key).(*store.Backup)
		return key.Kind == store.KindBackup && !kubeblocks.Usable(backup)
	})
}

// standsStill holds when KubeBlocks has for long had no Job at work for the restore, and no database pod shows why.
func (o observation) standsStill(v *view.View) bool {
	atWork := func(job *store.Job) bool { return !job.Finished }
	if !o.UnderWay() || slices.ContainsFunc(o.Strays, (*store.Pod).Occupies) {
		return false
	}
	if slices.ContainsFunc(store.OfCluster[*store.Job](v.Snap, o.Cluster.Namespace, o.Cluster.Name), atWork) {
		return false
	}
	for _, run := range slices.Concat(o.Runs, o.PostReady) {
		if slices.ContainsFunc(run.Jobs, atWork) {
			return false
		}
	}
	for _, workload := range store.OfCluster[*store.Workload](v.Snap, o.Cluster.Namespace, o.Cluster.Name) {
		if diagnose.StallOfWorkload(v, workload).Found() {
			return false
		}
	}
	return lists.Every(o.Databases, func(pod *store.Pod) bool { return pod.Ready }) && v.Elapsed(o.lastProgress(), diagnose.SilentFor)
}

func (o observation) lastProgress() store.Seconds {
	last := max(o.Cluster.Created, kubeblocks.LastChange(o.OwnPods()))
	for _, run := range slices.Concat(o.Runs, o.PostReady) {
		last = max(last, run.Created, run.Completed)
		for _, job := range run.Jobs {
			last = max(last, job.Created, job.FinishedAt)
		}
	}
	return last
}

func (o observation) unfinishedRun() *kubeblocks.Run {
	return lists.Find(slices.Concat(o.Runs, o.PostReady), func(run *kubeblocks.Run) bool { return run.Phase != kubeblocks.Completed })
}

func explainStandstill(v *view.View, o observation) model.Plan {
	cause := wording.RestoreStandsStill{Cluster: o.Cluster, For: o.Wait.For}
	if run := o.unfinishedRun(); run != nil {
		return about(diagnose.Unrecognised(v, run, run.LastWord, o.lastProgress(), cause), run.Group, run, nil)
	}
	for _, component := range o.Components {
		if component.LastWord.Reason != "" {
			return diagnose.Unrecognised(v, component, component.LastWord, o.lastProgress(), cause)
		}
	}
	return diagnose.Unrecognised(v, o.Cluster, o.Cluster.LastWord, o.lastProgress(), cause)
}

// awaited names the first thing that the restore is seen to wait for.
func (o observation) awaited() model.Wait {
	pods := o.RestorePods()
	for _, run := range o.PostReady {
		pods = append(pods, run.Pods...)
	}
	unready := lists.Filter(o.Databases, func(pod *store.Pod) bool { return !pod.Ready })
	pods = append(lists.Filter(pods, func(pod *store.Pod) bool { return !pod.Finished() }), unready...)
	switch run := o.unfinishedRun(); {
	case len(pods) > 0:
		return kubeblocks.WaitOf(pods[0])
	case run != nil:
		return model.WaitFor(o.lastProgress(), wording.Awaited{Name: run.Name, Step: wording.ToBeRestored})
	case len(o.Runs)+len(o.Databases) == 0:
		return model.WaitFor(o.lastProgress(), wording.UntilStarted)
	case len(o.Databases) == 0:
		return model.WaitFor(o.lastProgress(), wording.UntilDatabasePodsMade)
	}
	return model.WaitFor(o.lastProgress(), wording.UntilFinished)
}
