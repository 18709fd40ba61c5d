package admission

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// unstored stands in for the UID, and the name, that the API server has yet to give.
const unstored = "new"

// verdict is what a machine would do about a helper pod, had the scheduler turned it down.
type verdict struct {
	operation
	view *view.View
	pod  *store.Pod
	plan model.Plan
}

// freeHelper changes a helper pod, or a Job's template, that would be unschedulable and that the daemon would repair.
// The machines themselves are asked, so each guard of theirs holds here, safety rule 9 among them.
func (r *reviewer) freeHelper() {
	pod := r.turnedDown()
	selects := pod.Spec.NodeSelector[corev1.LabelHostname]
	if len(pod.Spec.Repulsions()) == 0 && (selects == "" || !kubeblocks.OwnedByKind(pod.Owner, store.KindRequest)) {
		return
	}
	r.readClaims(pod.Namespace, pod.Claims...)
	first := r.ask(pod)
	if !r.permitted(first.view, first.operation, first.plan) {
		return
	}
	var mutation model.Mutation
	placing := first
	if first.plan.Next.Verb == model.ReplaceHelper {
		mutation.Hostname = first.plan.Next.Node
		if !slices.Contains(first.plan.Needs, model.Place) {
			r.mutate(first.operation, model.HostnameCorrected, mutation, first.plan.Cause, wording.PodMutated(mutation))
			return
		}
		placing = r.ask(view.Pinned(pod, mutation.Hostname))
		if !r.permitted(placing.view, placing.operation, placing.plan) {
			return
		}
	}
	waiver, works := placing.waiver()
	// A template serves each retry too, by when one node may no longer do. That Job's pod gets its own review.
	if !works || r.Job != nil && waiver.Hostname != "" {
		return
	}
	waiver.Hostname = cmp.Or(waiver.Hostname, mutation.Hostname)
	r.mutate(placing.operation, model.RuleWaived, waiver, placing.cause(), wording.PodMutated(waiver))
}

// cause names a Job's pod by its Job, since it has no name of its own yet.
func (found verdict) cause() model.Phrase {
	if kubeblocks.OwnedByKind(found.pod.Owner, store.KindJob) {
		return wording.OfJobsPod{Cause: found.plan.Cause, Pod: found.pod}
	}
	return found.plan.Cause
}

// turnedDown returns the pod as it would be stored once the scheduler had found it no node.
func (r *reviewer) turnedDown() *store.Pod {
	pod := view.On(r.Pod, "")
	pod.UID, pod.Created = unstored, store.Seconds(r.Now.Unix())
	pod.Phase, pod.Unschedulable = corev1.PodPending, true
	if r.Job != nil {
		pod.Name, pod.Owner = r.Job.Name+"-"+unstored, &store.Owner{Kind: store.KindJob, Name: r.Job.Name, UID: unstored}
	}
	return pod
}

// ask steps the operations that the pod is part of. It returns the first verdict that is about placing or replacing
// that very pod, or that refuses to. If there is none, the plan is empty.
func (r *reviewer) ask(pod *store.Pod) verdict {
	facts := []store.Fact{r.withoutBindingClaims(pod)}
	if r.Job != nil {
		job := *r.Job
		job.UID, job.Created = unstored, pod.Created
		facts = append(facts, &job)
	}
	shown := r.view(model.ID{}, facts...)
	pod, machines := facts[0].(*store.Pod), r.machines()
	if shown.Fits(shown.World(), pod).Any() {
		return verdict{}
	}
	for _, id := range operationsOf(machines, shown.Snap, r.lineOfOwners(shown.Snap, pod)) {
		v := view.New(shown.Snap, r.Now)
		v.Settings, v.ID = r.settings, id
		name, result := step(machines, v)
		r.readObjects(slices.DeleteFunc(slices.Clone(result.Chain), r.isUnstoredJob)...)
		p := result.Plan
		if result.Pod != pod || p.Refusal == "" && !placesOrReplaces(p) {
			continue
		}
		// The rest of that rule's proof is about room on one node, which is slow to read and which the scheduler will check.
		if p.Next != nil && p.Reason != model.ControllerRule {
			r.readProof(p.Next, pod)
		}
		return verdict{operation{id, name, result.Scope}, v, pod, p}
	}
	return verdict{}
}

func (r *reviewer) isUnstoredJob(key store.Key) bool {
	return r.Job != nil && key == store.KeyOf(r.Job)
}

