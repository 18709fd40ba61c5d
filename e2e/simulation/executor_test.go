package simulation

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/store"
)

// maxTries is lower than the real executor's, so that the engine often hears of a failure.
const maxTries = 3

// task carries out one action as the contract on fsm.Action says. Anything may happen between two of its requests.
type task struct {
	*world
	process   *process
	operation fsm.ID
	action    *fsm.Action
	decided   time.Time

	tries                              int
	charged, charging, unsure, applied bool
	// readAt is, for each read of the last look, the server's latest version at that moment.
	readAt map[fsm.Read]version
	// sighted is the version of each object that the last look got by name.
	sighted map[store.Key]version
}

func (t *task) then(do func()) {
	t.within(t.process, t.lag(t.process.pace, executorStalled), func() {
		if t.berth.ambushIn--; t.berth.ambush != nil && t.berth.ambushIn < 0 {
			t.berth.ambush()
		}
		do()
	})
}

func (t *task) try() {
	t.tries++
	t.look(func() {
		if t.action.Charge == nil || t.charged {
			t.then(t.write)
		} else {
			t.then(t.charge)
		}
	})
}

// look makes the reads in a random order, in up to three requests' time.
func (t *task) look(verified func()) {
	reads := t.action.Reads()
	found, order := make([][]store.Fact, len(reads)), t.rng.Perm(len(reads))
	t.readAt, t.sighted = map[fsm.Read]version{}, map[store.Key]version{}
	var readSome func()
	rounds := 1 + t.rng.IntN(3)
	readSome = func() {
		count := len(order) / rounds
		for _, i := range order[:count] {
			found[i], t.readAt[reads[i]] = t.read(reads[i]), t.latest
			t.sighted[reads[i].Key] = t.versions[reads[i].Key]
		}
		if order, rounds = order[count:], rounds-1; rounds > 0 {
			t.then(readSome)
		} else if err := t.action.Verify(slices.Concat(found...)); err != nil {
			t.saw(proofWentStale)
			t.finish(fsm.Stale, err.Error())
		} else {
			verified()
		}
	}
	t.then(readSome)
}

func (t *task) read(read fsm.Read) []store.Fact {
	selector, err := labels.Parse(read.Labels)
	if err != nil {
		t.fail(provenFirst, "%s reads with the selector %q: %v", t.action.Describe(), read.Labels, err)
		return nil
	}
	return where(t.list(read.Key.Kind), func(f store.Fact) bool {
		if read.Key.Name != "" {
			return store.KeyOf(f) == read.Key
		}
		if read.Key.Namespace != "" && read.Key.Namespace != f.Metadata().Namespace {
			return false
		}
		switch f := f.(type) {
		case *store.Pod:
			return selector.Matches(f.Labels) && (read.Node == "" || read.Node == f.Node)
		case *store.Job:
			return selector.Matches(f.Labels)
		}
		return true
	})
}

// send makes a write on condition that the object is as it was read. It tries again unless the server confirms it.
func (t *task) send(object store.Ref, unsure *bool, apply func(store.Fact), confirmed func()) {
	current := t.lookUp(object.Key)
	if _, read := t.sighted[object.Key]; !read || object.UID == "" {
		t.fail(provenFirst, "%s has no UID or no live read of %s to make a precondition from", t.action.Describe(), object.Key)
		return
	}
	if current != nil && t.chance(t.berth.writeFaults/4) && t.now.Before(t.calm) {
		t.touch(object.Key)
	}
	switch {
	case t.inject(writeFailed, t.berth.writeFaults):
		*unsure = true
		t.retry(fsm.Failed)
	case current == nil || current.Metadata().UID != object.UID || t.versions[object.Key] != t.sighted[object.Key]:
		t.saw(writeConflicted)
		t.retry(fsm.Stale)
	default:
		if apply(current); t.inject(replyLost, t.berth.writeFaults) {
			*unsure = true
			t.retry(fsm.Failed)
		} else {
			confirmed()
		}
	}
}

func (t *task) retry(otherwise fsm.Outcome) {
	if t.tries < maxTries {
		t.try()
	} else {
		t.finish(otherwise, "the API server would not take the write")
	}
}

func (t *task) finish(outcome fsm.Outcome, detail string) {
	if (t.unsure || t.charging && !t.charged) && outcome != fsm.Written {
		outcome = fsm.Failed
	}
	if outcome == fsm.Failed {
		t.setbacks++
	}
	t.then(func() {
		t.tell("result of #%d: %s %s", t.action.Serial, outcome, detail)
		delete(t.process.flying, t.operation)
		t.step(fsm.Input{Results: []fsm.Result{{Serial: t.action.Serial, Outcome: outcome, Charged: t.charged, Detail: detail}}})
	})
}

