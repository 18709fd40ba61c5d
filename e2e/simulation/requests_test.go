package simulation

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/internal/protocol"
	"github.com/berth/berth/store"
)

// errQuoting is in every error of the model's, as a real server's message may quote the object.
var errQuoting = errors.New("--password=" + secret)

// Read makes the reads in a random order, in up to three requests' time.
func (t *task) Read(_ context.Context, reads []model.Read) ([]protocol.ReadResult, error) {
	answers, order := make([]protocol.ReadResult, len(reads)), t.rng.Perm(len(reads))
	t.readAt, t.lastRead = map[model.Read]version{}, nil
	for rounds := 1 + t.rng.IntN(3); rounds > 0; rounds-- {
		if err := t.request(readRequest); err != nil {
			return nil, err
		}
		count := len(order) / rounds
		for _, i := range order[:count] {
			answers[i] = protocol.ReadResult{Facts: t.read(reads[i]), Version: t.versionOf(reads[i].Key)}
			t.readAt[reads[i]] = t.latest
			t.lastRead = append(t.lastRead, answers[i].Facts...)
		}
		order = order[count:]
	}
	return answers, nil
}

// ReadAhead has the API server's cache so far behind that it shows no pod on any node.
func (t *task) ReadAhead(ctx context.Context, reads []model.Read) ([]protocol.ReadResult, error) {
	answers, err := t.Read(ctx, reads)
	for i := range answers {
		if reads[i].Node != "" {
			answers[i].Facts = nil
		}
	}
	return answers, err
}

func (w *world) versionOf(key store.Key) string { return strconv.Itoa(int(w.versions[key])) }

