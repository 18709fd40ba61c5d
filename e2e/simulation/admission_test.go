package simulation

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/internal/admit"
	"github.com/berth/berth/internal/protocol"
	"github.com/berth/berth/store"
)

var (
	webhookAbsent     = fault("an object is created while berth is down or has not synced")
	reviewTimedOut    = fault("a review's live read fails, and the object passes unchanged")
	reviewLagged      = fault("an object is changed at admission while the informers lag")
	reviewCorrected   = fault("a review's live read shows what the informers do not")
	slippedThrough    = fault("the daemon writes in a run with the webhook")
	admittedPinned    = fault("admission pins a replacement")
	admittedCorrected = fault("admission corrects a hostname")
	admittedWaived    = fault("admission takes a rule out of a helper")
	admittedRenamed   = fault("admission renames a Cluster's selectors")
	admittedKept      = fault("admission keeps them against the old manifest")
)

// hasWebhook holds for a third of each scenario's seeds.
func hasWebhook(round int) bool { return round%3 == 1 }

// deployEarly has berth, in most runs with a webhook, ready before the scenario creates its first object.
func (w *world) deployEarly() {
	if w.webhook && !w.berth.deployed && w.chance(0.8) {
		w.planFaults()
		w.startBerth()
		w.berth.synced = true
		w.berth.turn()
	}
}

// Review implements loop.ReviewRecorder.
func (p *process) Review(changes []store.Change, review model.Review, decisions []model.Decision) {
	if p.writer != nil {
		p.writer.Review(changes, review, decisions)
	}
}

// ask puts a review to berth. It takes no time, so the live reads see the world that the object then enters.
// With no answer, the object passes unchanged.
func (w *world) ask(review model.Review) (mutation *model.Mutation, answered bool) {
	if !w.webhook {
		return nil, false
	}
	w.deployEarly()
	p := w.berth.process
	if p == nil || !p.synced {
		w.saw(webhookAbsent)
		return nil, false
	}
	reviewer := admit.Reviewer{Settings: w.settings, Loop: p.Loop, Read: w.readForReview}
	review.Now = w.now
	reviewed, err := reviewer.Decide(context.Background(), review)
	if err != nil {
		return nil, false
	}
	p.Record(reviewed)
	if len(reviewed.Live) > 0 {
		w.saw(reviewCorrected)
	}
	for _, d := range reviewed.Decisions {
		w.tracef("admission, %s: %s %s: %s", d.Operation, d.Notice.Class, d.Notice.Reason, d.Notice.Message)
	}
	mutation, _ = admit.Mutation(reviewed.Decisions)
	if mutation != nil && !p.upToDate() {
		w.saw(reviewLagged)
	}
	return mutation, true
}

func (w *world) readForReview(_ context.Context, reads []model.Read) ([]protocol.ReadResult, error) {
	if len(reads) > 0 && w.inject(reviewTimedOut, 0.05) {
		return nil, context.DeadlineExceeded
	}
	answers := make([]protocol.ReadResult, len(reads))
	for i, read := range reads {
		answers[i].Facts = w.asWrite(model.Action{}).read(read)
	}
	return answers, nil
}

// asWrite lets the checks on a write judge a change at admission. No window excuses one.
func (w *world) asWrite(action model.Action) *task { return &task{world: w, action: &action} }

// admitPod returns the spec with which a pod, or a Job's template, is stored.
func (w *world) admitPod(job *store.Job, pod store.Pod, truth podTruth) *store.PodSpec {
	if pod.Node != "" || truth.purpose == bystander {
		return pod.Spec
	}
	mutation, answered := w.ask(model.Review{Job: job, Pod: new(pod)})
	if mutation == nil {
		if answered && w.berth.upToDate() {
			w.checkNothingToPrevent(&pod, truth)
		}
		return pod.Spec
	}
	changed := pod
	changed.Spec = mutated(pod.Spec, mutation)
	w.checkAdmitted(&pod, &changed, truth)
	if again, _ := w.ask(model.Review{Job: job, Pod: new(changed)}); again != nil {
		w.fail(admitsOnce, "pod %s is changed again: %s", pod.Name, asJSON(again))
	}
	return changed.Spec
}

func mutated(spec *store.PodSpec, mutation *model.Mutation) *store.PodSpec {
	if mutation.Hostname != "" {
		spec = selecting(spec, mutation.Hostname)
	}
	spec = new(*spec)
	spec.Affinity = spec.Affinity.DeepCopy()
	for _, i := range slices.Backward(mutation.Waived) {
		spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution = slices.Delete(spec.Repulsions(), i, i+1)
	}
	return spec
}

