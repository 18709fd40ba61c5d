package fsm_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/internal/engine"
	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/replay"
	"github.com/berth/berth/store"
)

var epoch = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// scenario drives one engine. A test edits the facts in place and calls step, which hands the engine copies of them.
type scenario struct {
	t        *testing.T
	settings model.Settings
	facts    map[store.Key]store.Fact
	now      time.Time
	// machines, if set, stand in for berth's own.
	machines []machine.Runner
	// orders are given at the next step.
	orders []model.Order

	engine *fsm.Engine
	known  map[store.Key]bool
	states map[model.ID]model.State
	log    bytes.Buffer
	writer *replay.Writer
	// actions are those that have yet to get a result; notices are all that were given.
	actions []*model.Action
	notices []model.Notice
}

func newScenario(t *testing.T, facts ...store.Fact) *scenario {
	s := &scenario{t: t, settings: model.DefaultSettings(), facts: map[store.Key]store.Fact{}, now: epoch.Add(time.Second)}
	s.add(facts...)
	return s
}

func (s *scenario) add(facts ...store.Fact) {
	for _, f := range facts {
		s.facts[store.KeyOf(f)] = f
	}
}

func (s *scenario) remove(facts ...store.Fact) {
	for _, f := range facts {
		delete(s.facts, store.KeyOf(f))
	}
}

func get[F store.Fact](s *scenario, name string) F {
	s.t.Helper()
	var found F
	for key, f := range s.facts {
		if key.Kind == found.Kind() && key.Name == name {
			return f.(F)
		}
	}
	require.FailNow(s.t, "no such fact", "%s %s", found.Kind(), name)
	return found
}

func (s *scenario) pod(name string) *store.Pod { return get[*store.Pod](s, name) }

func (s *scenario) node(name string) *store.Node { return get[*store.Node](s, name) }

func (s *scenario) claim(name string) *store.Claim { return get[*store.Claim](s, name) }

func clone[F store.Fact](f F) F {
	text, err := json.Marshal(f)
	copied := store.Blank(f.Kind())
	if err != nil || json.Unmarshal(text, copied) != nil {
		panic("a fact must survive JSON")
	}
	return copied.(F)
}

func (s *scenario) snapshot() *store.Snapshot {
	return store.New(slices.Collect(maps.Values(s.facts))...).Snapshot()
}

// restart makes the next step that of a new process.
func (s *scenario) restart() {
	require.NoError(s.t, s.writer.Flush())
	s.engine, s.actions = nil, nil
}

func (s *scenario) step(results ...model.Result) {
	s.t.Helper()
	if s.engine == nil {
		s.engine, s.known, s.writer = fsm.New(s.settings), nil, replay.NewWriter(&s.log, s.settings, "test")
		if s.machines != nil {
			s.engine = engine.New(s.settings, s.machines)
		}
		s.states = map[model.ID]model.State{}
	}
	in := model.Input{Now: s.now, Mode: model.Acting, Results: results, Orders: s.orders}
	s.orders = nil
	for key := range s.known {
		if s.facts[key] == nil {
			in.Changes = append(in.Changes, store.Change{Key: key})
		}
	}
	s.known = map[store.Key]bool{}
	for key, f := range s.facts {
		s.known[key], in.Changes = true, append(in.Changes, store.Put(clone(f)))
	}
	for _, d := range s.writer.Step(s.engine, in) {
		switch {
		case d.Action != nil:
			s.actions = append(s.actions, d.Action)
		case d.Notice != nil:
			s.notices = append(s.notices, *d.Notice)
		default:
			s.followsDiagram(d)
		}
	}
	for _, op := range s.engine.Operations() {
		if d := op.Diagnosis; d != nil {
			require.NotEqual(s.t, model.InternalError, d.Reason, d.Cause)
			assert.False(s.t, d.Blocked && op.State == model.OnTarget, "on target and blocked at once: %s", d.Cause)
		}
		if op.State != model.Done && op.State != model.Closed {
			assert.NotEmpty(s.t, op.WaitsFor, "%s waits for nothing in %s", op.ID, op.State)
		}
	}
}

