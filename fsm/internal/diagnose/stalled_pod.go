package diagnose

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// Stall is a sign that something is not getting on, other than the scheduler's word on a pod. The zero Stall is none.
// An observation holds one, so that a guard can ask whether there is any and a handler what it means.
type Stall struct {
	explain func(*view.View) model.Plan
}

func stall(since store.Seconds, explain func(*view.View) model.Plan) Stall {
	return Stall{func(v *view.View) model.Plan { return explain(v).Dated(since) }}
}

// Found reports whether there is a stall.
func (s Stall) Found() bool { return s.explain != nil }

// Explain gives the cause of a stall and the advice.
func (s Stall) Explain(v *view.View) model.Plan { return s.explain(v) }

// StallOf looks for a sign that a pod, which may be nil, is not getting on.
func StallOf(v *view.View, pod *store.Pod) Stall {
	switch {
	case pod == nil || pod.Phase == corev1.PodSucceeded:
		return Stall{}
	case pod.Node == "":
		return stallWithoutNode(v, pod)
	}
	for _, look := range []func(*view.View, *store.Pod) Stall{stallOfNode, stallOfEndedPod, stallOfContainer, stallOfStart, stallInSilence} {
		if found := look(v, pod); found.Found() {
			return found
		}
	}
	return Stall{}
}

func stallWithoutNode(v *view.View, pod *store.Pod) Stall {
	if pod.Deleting || pod.Finished() || !v.Elapsed(pod.Created, FailingFor) {
		return Stall{}
	}
	claims := v.ClaimsOf(pod)
	if claim := LocalSnapshot(v, claims); claim != nil {
		return stall(pod.Created, func(*view.View) model.Plan { return explainLocalSnapshot(pod, claim) })
	}
	waiting := lists.Filter(claims, func(claim *store.Claim) bool { return !claim.Bound && claim.Volume == "" })
	claim := lists.Find(waiting, func(claim *store.Claim) bool { return Warning(v, claim, provisioningFailures...) != nil })
	silent := !pod.Stuck() && pod.Status != nil && v.Elapsed(pod.Created, model.StallAfter)
	if claim == nil && silent {
		claim = lists.Find(waiting, func(claim *store.Claim) bool { return unanswered(v, pod, claim) })
	}
	switch {
	case claim != nil:
		return stall(max(pod.Created, claim.Created), func(v *view.View) model.Plan {
			return adviseOnClaim(v, model.Blocking(model.VolumeNotProvisioned, wording.VolumeNotMade{Pod: pod, Claim: claim}), claim)
		})
	case !silent || slices.ContainsFunc(waiting, func(claim *store.Claim) bool { return claim.SelectedNode != "" }):
		return Stall{} // filling a volume from a snapshot or a Backup may take hours
	}
	return stall(pod.Created, func(*view.View) model.Plan { return explainNeverScheduled(pod) })
}

// unanswered holds for a claim that the scheduler has handed to its provisioner, and that should have a volume by now.
// A provisioner that gives up takes the selected node away again, and a Backup is copied by a Job that speaks for itself.
func unanswered(v *view.View, pod *store.Pod, claim *store.Claim) bool {
	switch {
	case claim.Source == nil:
		return claim.SelectedNode != "" || pod.Status.Scheduled != 0 && len(pod.Spec.Unmodelled) == 0
	case claim.SelectedNode == "" || claim.Source.Kind == store.KindBackup:
		return false
	}
	return v.Elapsed(max(pod.Created, claim.Created), CopyingFor)
}

func explainLocalSnapshot(pod *store.Pod, claim *store.Claim) model.Plan {
	return model.Blocking(model.SnapshotElsewhere, wording.AwaitsLocalSnapshot{Pod: pod, Claim: claim}).
		Explain(model.NeedsPerson, wording.SnapshotIsLocal)
}

var provisioningFailures = []string{"ProvisioningFailed", "VolumePopulateFailed"}

// adviseOnClaim says who should have made a claim's volume, and what that has reported.
func adviseOnClaim(v *view.View, p model.Plan, claim *store.Claim) model.Plan {
	p = p.Explain(model.NotScheduling, wording.ClassMakesNoVolumes)
	if class := store.Get[*store.StorageClass](v.Snap, "", claim.Class); class != nil && class.Dynamic() {
		p = p.Explain(model.NotScheduling, wording.ProvisionerShouldMake{Class: class})
		if report := Reported(v, claim, provisioningFailures...); report != nil {
			p = p.Also(report)
		} else {
			p = p.Also(wording.CheckProvisioner)
			if claim.Source != nil {
				p.Verdict = model.Undecided
				p = p.Also(wording.MayBeCopying{Claim: claim})
			}
		}
	}
	return p.Run(kubectl.Describe(claim))
}

func explainNeverScheduled(pod *store.Pod) model.Plan {
	p := model.Blocking(model.PodNotScheduled, wording.NeverScheduled{Pod: pod})
	if slices.Contains(pod.Spec.Unmodelled, "schedulingGates") {
		return p.Explain(model.NotScheduling, wording.SchedulingGated).Run(kubectl.Describe(pod))
	}
	return p.Explain(model.Undecided, wording.CheckScheduler{Pod: pod}).Run(kubectl.Describe(pod))
}