// withoutBindingClaims leaves out of a Job's pod the claims that will bind by themselves in a moment, as a repository's
// pre-check has one. Until then they hide every other cause. A restore's pod keeps them, since they hold a database.
func (r *reviewer) withoutBindingClaims(pod *store.Pod) *store.Pod {
	if !kubeblocks.OwnedByKind(pod.Owner, store.KindJob) || pod.Labels.Has(store.LabelRestore) {
		return pod
	}
	trimmed := *pod
	trimmed.Claims = lists.Filter(pod.Claims, func(name string) bool {
		claim := store.Get[*store.Claim](r.snap, pod.Namespace, name)
		if claim == nil || claim.Bound {
			return true
		}
		class := store.Get[*store.StorageClass](r.snap, "", claim.Class)
		return class != nil && class.WaitsForPod
	})
	return &trimmed
}

// lineOfOwners returns a pod with its Job, Restore and request, as far as it has them. Each may be a moment old, so
// each is read live.
func (r *reviewer) lineOfOwners(snap *store.Snapshot, pod *store.Pod) []store.Fact {
	line, owner := []store.Fact{pod}, pod.Owner
	for _, kind := range []store.Kind{store.KindJob, store.KindRestore, store.KindRequest} {
		if !kubeblocks.OwnedByKind(owner, kind) {
			continue
		}
		key := store.Key{Kind: kind, Namespace: pod.Namespace, Name: owner.Name}
		if !r.isUnstoredJob(key) {
			r.readObjects(key)
		}
		switch f := snap.Get(key).(type) {
		case *store.Job:
			line, owner = append(line, f), f.Owner
		case *store.Restore:
			line, owner = append(line, f), f.Owner
		case *store.Request:
			line = append(line, f)
		}
	}
	return line
}

func operationsOf(machines []machine.Runner, snap *store.Snapshot, facts []store.Fact) []model.ID {
	var ids []model.ID
	for _, f := range facts {
		for _, m := range machines {
			ids = append(ids, lists.Filter(m.Opens(snap, f), func(id model.ID) bool { return !slices.Contains(ids, id) })...)
		}
	}
	return ids
}

// step runs the first machine that takes an interest in an operation, with no controls.
func step(machines []machine.Runner, v *view.View) (model.Machine, machine.StepEnd) {
	for _, m := range machines {
		if !m.Follows(v.ID.Kind) {
			continue
		}
		if result := m.Step(v, "", func(_ machine.Scope, p model.Plan) model.Plan { return p }); result.Interest != machine.Gone {
			return m.Name(), result
		}
	}
	return "", machine.StepEnd{}
}

func placesOrReplaces(p model.Plan) bool {
	return p.Repairs() && p.Next != nil && (p.Hold != nil || p.Next.Verb == model.ReplaceHelper)
}

// waiver turns the daemon's choice of a node into a change of the pod. It does not work if another pod's rule is what
// blocks: only a Binding gets past that.
func (found verdict) waiver() (m model.Mutation, works bool) {
	v, pod := found.view, found.pod
	if found.plan.Hold == nil {
		return m, false
	}
	chosen := v.Check(v.World(), pod, found.plan.Hold.Node)
	var kept []corev1.PodAffinityTerm
	for i, term := range pod.Spec.Repulsions() {
		blocks := func(b placement.Blocker) bool {
			return b.Reason == placement.PodAntiAffinity && equality.Semantic.DeepEqual(*b.Term, term)
		}
		if slices.ContainsFunc(chosen.Blockers, blocks) {
			m.Waived = append(m.Waived, i)
		} else {
			kept = append(kept, term)
		}
	}
	if len(m.Waived) == 0 {
		return m, false
	}
	freed := view.WithSpec(pod, func(spec *store.PodSpec) {
		spec.Affinity = spec.Affinity.DeepCopy()
		spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution = kept
	})
	open := v.Fits(v.World(), freed).Fitting().NodeNames()
	switch hostname := chosen.Node.Hostname(); {
	case !slices.Contains(open, chosen.Node.Name):
		return m, false
	case found.provenOnEach(open):
		return m, true
	default:
		m.Hostname = hostname
		return m, hostname != "" && len(v.NodesLabelled(hostname)) == 1
	}
}

// provenOnEach reports whether the proof holds whichever of some nodes the scheduler takes. That of a rebuild is for
// one node, where the new volumes will be. That of the controllers' rule is for all where only controllers set it off.
func (found verdict) provenOnEach(nodes []string) bool {
	v := found.view
	byControllers := func(b placement.Blocker) bool {
		return lists.Every(b.Pods, func(p *store.Pod) bool { return p.Controller })
	}
	if found.plan.Reason == model.ControllerRule {
		return len(v.FitsAmong(v.World(), found.pod, nodes).BlockedOnlyBy(byControllers)) == len(nodes)
	}
	return len(nodes) == 1 && found.pod.Spec.NodeSelector[corev1.LabelHostname] != ""
}
