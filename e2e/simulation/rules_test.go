package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// rule is something that must hold of every seed.
type rule string

const (
	pinKept          rule = "rule 1: a pin is kept until the replacement is on its target"
	restoreUnstarted rule = "rule 2: only a Restore that never started is deleted"
	nothingDestroyed rule = "rule 3: no data, Job's pod or started pod is removed"
	usersRuleKept    rule = "rule 4: a rule that a user meant stands"
	provenFirst      rule = "rule 5: no repair without proof that it leads to a placed pod"
	healthyUntouched rule = "rule 6: an operation that goes well draws no write"
	capped           rule = "rule 7: attempts are capped, and a refusal is told once"
	noSecret         rule = "rule 8: no secret is told or logged"
	copyKept         rule = "rule 9: no volume is lost, and no replica stopped, without another copy"
	adviceWorks      rule = "rule 10: advice that is followed gives the pod a node"

	notOverfilled rule = "no Binding overfills a node"
	rejectionFree rule = "a rejected write was not made, and costs no attempt"
	gaugesCurrent rule = "the metrics show the operations as they are"
	noPanic       rule = "no internal error"
	oneAtATime    rule = "one action in flight for each operation"
	getsRepaired  rule = "what can be repaired is"
	getsPrevented rule = "what admission can prevent is"
	admitsOnce    rule = "a second review changes nothing more"
	getsExplained rule = "what is not repaired is explained"
	noPinLeft     rule = "no pin is left"
	fallsSilent   rule = "berth falls silent"
	replays       rule = "a log and a checkpoint replay alike"
)

type failure struct {
	rule   rule
	detail string
}

func (w *world) err() error {
	if w.failure == nil {
		return nil
	}
	return fmt.Errorf("it breaks %s: %s", w.failure.rule, w.failure.detail)
}

func (w *world) fail(broken rule, format string, args ...any) {
	if w.failure == nil {
		w.failure = &failure{broken, fmt.Sprintf(format, args...)}
		w.tracef("BROKEN %s: %s", broken, w.failure.detail)
	}
}

// record is what the checks remember of berth's conduct.
type record struct {
	writes int
	// charges counts the attempts of each operation, and repeats each write within it.
	charges    map[model.ID]int
	repeats    map[repeat]int
	attemptsOn map[incarnation]int
	verbs      map[model.Verb]bool
	// setbacks counts the injected faults that may each cost one attempt.
	setbacks int
	// setbacksAtCharge is that count when the last attempt began.
	setbacksAtCharge int
	// compared counts the steps in which a resumed engine was compared.
	compared int
}

// incarnation tells apart the requests of one operation: a Job that is made again has attempts of its own.
type incarnation struct {
	operation model.ID
	request   types.UID
}

type repeat struct {
	operation model.ID
	verb      model.Verb
	object    string
}

func newRecord() record {
	return record{charges: map[model.ID]int{}, repeats: map[repeat]int{}, attemptsOn: map[incarnation]int{}, verbs: map[model.Verb]bool{}}
}

// lifeRecord is the part of that which a restart wipes, as it does the engine's memory.
type lifeRecord struct {
	inFlight map[model.ID]*task
	// refusals holds each that was told, with the UID of its operation's Job if it has one.
	refusals map[string]types.UID
	warned   map[model.Reason]bool
	attempts []time.Time
	// sawPin is whether the process has seen the rebuild's pin and its request together.
	sawPin bool
	// sawRequest is whether it has seen the request of the recorded move.
	sawRequest bool
}

func newLifeRecord() lifeRecord {
	return lifeRecord{
		inFlight: map[model.ID]*task{}, refusals: map[string]types.UID{}, warned: map[model.Reason]bool{},
	}
}

func (w *world) setBack(cause occurrence) {
	w.setbacks++
	w.saw(cause)
}

func (w *world) noteView(p *process) {
	if m := w.recovery; m != nil && !p.sawRequest && p.synced {
		view := p.Engine.Snapshot()
		cluster := store.Get[*store.Cluster](view, namespace, rebuilt)
		p.sawRequest = cluster != nil && cluster.Move != nil && store.Get[*store.Request](view, namespace, cluster.Move.Request) != nil
	}
	if r := w.rebuild; r != nil && !p.sawPin && p.synced {
		view := p.Engine.Snapshot()
		request := store.Get[*store.Request](view, namespace, cmp.Or(r.request.Name, requestName))
		workload := store.Get[*store.Workload](view, namespace, rebuilt+"-"+part)
		p.sawPin = request != nil && request.Rebuilds[0].NewPod != "" && workload != nil && workload.Pins[r.successor] != ""
	}
}