var arrowsOf = sync.OnceValue(func() map[model.Machine][]machine.Arrow {
	arrows := map[model.Machine][]machine.Arrow{}
	for _, m := range fsm.BuildMachines() {
		arrows[m.Name()] = m.Arrows()
	}
	return arrows
})

// followsDiagram holds every transition of every scenario to an arrow, which starts where the last one ended.
func (s *scenario) followsDiagram(d model.Decision) {
	s.t.Helper()
	move := d.Transition
	drawn := slices.ContainsFunc(arrowsOf()[d.Machine], func(a machine.Arrow) bool {
		return (a.From == move.From || a.From == machine.Any) && a.Event == move.Event && a.To == move.To
	})
	assert.True(s.t, drawn, "%s has no arrow %q from %q to %s", d.Machine, move.Event, move.From, move.To)
	if last := s.states[d.Operation]; move.From != "" || last != model.Done && last != model.Closed {
		assert.Equal(s.t, last, move.From, "%s jumps", d.Operation)
	}
	s.states[d.Operation] = move.To
}

// after lets time pass, and steps.
func (s *scenario) after(span time.Duration) {
	s.t.Helper()
	s.now = s.now.Add(span)
	s.step()
}

// action returns the one action that is under way.
func (s *scenario) action(verb model.Verb, object string) *model.Action {
	s.t.Helper()
	require.Len(s.t, s.actions, 1, "operations: %s", s.describe())
	a := s.actions[0]
	require.Equal(s.t, string(verb)+" "+object, string(a.Verb)+" "+a.Object.Name)
	return a
}

// writes expects an action that verifies, lets the test apply its effect, and reports it written.
func (s *scenario) writes(verb model.Verb, object string, effect func(*model.Action)) {
	s.t.Helper()
	a := s.action(verb, object)
	require.NoError(s.t, s.verify(a))
	s.charge(a)
	effect(a)
	s.finish(a, model.Written)
}

func (s *scenario) charge(a *model.Action) {
	if a.Charge == nil {
		return
	}
	ledger, _ := store.LedgerOf(s.facts[a.Charge.Holder.Key])
	text, err := json.Marshal(map[string]store.Ledger{"ledger": ledger.With(a.Charge.Operation, a.Charge.Entry)})
	require.NoError(s.t, err)
	require.NoError(s.t, json.Unmarshal(text, s.facts[a.Charge.Holder.Key]))
}

func (s *scenario) finish(a *model.Action, outcome model.Outcome) {
	s.t.Helper()
	s.actions, s.now = slices.DeleteFunc(s.actions, func(b *model.Action) bool { return a == b }), s.now.Add(10*time.Millisecond)
	s.step(model.Result{Serial: a.Serial, Outcome: outcome, Charged: a.Charge != nil && outcome != model.Stale})
}

// verify reads what an action asks for from the scenario's facts as they are now.
func (s *scenario) verify(a *model.Action) error {
	var live []store.Fact
	for _, read := range a.Reads() {
		selector, err := labels.Parse(read.Labels)
		require.NoError(s.t, err)
		for key, f := range s.facts {
			listed := read.Key.Name == "" && key.Kind == read.Key.Kind && (read.Key.Namespace == "" || key.Namespace == read.Key.Namespace)
			switch f := f.(type) {
			case *store.Pod:
				listed = listed && selector.Matches(f.Labels) && (read.Node == "" || f.Node == read.Node)
			case *store.Job:
				listed = listed && selector.Matches(f.Labels)
			}
			if listed || key == read.Key {
				live = append(live, clone(f))
			}
		}
	}
	return a.Verify(live)
}

func (s *scenario) describe() string {
	text, _ := json.MarshalIndent(s.engine.Operations(), "", " ")
	return string(text)
}

// operation returns the one operation that is shown.
func (s *scenario) operation() model.Operation {
	s.t.Helper()
	operations := s.engine.Operations()
	require.Len(s.t, operations, 1, s.describe())
	return operations[0]
}

// finding is what a test expects of a diagnosis. Each text must appear in it or, after a "!", must not.
type finding struct {
	reason, refusal model.Reason
	verdict         model.Verdict
	says            []string
}

func notScheduling(reason model.Reason, says ...string) finding {
	return finding{reason, "", model.NotScheduling, says}
}

