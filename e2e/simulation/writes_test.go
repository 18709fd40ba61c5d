package simulation

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// checkWrite judges a write that the API server is about to accept.
func (t *task) checkWrite(object store.Fact) {
	a := t.action
	t.checkAllowed()
	t.verbs[a.Verb] = true
	same := repeat{t.operation, a.Verb, a.Object.Name + fmt.Sprint(a.Edits)}
	// A try that follows a lost reply belongs to the same attempt.
	if !t.applied {
		t.applied = true
		t.repeats[same]++
	}
	if t.repeats[same] > t.charges[t.operation] && !a.IsStep() {
		t.fail(capped, "%s has made this write %d times in %d attempts: %s",
			t.operation, t.repeats[same], t.charges[t.operation], a.Describe())
	}
	pod, _ := object.(*store.Pod)
	switch kind := object.Kind(); {
	case a.Verb == model.HoldPods, a.Verb == model.ReleasePod, a.Verb == model.RemoveBudget:
		t.checkBudget()
	case t.recovery != nil && (a.IsStep() || a.Verb == model.BeginMove):
		t.checkStep(object)
	case a.Verb == model.SelectNode && kind == store.KindClaim:
		t.checkSelection(object.(*store.Claim))
	case a.Verb == model.Bind && pod != nil:
		t.checkBinding(pod)
	case a.Verb == model.AddToleration && pod != nil:
		if !t.pods[pod.UID].lendable || !slices.Equal(a.Tolerations, []corev1.Toleration{toleration}) {
			t.fail(usersRuleKept, "pod %s gets a toleration that its workload lacks", pod.Name)
		}
	case a.Verb == model.RewritePolicy && kind == store.KindCluster:
		t.checkRewrite(object.(*store.Cluster))
	case a.Verb == model.DeleteRestore && kind == store.KindRestore:
		t.checkRestoreDeletion(object.(*store.Restore))
	case (a.Verb == model.WritePin || a.Verb == model.ReleasePin) && kind == store.KindWorkload:
		t.checkPin()
	case a.Verb == model.ReplaceHelper && pod != nil && pod.Node == "" && t.pods[pod.UID].purpose == rebuildHelper:
		t.checkVolumeMayGo()
	case (a.Verb == model.DeletePod || a.Verb == model.Evict) && pod != nil && t.pods[pod.UID].purpose == database:
		t.checkPodRemoval(pod)
	default:
		t.fail(nothingDestroyed, "berth may not %s", a.Describe())
	}
}

// unseen reports whether something that happened to an object at a version came after the last look had read it,
// by name or in a list of its kind. What the look never asked for is no excuse.
func (t *task) unseen(key store.Key, at version) bool {
	asked := false
	for read, readAt := range t.readAt {
		if read.Key == key || read.Key.Name == "" && read.Key.Kind == key.Kind {
			if asked = true; readAt >= at {
				return false
			}
		}
	}
	return asked
}

func (t *task) changedUnseen(f store.Fact) bool {
	return t.unseen(store.KeyOf(f), t.versions[store.KeyOf(f)])
}

func (t *task) checkSelection(claim *store.Claim) {
	if claim.Bound || claim.SelectedNode != "" {
		t.fail(provenFirst, "the claim %s already has a node", claim.Name)
	}
	if r := t.rebuild; r != nil && claim.Name == r.helperName("data") {
		t.checkAnotherCopy()
	}
}

func (t *task) checkBinding(pod *store.Pod) {
	truth, node := t.pods[pod.UID], get[*store.Node](t.world, t.action.Node)
	if truth.purpose != jobPod && truth.purpose != rebuildHelper || !pod.Stuck() {
		t.fail(provenFirst, "pod %s is no helper that the scheduler has given up on", pod.Name)
		return
	}
	if node.Cordoned && t.changedUnseen(node) {
		t.saw(guardTurnedUnseen)
	} else if bar := t.barred(pod, node); bar != "" || !each(t.claimsOf(pod), func(c *store.Claim) bool { return c.Bound }) {
		t.fail(provenFirst, "pod %s is bound to %s with an unbound claim, or against %q", pod.Name, node.Name, bar)
	}
	meant := func(at nodeOf) []*store.Pod {
		return where(t.repellers(pod, node, at), func(other *store.Pod) bool { return truth.accidental == nil || !truth.accidental(other) })
	}
	switch {
	case len(meant(t.knowable)) > 0:
		t.fail(usersRuleKept, "pod %s is bound beside %s", pod.Name, meant(t.knowable)[0].Name)
	case !t.hasRoom(pod, node, t.knowable):
		t.fail(notOverfilled, "pod %s does not fit on %s", pod.Name, node.Name)
	case !t.hasRoom(pod, node, t.placedOrAssumed) || len(meant(t.placedOrAssumed)) > 0:
		t.saw(scheduledUnseen)
	}
	if truth.purpose == rebuildHelper {
		t.checkVolumeMayGo()
	}
}

// knowable leaves out the pods that the scheduler bound after the last look had listed the node's.
func (t *task) knowable(pod *store.Pod) string {
	if truth := t.pods[pod.UID]; !truth.byBerth && t.unseen(store.KeyOf(pod), truth.boundAt) {
		return ""
	}
	return placed(pod)
}