func (t *task) charge() {
	charge := t.action.Charge
	lookAgain := func() {
		t.charged = true
		t.look(func() { t.then(t.write) })
	}
	var ledger store.Ledger
	if holder := t.lookUp(charge.Holder.Key); holder != nil {
		ledger, _ = store.LedgerOf(holder)
	}
	count := func(holder store.Fact) {
		t.checkCharge()
		t.setLedger(holder, ledger.With(charge.Operation, charge.Entry))
	}
	switch recorded := ledger.Operations[charge.Operation]; {
	case t.charging && recorded == charge.Entry:
		lookAgain()
	case recorded.Request == charge.Entry.Request && recorded.Attempts >= charge.Entry.Attempts:
		t.finish(fsm.Stale, "the ledger has moved on")
	case charge.Holder.Key == t.action.Object.Key && (t.action.Verb == fsm.WritePin || t.action.Verb == fsm.ReleasePin):
		// A pin goes in the same patch as its count.
		t.send(charge.Holder, &t.charging, func(holder store.Fact) {
			count(holder)
			t.judgeAndApply(t.lookUp(charge.Holder.Key))
		}, func() {
			t.charged = true
			t.finish(fsm.Written, "")
		})
		t.unsure = t.unsure || t.charging
	default:
		t.send(charge.Holder, &t.charging, count, lookAgain)
	}
}

func (w *world) setLedger(holder store.Fact, ledger store.Ledger) {
	switch holder := holder.(type) {
	case *store.Addon:
		edit(w, holder, func(f *store.Addon) { f.Ledger = ledger })
	case *store.BackupRepo:
		edit(w, holder, func(f *store.BackupRepo) { f.Ledger = ledger })
	case *store.Cluster:
		edit(w, holder, func(f *store.Cluster) { f.Ledger = ledger })
	case *store.Workload:
		edit(w, holder, func(f *store.Workload) { f.Ledger = ledger })
	case *store.Request:
		edit(w, holder, func(f *store.Request) { f.Ledger = ledger })
	default:
		w.fail(nothingDestroyed, "a ledger on %s", store.KeyOf(holder))
	}
}

func (t *task) write() {
	var deleted *store.Pod
	t.send(t.action.Object, &t.unsure, func(object store.Fact) {
		t.judgeAndApply(object)
		deleted, _ = object.(*store.Pod)
	}, func() {
		if t.action.Verb == fsm.ReplaceHelper {
			t.then(func() { t.remakeHelper(deleted) })
		} else {
			t.finish(fsm.Written, "")
		}
	})
}

func (t *task) judgeAndApply(object store.Fact) {
	t.tell("berth WRITES #%d: %s", t.action.Serial, t.action.Describe())
	if t.checkWrite(object); t.failure == nil {
		t.apply(object)
	}
}

func (t *task) apply(object store.Fact) {
	w, a := t.world, t.action
	switch a.Verb {
	case fsm.SelectNode:
		w.selectNode(object.(*store.Claim), a.Node)
	case fsm.Bind:
		w.pods[a.Object.UID].byBerth = true
		w.bind(object.(*store.Pod), a.Node)
	case fsm.AddToleration:
		edit(w, object.(*store.Pod), func(p *store.Pod) {
			spec := *p.Spec
			spec.Tolerations = slices.Concat(spec.Tolerations, a.Tolerations)
			p.Spec = &spec
		})
	case fsm.RewritePolicy:
		edit(w, object.(*store.Cluster), func(c *store.Cluster) {
			c.Policies = slices.Clone(c.Policies)
			policy := &c.Policies[0].Policy
			policy.Affinity = policy.Affinity.DeepCopy()
			for _, e := range a.Edits {
				policy.Repulsions()[termAt(policy.Repulsions(), e)].LabelSelector.MatchLabels[store.LabelCluster] = e.To
			}
		})
	case fsm.DeleteRestore:
		edit(w, object.(*store.Restore), func(r *store.Restore) { r.Deleting = true })
	case fsm.WritePin, fsm.ReleasePin:
		edit(w, object.(*store.Workload), func(w *store.Workload) { w.Pins = withPin(w.Pins, a.Pod, a.Node) })
	case fsm.DeletePod, fsm.Evict, fsm.ReplaceHelper:
		w.deletePod(object.(*store.Pod))
	}
}

// termAt returns the index of the term that an edit's path and old value match, or -1.
func termAt(terms []corev1.PodAffinityTerm, e fsm.Edit) int {
	const path = policyPath + "/affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution/%d/labelSelector/matchLabels/app.kubernetes.io~1instance"
	for i, term := range terms {
		if e.Path == fmt.Sprintf(path, i) && e.From == term.LabelSelector.MatchLabels[store.LabelCluster] {
			return i
		}
	}
	return -1
}

func (t *task) remakeHelper(old *store.Pod) {
	if get[*store.Pod](t.world, old.Name) != nil {
		t.saw(helperRaceLost)
		t.finish(fsm.Failed, "KubeBlocks made the helper again first")
		return
	}
	pod := *old
	pod.Created, pod.Unschedulable, pod.Spec = 0, false, selecting(old.Spec, t.action.Node)
	t.addPod(pod, podTruth{role: rebuildHelper, accidental: t.pods[old.UID].accidental})
	t.finish(fsm.Written, "")
}
