package copies

import (
	"cmp"
	"time"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Standing is what one survey shows of a group.
type Standing struct {
	Group
	Replicas []Replica
	// Primary names the replica that says so itself, with no rival. Without one, Doubt says why, and nothing is a copy.
	// An engine that has no such role has neither.
	Primary string
	Doubt   model.Phrase
	// watches are those of the watchers that answered.
	watches []Replica
	// unheard is whether a watcher that runs has given no answer.
	unheard bool
	// overseen is the standing of the group whose primary this one elects.
	overseen *Standing
	// asked is when the questions were sent, and expires when the answers are too old for a write.
	asked, expires time.Time
}

// Replica is one pod, with its answer and what follows from that.
type Replica struct {
	Pod *store.Pod
	model.Answer
	// Copy holds for the primary too. Why says why it does not hold, as in "it is 3 KiB behind the primary".
	Copy bool
	Why  model.Phrase
}

// Answered reports whether the pod exists and its server has answered.
func (r Replica) Answered() bool { return r.Pod != nil && r.Fault == "" }

func (g Group) judge(survey *model.Survey) *Standing {
	if g.watched != nil {
		return g.judgeWatchers(survey)
	}
	s := &Standing{Group: g, Replicas: g.answers(survey), asked: survey.Asked, expires: survey.At.Add(usableFor)}
	s.elect()
	primary := s.Of(s.Primary)
	var mark model.Answer
	if s.Doubt == nil {
		if mark = answerIn(survey.First, primary.Pod); !mark.Primary || mark.History != primary.History || mark.Server != primary.Server {
			s.Doubt = wording.NewlyPrimary{Pod: s.Primary}
		}
	}
	if g.watchers != nil {
		s.Doubt = cmp.Or(s.Doubt, s.hearWatchers(survey, primary))
	}
	for i := range s.Replicas {
		r := &s.Replicas[i]
		r.Why = g.Engine.whyNoCopy(*r, mark)
		r.Copy = r.Why == nil
	}
	return s.settled()
}

func (g Group) answers(survey *model.Survey) []Replica {
	return lists.Map(g.Pods, func(pod *store.Pod) Replica {
		answer := answerIn(survey.Second, pod)
		switch {
		case !g.askable(pod):
			answer = model.Answer{Fault: wording.NotOnReadyNode.String()}
		case answer.Pod.Name == "":
			answer.Fault = cmp.Or(survey.Fault, answerIn(survey.First, pod).Fault, wording.NotAskedYet.String())
		}
		return Replica{Pod: pod, Answer: answer}
	})
}

// answerIn goes by the UID, so that a pod never inherits the answer of an earlier one of its name.
func answerIn(answers []model.Answer, pod *store.Pod) model.Answer {
	return lists.Find(answers, func(a model.Answer) bool { return a.Pod == store.RefOf(pod) })
}

func (s *Standing) elect() {
	primaries := lists.Filter(s.Replicas, func(r Replica) bool { return r.Primary })
	switch {
	case len(primaries) == 1:
		s.Primary = primaries[0].Pod.Name
	case len(primaries) > 1:
		s.Doubt = wording.RivalPrimaries{Pods: Names(primaries)}
	default:
		s.Doubt = wording.NoneIsPrimary{Silent: firstSilent(s.Replicas)}
	}
}

// firstSilent has no Pod if all have answered.
func firstSilent(replicas []Replica) wording.NoAnswer {
	silent := lists.Find(replicas, func(r Replica) bool { return !r.Answered() })
	return wording.NoAnswer{Pod: silent.Pod, Fault: silent.Fault}
}

func (e *DatabaseEngine) whyNoCopy(r Replica, primary model.Answer) model.Phrase {
	switch {
	case !r.Answered():
		return model.Verbatim(r.Fault)
	case r.Primary:
		return nil
	case r.Filling && r.Copied > 0:
		return wording.CopyingBytes{Bytes: r.Copied}
	case r.Filling && e.savesFirst && primary.Copied > 0:
		return wording.SavingKeys{Keys: primary.Copied}
	case r.Filling:
		return wording.FirstCopyPending
	case !r.Following:
		return wording.NotFollowing
	case r.History != primary.History:
		return wording.OtherHistory
	case r.Position < primary.Position:
		return wording.Behind{By: primary.Position - r.Position, Unit: e.lagsBy}
	case !holdsAll(r.Writes, primary.Writes):
		return wording.LacksTransactions
	}
	return nil
}

// settled strikes off each replica that an unfinished request will wipe and, if the primary is in doubt, all of them.
func (s *Standing) settled() *Standing {
	for i := range s.Replicas {
		r := &s.Replicas[i]
		switch request := kubeblocks.ReplicasOf(s.view, r.Pod).RebuildOf(r.Pod); {
		case !r.Copy:
		case s.Doubt != nil:
			r.Copy, r.Why = false, s.Doubt
		case request != nil:
			r.Copy, r.Why = false, wording.BeingRebuilt{Request: request}
		}
	}
	if s.Doubt != nil {
		s.Primary = ""
	}
	return s
}

// Of returns the replica of a name. It has no Pod if there is none.
func (s *Standing) Of(name string) Replica {
	if r := lists.Find(s.Replicas, func(r Replica) bool { return r.Pod.Name == name }); r.Pod != nil {
		return r
	}
	return Replica{Why: wording.HasNoPod}
}

// CopiesBeside returns the copies, leaving out the replica of a name.
func (s *Standing) CopiesBeside(name string) []Replica {
	return lists.Filter(s.Replicas, func(r Replica) bool { return r.Copy && r.Pod.Name != name })
}

// Shortfall says why not every replica beside the one of a name is a copy, or is nil.
func (s *Standing) Shortfall(name string) model.Phrase {
	if s.Doubt != nil {
		return s.Doubt
	}
	if other := lists.Find(s.Replicas, func(r Replica) bool { return !r.Copy && r.Pod.Name != name }); other.Pod != nil {
		return wording.IsNoCopy{Pod: other.Pod, Why: other.Why}
	}
	return nil
}

// Proves makes a write rest on the survey: on its age, and on each pod that it shows to be a copy.
func (s *Standing) Proves(w *model.Write) *model.Write {
	w.Expires = s.expires
	for _, r := range s.CopiesBeside("") {
		w.RestsOn(r.Pod, s.view.Node(r.Pod.Node))
	}
	return w
}

// Names returns the name of each replica's pod.
func Names(replicas []Replica) []string {
	return lists.Map(replicas, func(r Replica) string { return r.Pod.Name })
}