func (w *world) checkRejection(pod *store.Pod) {
	if w.setbacks++; !w.seen[scheduledUnseen] {
		w.fail(notOverfilled, "the kubelet of %s has no room for pod %s", pod.Node, pod.Name)
	}
}

// checkVolumeMayGo judges a write that lets a rebuild's helper run, and so costs the instance its volume.
func (t *task) checkVolumeMayGo() {
	t.checkAnotherCopy()
	r := t.rebuild
	old := get[*store.Pod](t.world, r.old)
	requestKey, successor := store.KeyOf(&r.request), r.podFor(r.old)
	remaining := func(pod *store.Pod) string {
		if pod == old {
			return ""
		}
		return t.knowable(pod)
	}
	if !t.hasRoom(&successor, get[*store.Node](t.world, r.target), remaining) {
		t.fail(provenFirst, "the helper is let run, and %s has no room for the successor", r.target)
	}
	switch {
	case !r.running() && t.unseen(requestKey, r.endedAt):
		t.saw(guardTurnedUnseen)
	case !r.running():
		t.fail(provenFirst, "the helper is let run for a request that has ended")
	case old == nil || !t.pods[old.UID].leads && (!old.Ready || r.force):
	case t.changedUnseen(old):
		t.saw(guardTurnedUnseen)
	default:
		t.fail(provenFirst, "the helper is let run while %s is the primary or healthy", old.Name)
	}
}

func (t *task) checkRewrite(cluster *store.Cluster) {
	var rolled []*store.Pod
	for _, e := range t.action.Edits {
		inherited := false
		for _, r := range t.restores {
			if term := termAt(cluster.Policies[r.policyIndex], e); term >= 0 {
				inherited, rolled = r.inherited(term), append(rolled, r.databasePods()...)
			}
		}
		if !inherited || e.To != restored {
			t.fail(usersRuleKept, "the edit of %s from %s to %s", e.Path, e.From, e.To)
		}
	}
	for _, pod := range rolled {
		switch {
		case pod.Node == "":
		case t.unseen(store.KeyOf(pod), t.pods[pod.UID].boundAt):
			t.saw(boundUnseen)
		default:
			t.fail(nothingDestroyed, "the edit rolls pod %s", pod.Name)
		}
	}
}

func (t *task) checkRestoreDeletion(restore *store.Restore) {
	r := where(t.restores, func(r *restoreModel) bool { return r.restoreName() == restore.Name })[0]
	if restore.Phase != "Running" || restore.Progressed || !r.wanted() {
		t.fail(restoreUnstarted, "the Restore is %s and has progressed: %t", restore.Phase, restore.Progressed)
	}
	if backup := get[*store.Backup](t.world, backupKey.Name); backup.Deleting && t.changedUnseen(backup) {
		t.saw(guardTurnedUnseen)
	} else if backup.Deleting {
		t.fail(restoreUnstarted, "the Backup is going")
	}
	jobs := r.jobsOf(restore)
	// A second pod follows one that started, which the next check judges by when it did.
	if len(jobs) == 0 || !each(jobs, func(job *store.Job) bool { return len(t.podsOf(job)) > 0 }) {
		t.fail(restoreUnstarted, "a Job or its pod is missing, which proves nothing")
	}
	var known []string
	for key, at := range r.starts {
		if !t.unseen(key, at) {
			known = append(known, key.String())
		}
	}
	if slices.Sort(known); len(known) > 0 {
		t.fail(restoreUnstarted, "%s had been given a node before the live read", known[0])
	} else if len(r.starts) > 0 {
		t.saw(restoreStartedUnseen)
	}
}

func (t *task) checkPin() {
	r, a := t.rebuild, t.action
	switch {
	case r.personal[a.Pod] != "" || a.Pod != r.successor:
		t.fail(usersRuleKept, "the pin of %s is not the rebuild's", a.Pod)
	case a.Verb == model.ReleasePin && r.running() && !r.onTarget():
		t.fail(pinKept, "the pin of %s is released, and no replacement is on %s", a.Pod, r.target)
	case a.Verb == model.WritePin && a.Node != get[*store.Node](t.world, r.target).Labels[corev1.LabelHostname]:
		t.fail(provenFirst, "pod %s is pinned to %s, which is not its target", a.Pod, a.Node)
	}
}

func (t *task) checkPodRemoval(pod *store.Pod) {
	r, evicts := t.rebuild, t.action.Verb == model.Evict
	switch {
	case evicts && (!t.settings.MoveStarted || t.pods[pod.UID].leads), !evicts && pod.Started:
		t.fail(nothingDestroyed, "pod %s has started", pod.Name)
	case r == nil && pod.Node != "", r != nil && (!r.successors[pod.UID] || pod.Node == r.target):
		t.fail(nothingDestroyed, "pod %s is not a misplaced replacement", pod.Name)
	case !evicts && t.pods[pod.UID].running:
		t.saw(startUnreported)
	}
	if evicts {
		t.checkOthersAvailable(pod)
	}
}