// stallOfEndedPod finds a pod that should have gone, or that has failed and has not been replaced.
func stallOfEndedPod(v *view.View, pod *store.Pod) Stall {
	switch {
	case pod.Deleting && pod.DeletedAt != 0 && v.Elapsed(pod.DeletedAt, SilentFor):
		return stall(pod.DeletedAt, func(v *view.View) model.Plan {
			return model.Blocking(model.PodNotTerminating, wording.NotTerminating{Pod: pod}).
				Explain(model.Undecided, wording.SlowToStop{Pod: pod}).Also(Reported(v, pod, "FailedKillPod")).Run(kubectl.Describe(pod))
		})
	case !pod.Deleting && pod.Phase == corev1.PodFailed && pod.Status != nil && v.Elapsed(kubeblocks.NotReadySince(pod), FailingFor):
		return stall(kubeblocks.NotReadySince(pod), func(v *view.View) model.Plan {
			return model.Blocking(model.PodFailed, wording.FailedPod{Pod: pod}).
				Explain(model.NotScheduling, wording.DeleteFailedPod{Risk: startsEmpty(v, pod)}).
				Also(Reported(v, pod, "Evicted")).Run(kubectl.Describe(pod))
		})
	}
	return Stall{}
}

var (
	mountFailures   = []string{"FailedMount", "FailedAttachVolume", "FailedMapVolume"}
	sandboxFailures = []string{"FailedCreatePodSandBox", "FailedCreatePodContainer", "NetworkNotReady"}
)

// stallOfStart finds a bound pod of which no container has started, and for which a cause is known.
func stallOfStart(v *view.View, pod *store.Pod) Stall {
	since := kubeblocks.BoundAt(pod)
	if pod.Started || pod.Deleting || !v.Elapsed(since, FailingFor) {
		return Stall{}
	}
	if held := lists.Find(v.Check(v.World(), pod, pod.Node).Blockers, view.Is(placement.AttachedElsewhere)); len(held.Pods) > 0 {
		return stall(since, func(*view.View) model.Plan { return explainHeldDisk(pod, held) })
	}
	// A disk that moves between nodes draws such Events for some minutes, and then attaches.
	const attachingFor = 3 * time.Minute
	switch {
	case !v.Elapsed(since, attachingFor):
	case Warning(v, pod, mountFailures...) != nil:
		return stall(since, func(v *view.View) model.Plan {
			return model.Blocking(model.VolumeNotMounted, wording.VolumeNotMounted{Pod: pod}).
				Explain(model.NotScheduling, Reported(v, pod, mountFailures...)).Run(kubectl.Describe(pod))
		})
	case Warning(v, pod, sandboxFailures...) != nil:
		return stall(since, func(v *view.View) model.Plan {
			return model.Blocking(model.PodNotStarting, wording.SandboxFailing{Pod: pod}).
				Explain(model.NotScheduling, Reported(v, pod, sandboxFailures...)).Run(kubectl.Describe(pod))
		})
	}
	return Stall{}
}

func explainHeldDisk(pod *store.Pod, held placement.Blocker) model.Plan {
	holder := held.Pods[0]
	p := model.Blocking(model.Reason(held.Reason), wording.DiskHeld{Pod: pod, Holder: holder, Claim: held.Object.Name})
	if kubeblocks.IsDatabasePod(holder) {
		return p.Explain(model.NeedsPerson, wording.HolderIsReplica{Holder: holder})
	}
	if holder.Deleting || kubeblocks.OwnedByKind(holder.Owner, store.KindJob) {
		return p.Explain(model.Undecided, wording.HolderWillEnd).Run(kubectl.Describe(holder))
	}
	return p.Explain(model.NeedsPerson, wording.StopDiskHolder).Run(kubectl.Delete(holder))
}

// stallInSilence finds a pod that has been starting for long with no error. A Job's pod that is at work may take any time.
func stallInSilence(v *view.View, pod *store.Pod) Stall {
	helper := kubeblocks.OwnedByKind(pod.Owner, store.KindJob) || kubeblocks.OwnedByKind(pod.Owner, store.KindRequest)
	since := kubeblocks.NotReadySince(pod)
	if pod.Ready || pod.Deleting || pod.Finished() || pod.Status == nil || helper && kubeblocks.HasRun(pod) || !v.Elapsed(since, SilentFor) {
		return Stall{}
	}
	running := lists.Find(pod.Status.Containers, func(c store.ContainerStatus) bool { return c.State == store.ContainerRunning && !c.Ready })
	if helper && running.Name != "" {
		return Stall{} // an init container that copies data
	}
	return stall(since, func(v *view.View) model.Plan {
		switch {
		case running.Init:
			return model.Blocking(model.PodNotStarting, wording.StillInInit{Pod: pod, Container: running}).
				Explain(model.Undecided, wording.InitMayBeAtWork).Run(kubectl.Logs(pod, running.Name, false))
		case running.Name != "":
			return model.Blocking(model.PodNotReady, wording.ContainerNotReady{Pod: pod, Container: running}).
				Explain(model.Undecided, wording.MayBeLoading).Also(Reported(v, pod, "Unhealthy")).Also(whatIsAtStake(v, pod)).
				Run(kubectl.Logs(pod, running.Name, false))
		case pod.Started:
			return model.Blocking(model.PodNotReady, wording.PodNotReady{Pod: pod}).
				Explain(model.Undecided, wording.NoContainerError).Run(kubectl.Describe(pod))
		}
		return model.Blocking(model.PodNotStarting, wording.NothingStarted{Pod: pod}).Explain(model.Undecided, wording.MayBePulling).
			Also(Reported(v, pod)).Run(kubectl.Describe(pod))
	})
}