func (w *world) checkAdmitted(pod, changed *store.Pod, truth podTruth) {
	if w.goal.forbidden != "" {
		w.fail(w.goal.forbidden, "pod %s is changed at admission", pod.Name)
	}
	open := where(all[*store.Node](w), func(node *store.Node) bool { return w.barred(changed, node) == "" })
	switch selected := pod.Spec.NodeSelector[corev1.LabelHostname]; {
	case len(changed.Spec.Repulsions()) < len(pod.Spec.Repulsions()):
		w.saw(admittedWaived)
	case selected == "":
		w.saw(admittedPinned)
	default:
		w.saw(admittedCorrected)
	}
	for _, node := range open {
		for _, other := range w.repellers(pod, node, placed) {
			if avoids(pod, other) && !avoids(changed, other) && (truth.accidental == nil || !truth.accidental(other)) {
				w.fail(usersRuleKept, "pod %s may now run beside %s", pod.Name, other.Name)
			}
		}
	}
	switch truth.purpose {
	case rebuildHelper:
		w.asWrite(model.Action{}).checkVolumeMayGo()
	case database:
		w.checkPinnedAtAdmission(changed)
	}
}

func (w *world) checkPinnedAtAdmission(pod *store.Pod) {
	r := w.rebuild
	if r == nil || !r.running() || pod.Name != r.successor {
		w.fail(provenFirst, "pod %s is pinned, and is no replacement of an unfinished rebuild", pod.Name)
		return
	}
	// A claim that is still binding bars every node for the moment, as does one whose network volume is being made.
	settled := *pod
	settled.Claims = where(pod.Claims, func(name string) bool {
		claim := get[*store.Claim](w, name)
		return claim == nil || claim.Bound || claim.Class != network
	})
	if bar := w.barred(&settled, get[*store.Node](w, r.target)); bar != "" && bar != "a claim that is not ready" {
		w.fail(provenFirst, "pod %s is pinned, and kept off its target by %s", pod.Name, bar)
	}
}

// checkNothingToPrevent judges a pod that a berth which had seen every change let through as it was.
func (w *world) checkNothingToPrevent(pod *store.Pod, truth podTruth) {
	r := w.rebuild
	if truth.purpose != database || r == nil || !r.inPlace || !r.replacing || !r.running() || pod.Name != r.successor {
		return
	}
	target := get[*store.Node](w, r.target)
	fits := w.hasRoom(pod, target, placed) && len(w.repellers(pod, target, placed)) == 0
	if unfinished := r.liveRequest().Rebuilds[0].Stage != store.StageSucceeded; fits && unfinished && len(pod.Spec.NodeSelector) == 0 {
		w.fail(getsPrevented, "pod %s is admitted without its pin", pod.Name)
	}
}

// define gives a Cluster's components a definition, without which their pods cannot be foreseen.
func (w *world) define(cluster *store.Cluster) {
	if w.webhook {
		create(w, &store.ComponentDefinition{Meta: store.Meta{Name: definition}})
		for _, part := range cluster.Parts {
			part.Spec.Definition = definition
		}
	}
}

// admitCluster changes a new Cluster in place. If that renames its rules, the old manifest is applied again later.
func (w *world) admitCluster(cluster *store.Cluster) {
	manifest := *cluster
	mutation, _ := w.ask(model.Review{Cluster: new(manifest)})
	if mutation == nil {
		return
	}
	w.saw(admittedRenamed)
	w.asWrite(model.Action{Edits: mutation.Edits}).checkRewrite(cluster)
	cluster.Policies = withEdits(cluster.Policies, mutation.Edits)
	if again, _ := w.ask(model.Review{Cluster: new(*cluster)}); again != nil {
		w.fail(admitsOnce, "the Cluster is changed again: %s", asJSON(again))
	}
	w.after(w.upTo(time.Minute), func() { w.applyAgain(manifest, mutation) })
}

// applyAgain stores nothing: the model does not roll pods, so it cannot follow an update that berth has missed.
func (w *world) applyAgain(manifest store.Cluster, renaming *model.Mutation) {
	stored := get[*store.Cluster](w, manifest.Name)
	manifest.Meta = stored.Meta
	kept, answered := w.ask(model.Review{Cluster: &manifest, Stored: stored, Renamed: renaming.Renamed})
	switch {
	case !answered:
	case kept == nil || asJSON(withEdits(manifest.Policies, kept.Edits)) != asJSON(stored.Policies):
		w.fail(getsPrevented, "the old manifest changes the Cluster's rules")
	default:
		w.saw(admittedKept)
	}
}

func withEdits(policies []store.PlacedPolicy, edits []model.Edit) []store.PlacedPolicy {
	policies = slices.Clone(policies)
	for i := range policies {
		policies[i].Policy = rewritten(policies[i], edits)
	}
	return policies
}

// checkRenameWasAllowed comes once the scenario has said what it forbids. Renaming a rule that blocks nothing is
// what admission is for, though it is no business of the daemon's.
func (w *world) checkRenameWasAllowed() {
	if forbidden := w.goal.forbidden; w.seen[admittedRenamed] && forbidden != "" && forbidden != healthyUntouched {
		w.fail(forbidden, "the Cluster's rules were renamed at admission")
	}
}
