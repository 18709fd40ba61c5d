package engine

import (
	"cmp"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// evaluation is one look at one operation.
type evaluation struct {
	*view.View
	machine.StepEnd
	diagnosis model.Diagnosis
	memory    *memory
}

// evaluate runs the machine of one operation, tells what is new, and starts the next write if there is one.
func (e *Engine) evaluate(op *tracked, snap *store.Snapshot, now time.Time) []model.Decision {
	reads := make(map[store.Topic]struct{}, len(op.reads))
	v := &view.View{Snap: snap.Noting(reads), Now: now, Settings: e.settings, ID: op.ID, History: op.memory.history()}
	v.World = sync.OnceValue(func() placement.World { return e.worlds.On(v.Snap).With(e.heldByOthers(op, snap)...) })
	look := evaluation{View: v, memory: &op.memory}
	look.StepEnd, look.diagnosis = e.stepMachine(op, v)

	var decisions []model.Decision
	// What is over by the time it is found is not news.
	silent := op.memory.State == "" && model.Final(look.State) && !look.Plan.Found()
	if look.State != "" && !silent {
		decisions = op.show(look)
		if e.mode == model.Acting {
			decisions = append(decisions, e.act(op, look)...)
		}
	}
	over := look.Interest == machine.Gone || look.Interest == machine.Followed && model.Final(look.State) && !look.Plan.Found()
	op.dormant = over || look.Interest == machine.Dormant
	if op.dormant {
		op.memory.State, op.memory.BlockedSince, op.memory.Finding = "", time.Time{}, ""
	}
	if op.memory.Flight == nil && (op.dormant || look.Plan.Hold == nil) {
		e.release(op, snap)
	}
	if over && op.memory.Flight == nil {
		e.forget(op)
		return decisions
	}
	if op.shortOfRoom = v.ShortOfRoom(); op.shortOfRoom {
		v.Snap.AwaitRoom()
	}
	e.subscribe(op, reads)
	op.wake = v.Wake()
	e.timed.set(op, !op.wake.IsZero())
	return decisions
}

// stepMachine runs the first machine that takes an interest in the operation. A fact so odd that a machine panics must
// not stop the other operations: this one is refused, and looked at again when what it had read changes.
// The findings are worded here, so that the same holds for a panic in their wording.
func (e *Engine) stepMachine(op *tracked, v *view.View) (result machine.StepEnd, diagnosis model.Diagnosis) {
	from, running := op.memory.State, e.firstMachineFor(op.ID)
	defer func() {
		if cause := recover(); cause != nil {
			op.Machine, op.memory.Machine, result = running, running, internalError(op.ID, from, cause)
			diagnosis = result.Plan.Diagnosis()
		}
	}()
	controls := func(scope machine.Scope, p model.Plan) model.Plan { return restrain(v, &op.memory, scope, p) }
	for _, m := range e.machines {
		if !m.Follows(op.ID.Kind) || !e.followsNamespace(op.ID.Namespace) {
			continue
		}
		running = m.Name()
		if result = m.Step(v, from, controls); result.Interest != machine.Gone {
			op.Machine, op.memory.Machine = running, running
			op.memory.keep(result.Notes)
			result.Plan.Harm = diagnose.HarmOf(v, result.Scope, result.Plan)
			break
		}
	}
	if result.Interest != machine.Followed && from != "" {
		result.State, result.Taken = model.Closed, []machine.Arrow{{From: from, Event: machine.Ended, To: model.Closed}}
	}
	result.Wait.For = model.Verbatim(model.Say(result.Wait.For))
	return result, result.Plan.Diagnosis()
}

func (e *Engine) followsNamespace(namespace string) bool {
	return len(e.settings.Namespaces) == 0 || slices.Contains(e.settings.Namespaces, namespace)
}

func (e *Engine) firstMachineFor(id model.ID) model.Machine {
	for _, m := range e.machines {
		if m.Follows(id.Kind) {
			return m.Name()
		}
	}
	return ""
}

func internalError(id model.ID, from model.State, cause any) machine.StepEnd {
	result := machine.StepEnd{Scope: machine.Scope{Interest: machine.Followed}, State: model.Refused}
	result.Plan = model.Blocking(model.InternalError, wording.LookFailed{ID: id, Cause: cause}).Explain(model.Undecided, wording.BugInBerth)
	result.Plan.Stack, result.Plan.Harm = string(debug.Stack()), model.OperationStuck
	if from != model.Refused {
		result.Taken = []machine.Arrow{{From: from, Event: machine.InternalError, To: model.Refused}}
	}
	return result
}

// show brings the public face of an operation up to date, and returns the transitions.
func (op *tracked) show(look evaluation) []model.Decision {
	m := &op.memory
	m.State = look.State
	switch {
	case !look.Plan.Blocked:
		m.BlockedSince = time.Time{}
	case m.BlockedSince.IsZero():
		m.BlockedSince = look.Now
	}
	subject := op.Subject
	if len(look.Chain) > 0 || subject.Name == "" || look.Interest == machine.Followed {
		subject = look.subject()
	}
	op.Operation = model.Operation{
		ID: op.ID, Machine: op.Machine, Subject: subject, State: look.State, BlockedSince: m.BlockedSince, Attempts: look.Attempts(look.View),
	}
	if anchor := look.Snap.Get(op.ID.Key); anchor != nil && anchor.Metadata().Created != 0 {
		op.Started = anchor.Metadata().Created.Time()
	}
	if look.Pod != nil {
		op.Pod, op.Node = look.Pod.Name, look.Pod.Node
	}
	if wait := look.wait(); wait.For != nil && !model.Final(look.State) {
		op.WaitsFor = wait.For.String()
		if wait.Since != 0 {
			op.Since = wait.Since.Time()
		}
	}
	if look.Plan.Found() {
		op.Diagnosis = new(look.diagnosis)
		op.Diagnosis.Chain = look.WholeChain()
	}
	var decisions []model.Decision
	for i, arrow := range look.Taken {
		transition := &model.Transition{From: arrow.From, To: arrow.To, Event: arrow.Event}
		if i == len(look.Taken)-1 {
			transition.Pod, transition.Node = op.Pod, op.Node
		}
		decisions = append(decisions, op.decision(model.Decision{Transition: transition}))
	}
	return decisions
}

// wait is the observation's, unless the diagnosis is about another pod or knows better when the trouble began.
func (look evaluation) wait() model.Wait {
	wait := look.Wait
	if pod := look.Plan.Pod; pod != nil && !pod.Ready || wait.For == nil && look.Pod != nil {
		wait = kubeblocks.WaitOf(look.Pod)
	}
	wait.Since = cmp.Or(look.Plan.Since, wait.Since)
	return wait
}

// subject is the object that the user made.
func (look evaluation) subject() store.Ref {
	key := look.ID.Key
	if len(look.Chain) > 0 {
		key = look.Chain[0]
	}
	if f := look.Snap.Get(key); f != nil {
		return store.RefOf(f)
	}
	return store.Ref{Key: key}
}

func (op *tracked) decision(d model.Decision) model.Decision {
	d.Operation, d.Machine, d.Subject = op.ID, op.Machine, op.Subject
	return d
}
