// Package relocate decides whether a replica may move, by which steps, and to where. It is the only planner: explain,
// check, `berth move` and recovery all ask it. It goes by objects alone, which can hold a move back and never prove one
// safe; the move asks the database engine before each step.
package relocate

import (
	"cmp"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/fsm/internal/copies"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Wish is a replica that is to leave its node.
type Wish struct {
	Pod *store.Pod
	// From is the node of its disk, which may have been deleted.
	From string
	// To is the target to try first. If it is Chosen, no other will do.
	To     string
	Chosen bool
	// Follows is whether its volumes can follow it to another node, so that it has only its role to hand over.
	Follows bool
	// WithoutCopy is a person's word that its data may go.
	WithoutCopy bool
}

// MovePlan is a move that has passed every guard that objects can answer.
type MovePlan struct {
	Wish
	Cluster *store.Cluster
	Group   copies.Group
	Way     store.Way
	// Lost is whether the replica is no copy to begin with.
	Lost bool
	// Primary is what its label says.
	Primary bool
	// Copies is how many the engine must show beside the replica before that is given up.
	Copies int
	// Target is nil for a handover, and SpareNode unless the move needs a spare.
	Target, SpareNode *store.Node
	Spare             string
	// Why says what is unusual about the way, and Risk what the move puts at risk.
	Why, Risk model.Phrases

	claims      map[string]types.UID
	replacement newcomer
}

// Refusal says why a replica stays.
type Refusal struct {
	Reason model.Reason
	// Why is nil for a replica that may hold the only copy, which diagnose.WhyItStays explains.
	Why model.Phrase
	// Fits, if there are any, are the verdicts of the nodes that could not take it.
	Fits view.Fits
}

func refuse(reason model.Reason, why model.Phrase) *Refusal {
	return &Refusal{Reason: reason, Why: why}
}

// Command returns the command by which a person has a replica moved. It plans again when it is run, and asks the engine.
func Command(pod *store.Pod, to string) model.Command {
	command := model.Command{"berth", "move", "pod/" + pod.Name, "--namespace=" + pod.Namespace}
	if to != "" {
		command = append(command, "--to="+to)
	}
	return command
}

// Record returns the record that begins the move, with a free lease. It takes on what an interrupted move has changed.
func (p *MovePlan) Record(purpose store.Purpose, now time.Time) *store.Move {
	component := p.Group.Component
	m := &store.Move{Found: kubeblocks.PartNamed(p.Cluster, component.Part()).Size(), Spare: p.Spare}
	if p.Cluster.Move != nil {
		m = p.Cluster.Move.Clone()
		m.Holder, m.Request, m.Backup, m.GivenUp = "", "", "", ""
		m.Enrolled, m.HandsOver, m.Setbacks, m.DrainerHadTurn, m.EvictableAt = false, false, 0, false, 0
	}
	m.For, m.Began, m.Component, m.Part = purpose, store.Seconds(now.Unix()), component.Name, component.Part()
	m.Cluster, m.Pod, m.PodUID, m.Claims, m.From = p.Cluster.UID, p.Pod.Name, p.Pod.UID, p.claims, p.From
	m.Way, m.Lost, m.Copies, m.Chosen, m.WithoutCopy = p.Way, p.Lost, p.Copies, p.Chosen, p.WithoutCopy
	m.To, m.SpareNode = nameOf(p.Target), nameOf(p.SpareNode)
	if p.Way == store.RebuildInPlace {
		m.Request = RequestName("move", p.Pod, now)
	}
	return m
}

// RequestName names a request of a move. Each has a name of its own, since KubeBlocks runs none twice.
func RequestName(verb string, pod *store.Pod, now time.Time) string {
	const base, digits = 36, 36 * 36 * 36 * 36 * 36
	return kubeblocks.RequestName(verb, pod, types.UID(strconv.FormatInt(now.Unix()%digits, base)))
}

func nameOf(node *store.Node) string { return cmp.Or(node, new(store.Node)).Name }

// Unproven says why the engine's answers do not allow the plan to begin, or is nil.
func (p *MovePlan) Unproven(s *copies.Standing) model.Phrase {
	own := s.Of(p.Pod.Name)
	switch {
	case p.WithoutCopy:
		return nil
	case s.Doubt != nil:
		return s.Doubt
	case p.Lost && own.Primary:
		return wording.PodIsPrimary{Pod: p.Pod}
	case !own.Answered() && !s.Stopped(p.Pod) && s.Engine.Asked():
		return wording.NoAnswer{Pod: p.Pod, Fault: own.Fault}
	case p.Lost && len(s.CopiesBeside(p.Pod.Name)) >= p.Copies:
		return nil
	}
	return s.Shortfall(p.Pod.Name)
}

// Begin returns the write that records the move on its Cluster. The Cluster's version decides between two that race.
func (p *MovePlan) Begin(s *copies.Standing, record *store.Move) *model.Write {
	w := model.NewWrite(model.BeginMove, p.Cluster).RestsOn(p.Pod)
	w.Move = record
	return s.Proves(w)
}

// Account says what `berth move` would do, for a person who is about to run it.
func (p *MovePlan) Account() model.Phrase {
	return model.Phrases{wording.MoveAccount{AsksEngine: p.Group.Engine.Asked()}, p.Group.Engine.InPlace}
}