func (t *task) read(read model.Read) []store.Fact {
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

// Annotate applies the text that berth sends, for the ledger and for the pins.
func (t *task) Annotate(_ context.Context, object protocol.LiveObject, changes protocol.Annotations) error {
	ledgerText, changesLedger := changes[store.AnnotationLedger]
	pinsText, changesPins := changes[store.AnnotationPins]
	kind := ledgerRequest
	if changesPins {
		kind = writeRequest
	}
	return t.send(kind, object, func(current store.Fact) {
		if changesLedger {
			t.applyLedger(current, ledgerText)
		}
		if changesPins {
			t.applyPins(t.lookUp(store.KeyOf(current)).(*store.Workload), pinsText)
		}
	})
}

func (t *task) applyLedger(holder store.Fact, text *string) {
	var ledger store.Ledger
	if text != nil {
		ledger = store.ParseLedger(*text)
	}
	if charge := t.action.Charge; ledger.Operations[charge.Operation] == charge.Entry {
		t.checkCharge()
		t.counted, t.everCounted = true, true
	} else {
		t.checkRefund()
		t.saw(attemptRefunded)
		t.counted = false
	}
	t.setLedger(holder, ledger)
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

func (t *task) applyPins(workload *store.Workload, text *string) {
	var pins store.Pins
	if text != nil {
		pins, _ = store.ParsePins(*text) // what does not parse fails the check below
	}
	if !maps.Equal(pins, withPin(workload.Pins, t.action.Pod, t.action.Node)) {
		t.fail(usersRuleKept, "to %s, berth changes the pins from %v to %v", t.action.Describe(), workload.Pins, pins)
	}
	if t.judge(workload) {
		edit(t.world, workload, func(w *store.Workload) { w.Pins = pins })
	}
}

func (t *task) Write(ctx context.Context, _ *model.Action, object protocol.LiveObject) error {
	t.writing = ctx
	defer func() { t.writing = nil }()
	switch {
	case t.action.Verb == model.CreateRequest:
		return t.createRequest(object.Fact)
	case t.action.Budget != nil:
		return t.writeBudget(object)
	case len(t.action.Execs) > 0:
		return t.instruct(object.Fact)
	}
	return t.send(writeRequest, object, func(current store.Fact) {
		if t.judge(current) {
			t.apply(current)
		}
	})
}

func (t *task) CopyHelper(_ context.Context, helper protocol.LiveObject, hostname string) (func(context.Context) error, error) {
	pod := *helper.Fact.(*store.Pod)
	truth := podTruth{purpose: rebuildHelper, accidental: t.pods[pod.UID].accidental}
	pod.Created, pod.Unschedulable, pod.Spec = 0, false, selecting(pod.Spec, hostname)
	create := func(context.Context) error {
		// The old one is gone by now, so the attempt is spent whatever the answer is.
		t.mayFail = true
		if err := t.request(writeRequest); err != nil {
			return err
		}
		if get[*store.Pod](t.world, pod.Name) != nil {
			t.saw(helperRaceLost)
			return apierrors.NewAlreadyExists(schema.GroupResource{}, pod.Name)
		}
		t.addPod(pod, truth)
		return nil
	}
	return create, t.request(readRequest)
}

// send makes a write on condition that the object is as it was read.
func (t *task) send(kind requestKind, object protocol.LiveObject, apply func(store.Fact)) (err error) {
	if t.counted && kind == ledgerRequest {
		defer func() { t.refundHindered = t.refundHindered || err != nil }()
	}
	if err := t.request(kind); err != nil {
		return err
	}
	key := store.KeyOf(object.Fact)
	current := t.lookUp(key)
	if current != nil && t.chance(t.berth.writeFaults/4) && t.now.Before(t.faultsEnd) {
		t.touch(key)
	}
	switch {
	case t.inject(writeFailed, t.berth.writeFaults):
		t.mayFail = true
		return apierrors.NewInternalError(errQuoting)
	case current == nil:
		return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
	case current.Metadata().UID != object.Fact.Metadata().UID || t.versionOf(key) != object.Version:
		t.saw(writeConflicted)
		return apierrors.NewConflict(schema.GroupResource{}, key.Name, errQuoting)
	}
	apply(current)
	if t.inject(replyLost, t.berth.writeFaults) {
		t.mayFail = true
		return pick[error](t.world, io.ErrUnexpectedEOF, apierrors.NewInternalError(errQuoting))
	}
	return nil
}

func (t *task) judge(object store.Fact) (allowed bool) {
	t.tracef("berth WRITES #%d: %s", t.action.Serial, t.action.Describe())
	t.checkWrite(object)
	return t.failure == nil
}

func (t *task) apply(object store.Fact) {
	w, a := t.world, t.action
	switch a.Verb {
	case model.SelectNode:
		w.selectNode(object.(*store.Claim), a.Node)
	case model.Bind:
		w.pods[a.Object.UID].byBerth = true
		w.bind(object.(*store.Pod), a.Node)
	case model.AddToleration:
		edit(w, object.(*store.Pod), func(p *store.Pod) {
			spec := *p.Spec
			spec.Tolerations = slices.Concat(spec.Tolerations, a.Tolerations)
			p.Spec = &spec
		})
	case model.RewritePolicy:
		edit(w, object.(*store.Cluster), func(c *store.Cluster) { c.Policies = withEdits(c.Policies, a.Edits) })
	case model.DeleteRestore:
		edit(w, object.(*store.Restore), func(r *store.Restore) { r.Deleting = true })
	case model.DeletePod, model.Evict, model.ReplaceHelper:
		w.deletePod(object.(*store.Pod))
	case model.SetReclaimPolicy:
		edit(w, object.(*store.Volume), func(v *store.Volume) { v.Retained = a.Policy == corev1.PersistentVolumeReclaimRetain })
	case model.ReserveVolume:
		t.reserve(object.(*store.Volume))
	case model.RemoveBudget:
		w.remove(object)
	case model.EndRequest:
		w.touch(a.Object.Key) // no fact holds the timeout, but the patch gives the request a new version
		w.recovery.timeOut(a.Object.Name)
	default:
		w.recovery.recordMove(a)
	}
}

// rewritten returns a policy with the edits that are for it. If none is, it shares its affinity with the original.
func rewritten(placed store.PlacedPolicy, edits []model.Edit) store.Policy {
	policy := placed.Policy
	for _, e := range edits {
		if term := termAt(placed, e); term >= 0 {
			policy.Affinity = policy.Affinity.DeepCopy()
			policy.Repulsions()[term].LabelSelector.MatchLabels[store.LabelCluster] = e.To
		}
	}
	return policy
}

// termAt returns the index of the term that an edit's path and old value match, or -1.
func termAt(placed store.PlacedPolicy, e model.Edit) int {
	const path = "%s/affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution/%d" +
		"/labelSelector/matchLabels/app.kubernetes.io~1instance"
	for i, term := range placed.Policy.Repulsions() {
		if e.Path == fmt.Sprintf(path, placed.Path, i) && e.From == term.LabelSelector.MatchLabels[store.LabelCluster] {
			return i
		}
	}
	return -1
}
