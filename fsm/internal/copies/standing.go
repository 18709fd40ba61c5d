package copies

import (
	"cmp"
	"fmt"
	"time"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Standing is what one survey shows of a group.
type Standing struct {
	Group
	Replicas []Replica
	// Primary names the replica that says so itself, with no rival. Without one, Doubt says why, and nothing is a copy.
	// An engine that has no such role has neither.
	Primary, Doubt string
	// watches are those of the watchers that answered.
	watches []Replica
	// unheard is whether a watcher that runs has given no answer.
	unheard bool
	// overseen is the standing of the group whose primary this one elects.
	overseen *Standing
	expires  time.Time
}

// Replica is one pod, with its answer and what follows from that.
type Replica struct {
	Pod *store.Pod
	model.Answer
	// Copy holds for the primary too. Why says why it does not hold, as in "it is 3 KiB behind the primary".
	Copy bool
	Why  string
}

// Answered reports whether the pod exists and its server has answered.
func (r Replica) Answered() bool { return r.Pod != nil && r.Fault == "" }

func (g Group) judge(survey *model.Survey) *Standing {
	if g.watched != nil {
		return g.judgeWatchers(survey)
	}
	s := &Standing{Group: g, Replicas: g.answers(survey), expires: survey.At.Add(usableFor)}
	s.elect()
	primary := s.Of(s.Primary)
	var mark model.Answer
	if s.Doubt == "" {
		if mark = answerIn(survey.First, primary.Pod); !mark.Primary || mark.History != primary.History || mark.Server != primary.Server {
			s.Doubt = s.Primary + " has only just become the primary"
		}
	}
	if g.watchers != nil {
		s.Doubt = cmp.Or(s.Doubt, s.hearWatchers(survey, primary))
	}
	for i := range s.Replicas {
		r := &s.Replicas[i]
		r.Why = g.Engine.whyNoCopy(*r, mark)
		r.Copy = r.Why == ""
	}
	return s.settled()
}

func (g Group) answers(survey *model.Survey) []Replica {
	return lists.Map(g.Pods, func(pod *store.Pod) Replica {
		answer := answerIn(survey.Second, pod)
		switch {
		case !g.askable(pod):
			answer = model.Answer{Fault: "it is not running on a Ready node"}
		case answer.Pod.Name == "":
			answer.Fault = cmp.Or(survey.Fault, answerIn(survey.First, pod).Fault, "it has not been asked yet")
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
	silent := lists.Find(s.Replicas, func(r Replica) bool { return !r.Answered() })
	switch {
	case len(primaries) == 1:
		s.Primary = primaries[0].Pod.Name
	case len(primaries) > 1:
		s.Doubt = model.List(Names(primaries)) + " each claim to be the primary"
	case silent.Pod != nil:
		s.Doubt = fmt.Sprintf("no replica says that it is the primary, and there is no answer from %s: %s", silent.Pod.Name, silent.Fault)
	default:
		s.Doubt = "no replica says that it is the primary"
	}
}

func (e *DatabaseEngine) whyNoCopy(r Replica, primary model.Answer) string {
	switch {
	case !r.Answered():
		return r.Fault
	case r.Primary:
		return ""
	case r.Filling && r.Copied > 0:
		return "it is making its first copy, and has " + bytesOf(r.Copied) + " so far"
	case r.Filling && e.savesFirst && primary.Copied > 0:
		return fmt.Sprintf("the primary is saving its first copy, and has %d keys so far", primary.Copied)
	case r.Filling:
		return "it has yet to make its first copy"
	case !r.Following:
		return "it is not connected to the primary"
	case r.History != primary.History:
		return "it follows another history than the primary's"
	case r.Position < primary.Position:
		return e.behind(primary.Position - r.Position)
	case !holdsAll(r.Writes, primary.Writes):
		return "it lacks some of the primary's transactions"
	}
	return ""
}

func (e *DatabaseEngine) behind(lag uint64) string {
	switch e.lagsBy {
	case "":
		return "it is " + bytesOf(lag) + " behind the primary"
	case unmeasured:
		return "it is behind the primary"
	}
	return fmt.Sprintf("it is %d %s behind the primary", lag, e.lagsBy)
}

// settled strikes off each replica that an unfinished request will wipe and, if the primary is in doubt, all of them.
func (s *Standing) settled() *Standing {
	for i := range s.Replicas {
		r := &s.Replicas[i]
		switch request := kubeblocks.ReplicasOf(s.view, r.Pod).RebuildOf(r.Pod); {
		case !r.Copy:
		case s.Doubt != "":
			r.Copy, r.Why = false, s.Doubt
		case request != nil:
			r.Copy, r.Why = false, fmt.Sprintf("OpsRequest %s is rebuilding it", request.Name)
		}
	}
	if s.Doubt != "" {
		s.Primary = ""
	}
	return s
}

// Of returns the replica of a name. It has no Pod if there is none.
func (s *Standing) Of(name string) Replica {
	if r := lists.Find(s.Replicas, func(r Replica) bool { return r.Pod.Name == name }); r.Pod != nil {
		return r
	}
	return Replica{Why: "it has no pod"}
}

// CopiesBeside returns the copies, leaving out the replica of a name.
func (s *Standing) CopiesBeside(name string) []Replica {
	return lists.Filter(s.Replicas, func(r Replica) bool { return r.Copy && r.Pod.Name != name })
}

// Shortfall says why not every replica beside the one of a name is a copy, or is "".
func (s *Standing) Shortfall(name string) string {
	if s.Doubt != "" {
		return s.Doubt
	}
	if other := lists.Find(s.Replicas, func(r Replica) bool { return !r.Copy && r.Pod.Name != name }); other.Pod != nil {
		return fmt.Sprintf("%s is no copy: %s", other.Pod.Name, other.Why)
	}
	return ""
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

func bytesOf(count uint64) string {
	size, units := float64(count), []string{"bytes", "KiB", "MiB", "GiB", "TiB"}
	for size >= 1024 && len(units) > 1 {
		size, units = size/1024, units[1:]
	}
	return fmt.Sprintf("%.4g %s", size, units[0])
}
