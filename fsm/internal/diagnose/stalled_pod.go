package diagnose

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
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
			return adviseOnClaim(v, model.Blocking(model.VolumeNotProvisioned,
				model.Textf("Pod %s cannot start, because no volume has been made for its claim %s.", pod.Name, claim.Name)), claim)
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
	return model.Blocking(model.SnapshotElsewhere,
		model.Textf("Pod %s waits for the claim %s, which is to be made from the snapshot %s in the node-local StorageClass %s.",
			pod.Name, claim.Name, claim.Source.Name, claim.Class)).
		Explain(model.NeedsPerson, model.Textf(LocalSnapshotAdvice))
}

var provisioningFailures = []string{"ProvisioningFailed", "VolumePopulateFailed"}

// adviseOnClaim says who should have made a claim's volume, and what that has reported.
func adviseOnClaim(v *view.View, p model.Plan, claim *store.Claim) model.Plan {
	p = p.Explain(model.NotScheduling, model.Textf("The claim names no StorageClass that makes volumes, so it needs an existing one."))
	if class := store.Get[*store.StorageClass](v.Snap, "", claim.Class); class != nil && class.Dynamic() {
		p = p.Explain(model.NotScheduling,
			model.Textf("The provisioner %s of the StorageClass %s should make it.", class.Provisioner, class.Name))
		if report := Reported(v, claim, provisioningFailures...); report != "" {
			p = p.Also(model.Textf("%s", report))
		} else {
			p = p.Also(model.Textf("berth sees no error from it, so check that it is running."))
			if claim.Source != nil {
				p.Verdict = model.Undecided
				p = p.Also(model.Textf("It may also still be copying %s %s.", claim.Source.Kind, claim.Source.Name))
			}
		}
	}
	return p.Run(kubectl.Describe(claim))
}

func explainNeverScheduled(pod *store.Pod) model.Plan {
	p := model.Blocking(model.PodNotScheduled, model.Textf("Pod %s has no node, and no scheduler has turned it down.", pod.Name))
	if slices.Contains(pod.Spec.Unmodelled, "schedulingGates") {
		return p.Explain(model.NotScheduling, model.Textf("It has a scheduling gate, which whoever set it must remove.")).
			Run(kubectl.Describe(pod))
	}
	scheduler := pod.Spec.SchedulerName
	if scheduler == "" {
		scheduler = corev1.DefaultSchedulerName
	}
	return p.Explain(model.Undecided, model.Textf("Check that its scheduler, %s, is running. The pod's Events may say more.", scheduler)).
		Run(kubectl.Describe(pod))
}

// stallOfEndedPod finds a pod that should have gone, or that has failed and has not been replaced.
func stallOfEndedPod(v *view.View, pod *store.Pod) Stall {
	switch {
	case pod.Deleting && pod.DeletedAt != 0 && v.Elapsed(pod.DeletedAt, SilentFor):
		return stall(pod.DeletedAt, func(v *view.View) model.Plan {
			return model.Blocking(model.PodNotTerminating,
				model.Textf("Pod %s has been told to stop and is still there, so nothing takes its place.", pod.Name)).
				Explain(model.Undecided,
					model.Textf("It may have a long grace period or a finalizer, or the kubelet on %s may be unable to stop it.", pod.Node)).
				Also(model.Textf("%s", Reported(v, pod, "FailedKillPod"))).Run(kubectl.Describe(pod))
		})
	case !pod.Deleting && pod.Phase == corev1.PodFailed && pod.Status != nil && v.Elapsed(kubeblocks.NotReadySince(pod), FailingFor):
		return stall(kubeblocks.NotReadySince(pod), func(v *view.View) model.Plan {
			advice := "Deleting the pod keeps its volumes, and its owner then makes another."
			if warning := startsEmpty(v, pod); warning != "" {
				advice = "Think before you delete it: " + warning
			}
			return model.Blocking(model.PodFailed, model.Textf("Pod %s has failed on %s (%s), and has not been replaced.",
				pod.Name, pod.Node, cmp.Or(pod.Status.Reason, "no reason given"))).
				Explain(model.NotScheduling, model.Textf("Its status says why. %s", advice)).
				Also(model.Textf("%s", Reported(v, pod, "Evicted"))).Run(kubectl.Describe(pod))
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
			return model.Blocking(model.VolumeNotMounted,
				model.Textf("Pod %s is on %s and cannot start, because one of its volumes cannot be mounted.",
					pod.Name, pod.Node)).
				Explain(model.NotScheduling, model.Textf("%s", Reported(v, pod, mountFailures...))).Run(kubectl.Describe(pod))
		})
	case Warning(v, pod, sandboxFailures...) != nil:
		return stall(since, func(v *view.View) model.Plan {
			return model.Blocking(model.PodNotStarting,
				model.Textf("Pod %s cannot start, because the kubelet on %s cannot set it up.", pod.Name, pod.Node)).
				Explain(model.NotScheduling, model.Textf("%s", Reported(v, pod, sandboxFailures...))).Run(kubectl.Describe(pod))
		})
	}
	return Stall{}
}

func explainHeldDisk(pod *store.Pod, held placement.Blocker) model.Plan {
	holder := held.Pods[0]
	p := model.Blocking(model.Reason(held.Reason), model.Textf("Pod %s is on %s and cannot attach the claim %s, which pod %s holds on %s.",
		pod.Name, pod.Node, held.Object.Name, holder.Name, holder.Node))
	if kubeblocks.IsDatabasePod(holder) {
		return p.Explain(model.NeedsPerson,
			model.Textf("That pod is a database replica, so leave it running. This pod can start only on %s.", holder.Node))
	}
	if holder.Deleting || kubeblocks.OwnedByKind(holder.Owner, store.KindJob) {
		return p.Explain(model.Undecided, model.Textf("That pod should end by itself, and this one then starts. See that it is getting on.")).
			Run(kubectl.Describe(holder))
	}
	return p.Explain(model.NeedsPerson, model.Textf("Stop that pod to free the disk. berth does not, because if it is a continuous backup, "+
		"stopping it interrupts log archiving.")).Run(kubectl.Delete(holder))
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
			return model.Blocking(model.PodNotStarting, model.Textf("Pod %s is still in its init container %s.", pod.Name, running.Name)).
				Explain(model.Undecided, model.Textf("berth cannot tell whether that is at work or waiting for something. Its log will say.")).
				Run(kubectl.Logs(pod, running.Name, false))
		case running.Name != "":
			return model.Blocking(model.PodNotReady, model.Textf("Pod %s is running on %s, but its container %s is not Ready.",
				pod.Name, pod.Node, running.Name)).
				Explain(model.Undecided, model.Textf("berth cannot tell whether it is still loading data. Its log will say.")).
				Also(model.Textf("%s", Reported(v, pod, "Unhealthy"))).
				Also(model.Textf("%s", whatIsAtStake(v, pod))).
				Run(kubectl.Logs(pod, running.Name, false))
		case pod.Started:
			return model.Blocking(model.PodNotReady, model.Textf("Pod %s is on %s and is not Ready.", pod.Name, pod.Node)).
				Explain(model.Undecided, model.Textf("Its containers show no error. Its conditions and Events may say why.")).Run(kubectl.Describe(pod))
		}
		return model.Blocking(model.PodNotStarting, model.Textf("Pod %s is on %s, but none of its containers has started.", pod.Name, pod.Node)).
			Explain(model.Undecided, model.Textf("It may be pulling a large image, or be unable to mount a volume.")).
			Also(model.Textf("%s", Reported(v, pod))).Run(kubectl.Describe(pod))
	})
}