func undecided(reason model.Reason, says ...string) finding {
	return finding{reason, "", model.Undecided, says}
}

// textOf returns all that a diagnosis says, with its commands.
func textOf(d *model.Diagnosis) string {
	text := d.Cause + "\n" + d.Origin + "\n" + d.Advice
	for _, command := range d.Commands {
		text += "\n" + command.String()
	}
	return text
}

func refusal(reason, guard model.Reason, says ...string) finding {
	return finding{reason, guard, model.NeedsPerson, says}
}

func manual(reason model.Reason, says ...string) finding { return refusal(reason, "", says...) }

// explains expects that the operations with a diagnosis all have this one, that it is told, and that nothing is written.
func (s *scenario) explains(want finding) *model.Diagnosis {
	s.t.Helper()
	s.step()
	s.after(10 * time.Minute)
	s.after(10 * time.Minute)
	return s.hasTold(want)
}

// explainsNow is explains for the present moment, with only so much more time as a notice takes.
func (s *scenario) explainsNow(want finding) *model.Diagnosis {
	s.t.Helper()
	s.step()
	s.after(30 * time.Second)
	return s.hasTold(want)
}

func (s *scenario) hasTold(want finding) *model.Diagnosis {
	s.t.Helper()
	assert.Empty(s.t, s.actions)
	diagnosed := slices.DeleteFunc(s.engine.Operations(), func(op model.Operation) bool { return op.Diagnosis == nil })
	require.NotEmpty(s.t, diagnosed, s.describe())
	for _, op := range diagnosed {
		d := op.Diagnosis
		require.Equal(s.t, finding{want.reason, want.refusal, want.verdict, nil}, finding{d.Reason, d.Refusal, d.Verdict, nil}, s.describe())
		tells := func(n model.Notice) bool { return n.Warning() && strings.HasPrefix(n.Message, d.Cause) }
		assert.True(s.t, slices.ContainsFunc(s.notices, tells))
	}
	d := diagnosed[0].Diagnosis
	for _, part := range want.says {
		if absent, negated := strings.CutPrefix(part, "!"); negated {
			assert.NotContains(s.t, textOf(d), absent)
		} else {
			assert.Contains(s.t, textOf(d), part)
		}
	}
	return d
}

// staysQuiet expects no write, no warning and no diagnosis, however long the facts stand.
func (s *scenario) staysQuiet() {
	s.t.Helper()
	s.step()
	s.after(time.Minute)
	assert.Empty(s.t, s.actions)
	assert.Empty(s.t, s.notices)
	for _, op := range s.engine.Operations() {
		assert.Nil(s.t, op.Diagnosis, s.describe())
	}
}

// transcribed replays the scenario's event log, and compares what happened with testdata/<name>.txt.
func (s *scenario) transcribed(name string) {
	s.t.Helper()
	require.NoError(s.t, s.writer.Flush())
	require.NoError(s.t, replay.Verify(bytes.NewReader(s.log.Bytes())))
	path := filepath.Join(s.t.TempDir(), name+".jsonl")
	require.NoError(s.t, os.WriteFile(path, s.log.Bytes(), 0o600))
	replay.Check(s.t, path, filepath.Join("testdata", name+".txt"), *fsm.Update)
}

// variants runs each case on a fresh scenario.
func variants[C any](t *testing.T, begin func(*testing.T) *scenario, cases map[string]C, run func(*scenario, C)) {
	for _, name := range slices.Sorted(maps.Keys(cases)) {
		t.Run(name, func(t *testing.T) { run(begin(t), cases[name]) })
	}
}

// variant is a change to a scenario that must leave its operation unrepaired, and the explanation.
type variant struct {
	change func(*scenario)
	want   finding
}

func explained(s *scenario, c variant) {
	s.t.Helper()
	c.change(s)
	s.explains(c.want)
}

// failsLiveCheck expects that a change after the decision keeps the action from verifying.
func failsLiveCheck(s *scenario, change func(*scenario)) {
	s.t.Helper()
	require.Len(s.t, s.actions, 1)
	require.NoError(s.t, s.verify(s.actions[0]))
	change(s)
	assert.Error(s.t, s.verify(s.actions[0]))
}