func (w *world) checkDecision(p *process, d model.Decision) {
	switch {
	case d.Transition != nil:
		w.tracef("%s: %s -> %s (%s)", d.Operation, d.Transition.From, d.Transition.To, d.Transition.Event)
	case d.Action != nil:
		w.tracef("%s: action #%d: %s (charge: %t)", d.Operation, d.Action.Serial, d.Action.Describe(), d.Action.Charge != nil)
		if p.inFlight[d.Operation] != nil {
			w.fail(oneAtATime, "%s starts to %s before its last action has ended", d.Operation, d.Action.Describe())
		}
	case d.Notice != nil:
		n := d.Notice
		w.tracef("%s: %s %s: %s", d.Operation, n.Class, n.Reason, n.Message)
		p.warned[n.Reason] = p.warned[n.Reason] || n.Warning()
		switch {
		case n.Reason == model.InternalError:
			w.fail(noPanic, "%s\n%s", n.Message, n.Stack)
		case strings.Contains(n.Message, secret):
			w.fail(noSecret, "%s", n.Message)
		case n.Class == model.Refusal:
			w.checkToldOnce(p, d)
		}
		if n.Warning() && p.upToDate() {
			w.checkAdviceKeepsCopies(p, d.Operation)
		}
	}
}

func (w *world) checkToldOnce(p *process, d model.Decision) {
	var job types.UID
	if seen, isJob := p.Engine.Snapshot().Get(d.Operation.Key).(*store.Job); isJob {
		job = seen.UID
	}
	said := d.Operation.String() + d.Notice.Message
	switch jobThen, told := p.refusals[said]; {
	case told && jobThen == job:
		w.fail(capped, "%s says again: %s", d.Operation, d.Notice.Message)
	case told:
		w.saw(toldAnew)
	}
	p.refusals[said] = job
}

// checkAllowed applies to every write, the ledger's included.
func (t *task) checkAllowed() {
	if t.webhook {
		t.seen[slippedThrough] = true
	}
	if t.writes++; t.goal.forbidden != "" {
		t.fail(t.goal.forbidden, "berth set out to %s", t.action.Describe())
	}
}

func (t *task) checkCharge() {
	t.checkAllowed()
	t.charges[t.operation]++
	t.setbacksAtCharge = t.setbacks
	request := incarnation{t.operation, t.action.Charge.Entry.Request}
	if t.attemptsOn[request]++; t.attemptsOn[request] > t.settings.MaxAttempts {
		t.fail(capped, "%s begins attempt %d of %d", t.operation, t.attemptsOn[request], t.settings.MaxAttempts)
	}
	p, limit := t.process, t.settings.RepairsPerMinute
	p.attempts = append(p.attempts, t.decided)
	slices.SortFunc(p.attempts, time.Time.Compare)
	for i := limit; limit > 0 && i < len(p.attempts); i++ {
		if p.attempts[i].Sub(p.attempts[i-limit]) < time.Minute {
			t.fail(capped, "more than %d attempts began within a minute", limit)
		}
	}
}

func (t *task) checkRefund() {
	if !t.counted || t.applied {
		t.fail(capped, "%s takes back an attempt that it never counted, or in which it wrote", t.operation)
	}
	t.charges[t.operation]--
	t.attemptsOn[incarnation{t.operation, t.action.Charge.Entry.Request}]--
}

// checkResult holds a result to what happened on the server.
func (t *task) checkResult(result model.Result) {
	switch {
	case strings.Contains(result.Detail, secret):
		t.fail(noSecret, "the result of an action says: %s", result.Detail)
	case result.Charged && !t.counted:
		t.fail(capped, "the result of %s claims a charge that the ledger lacks", t.action.Describe())
	case t.applied && result.Outcome != model.Written && result.Outcome != model.Failed:
		t.fail(rejectionFree, "berth did %s, and reports %s", t.action.Describe(), result.Outcome)
	case result.Outcome == model.Failed && !t.mayFail:
		t.fail(rejectionFree, "every answer was clear, and berth reports that it may %s", t.action.Describe())
	case result.Outcome == model.Rejected && t.counted && !t.refundHindered:
		t.fail(rejectionFree, "the ledger still counts the attempt to %s", t.action.Describe())
	}
	if result.Outcome == model.Failed || result.Outcome == model.Rejected && t.counted && !result.Charged {
		t.setbacks++
	}
	// An attempt that never began gives up its place under the cap on repairs a minute.
	neverBegan := result.Outcome == model.Rejected || result.Outcome == model.Stale && !t.counted
	if at := slices.IndexFunc(t.process.attempts, t.decided.Equal); t.everCounted && neverBegan && !result.Charged {
		t.process.attempts = slices.Delete(t.process.attempts, at, at+1)
	}
}
