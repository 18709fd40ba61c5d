package simulation

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

var (
	moverKilled      = fault("berth move is killed")
	moverInterrupted = fault("berth move is interrupted, and undoes what it can")
)

// person runs `berth move` for some replicas in turn, and again after each failure. The command is a process with the
// real plan, loop and engine, and with informers of its own.
type person struct {
	*recoveryModel
	name  string
	wants []string
	// to is the target that the first run names.
	to string
	// A run that is killed tells the person nothing, and so is not taken from runsLeft.
	runs, runsLeft int

	command *process
	order   model.Order
	// told holds the reason of each failure.
	told map[model.Reason]bool
}

func (m *recoveryModel) person(name string, wants ...string) *person {
	return &person{recoveryModel: m, name: name, wants: wants, runsLeft: 12, told: map[model.Reason]bool{}}
}

// comes has the first run begin after a delay. In a control, nobody comes.
func (p *person) comes(delay time.Duration) *person {
	if !p.control {
		p.after(delay, p.run)
	}
	return p
}

func (m *recoveryModel) hasLeft(name string) bool {
	pod := get[*store.Pod](m.world, name)
	return pod != nil && pod.Ready && pod.Node != m.homes[name]
}

func (p *person) satisfied() bool { return p.clusterFact().Move == nil && each(p.wants, p.hasLeft) }

// next returns the pod to move: one whose disk has gone, one whose move is unfinished, or one that has yet to leave.
func (p *person) next() string {
	record := p.clusterFact().Move
	for _, pod := range where(p.databasePods(), (*store.Pod).Stuck) {
		if p.nodeWithHostname(p.homes[pod.Name]) == nil && !p.claimRenewed(pod.Name) {
			return pod.Name
		}
	}
	if record != nil && (slices.Contains(p.wants, record.Pod) || record.Lost) {
		return record.Pod
	}
	if left := where(p.wants, func(name string) bool { return !p.hasLeft(name) }); len(left) > 0 {
		return left[0]
	}
	return ""
}

func (m *recoveryModel) claimRenewed(pod string) bool {
	claim := get[*store.Claim](m.world, dataClaim(pod))
	return claim == nil || claim.Volume != "pv-"+pod
}

func (p *person) run() {
	if p.command != nil {
		return
	}
	name := p.next()
	if p.runsLeft--; name == "" || p.seen[emptyLed] && p.clusterFact().Move == nil {
		return
	}
	var facts []store.Fact
	for _, kind := range p.kinds {
		facts = append(facts, p.list(kind)...)
	}
	settings := model.DefaultSettings()
	selection := fsm.Selection{Pod: store.Key{Kind: store.KindPod, Namespace: namespace, Name: name}, To: p.to}
	plan, err := fsm.NewChecker(store.New(facts...).Snapshot(), p.now, settings, fsm.Gaps{}).Plan(selection)
	if p.to = ""; err != nil || len(plan.Moves) == 0 {
		p.tracef("%s has no move for %s: %v %s", p.name, name, err, asJSON(plan.Replicas))
		p.runAgain()
		return
	}
	p.runs++
	settings.OnlyMoves, settings.Mover = true, fmt.Sprint(p.name, " ", p.runs)
	p.order, p.command = *plan.Moves[0].Order, p.startProcess(settings)
	p.tracef("%s runs berth move for %s", settings.Mover, name)
	p.command.person = p
	p.command.Order(p.order)
}

func (p *person) runAgain() {
	if p.command != nil {
		p.command.stop()
	}
	if p.command = nil; p.runsLeft > 0 {
		p.after(p.upTo(pick(p.world, time.Second, time.Minute, time.Minute)), p.run)
	}
}

func (p *person) kill() {
	if p.command != nil {
		p.saw(moverKilled)
		p.runsLeft++
		p.runAgain()
	}
}

func (p *person) interrupt() {
	if command := p.command; command != nil {
		p.saw(moverInterrupted)
		p.order.Stop = "The command was interrupted."
		command.Order(p.order)
		p.within(command, 0, command.turn)
	}
}

// follow ends the command with its order, and holds what it reports to the truth.
func (p *person) follow(decisions []model.Decision) {
	id, pod := model.MoveOf(p.order.Cluster), get[*store.Pod](p.world, p.order.Pod)
	moved := p.hasLeft(p.order.Pod) && (p.data == nil || p.byLabel || p.data.servers[pod.UID].filled)
	if slices.ContainsFunc(decisions, func(d model.Decision) bool {
		return d.Operation == id && d.Transition != nil && d.Transition.To == model.Done
	}) {
		if !moved && !p.disturbedSinceAsking(p.command) && !p.byLabel {
			p.fail(reportedTruly, "berth move succeeds, and %s has not arrived with the data", p.order.Pod)
		}
		p.runsLeft++
		p.runAgain()
		return
	}
	for _, op := range p.command.Engine.Operations() {
		if op.ID != id || op.State != model.Refused || op.Diagnosis == nil {
			continue
		}
		p.tracef("%s is told: %s", p.name, op.Diagnosis.Cause)
		p.told[op.Diagnosis.Reason] = true
		if p.data != nil && p.data.copying() && strings.Contains(op.Diagnosis.Cause, "no progress") {
			p.fail(reportedTruly, "a copy is being made, and berth move says: %s", op.Diagnosis.Cause)
		}
		if moved && p.satisfied() && p.order.Stop == "" && !p.order.Chosen && p.outage.fault == "" && !p.undone {
			p.fail(reportedTruly, "berth move fails, and %s has arrived: %s", p.order.Pod, op.Diagnosis.Cause)
		}
		p.runAgain()
	}
}
