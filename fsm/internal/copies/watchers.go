package copies

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/model"
)

// hearWatchers says why the watchers do not bear the primary out, or is "". A majority must answer, and all name it.
func (s *Standing) hearWatchers(survey *model.Survey, primary Replica) string {
	all, name := s.watchers.answers(survey), s.watchers.Engine.Name
	s.watches = lists.Filter(all, func(r Replica) bool { return r.Watch != nil })
	s.unheard = slices.ContainsFunc(all, func(r Replica) bool { return !r.Answered() && s.watchers.askable(r.Pod) })
	if wanted := int(s.watchers.Component.Replicas); len(s.watches) <= wanted/2 {
		doubt := fmt.Sprintf("only %d of the %d pods of %s name a primary", len(s.watches), wanted, name)
		if silent := lists.Find(all, func(r Replica) bool { return !r.Answered() }); silent.Pod != nil {
			doubt += fmt.Sprintf(", and there is no answer from %s: %s", silent.Pod.Name, silent.Fault)
		}
		return doubt
	}
	for _, watcher := range s.watches {
		if watcher.Watch.Primary != primary.Server || watcher.Watch.Unsettled {
			return fmt.Sprintf("%s does not hold %s to be a healthy primary", watcher.Pod.Name, s.Primary)
		}
	}
	return ""
}

// judgeWatchers counts as a copy each watcher that bears out the primary of the group which it watches.
func (g Group) judgeWatchers(survey *model.Survey) *Standing {
	watched := *g.watched
	watched.watchers = &g
	overseen := watched.judge(survey)
	s := &Standing{Group: g, Replicas: g.answers(survey), Doubt: overseen.Doubt, overseen: overseen, expires: overseen.expires}
	for i := range s.Replicas {
		r := &s.Replicas[i]
		switch {
		case !r.Answered():
			r.Why = r.Fault
		case r.Watch == nil:
			r.Why = "it does not monitor " + watched.Component.Name
		case r.Watch.Others:
			s.Doubt = r.Pod.Name + " also monitors another primary, which berth could not register with a new one"
		}
		r.Copy = r.Why == ""
	}
	return s.settled()
}

func eligible(w model.Watched) bool { return !w.Down && !w.Barred }

func (s *Standing) isLiving(w model.Watched) bool {
	return slices.ContainsFunc(s.Replicas, func(r Replica) bool { return r.Answered() && r.Server == w.Server })
}

// isGone leaves out a replica outside the Cluster that is in good health.
func (s *Standing) isGone(w model.Watched) bool {
	return !s.isLiving(w) && (w.Down || strings.HasPrefix(w.Pod, s.Component.Name+"-"))
}

// CannotBePromoted reports whether a replica is sure not to become the primary: it is barred and the watchers know that,
// or it is stopped. A server that they could choose and that berth cannot name may be this very one.
func (s *Standing) CannotBePromoted(r Replica) bool {
	if r.Primary || !s.Stopped(r.Pod) && s.Bars() && !r.Barred {
		return false
	}
	return !s.HasStray() && !s.watchersSee(func(w model.Watched) bool { return r.Answered() && w.Server == r.Server && !w.Barred })
}

// HasStray reports whether a watcher might promote a server that is none of the replicas that have answered.
func (s *Standing) HasStray() bool {
	return s.watchersSee(func(w model.Watched) bool { return !s.isLiving(w) && eligible(w) })
}

func (s *Standing) watchersSee(matches func(model.Watched) bool) bool {
	return slices.ContainsFunc(s.watches, func(watcher Replica) bool { return slices.ContainsFunc(watcher.Watch.Replicas, matches) })
}

// Remembers reports whether a watcher lists a pod.
func (s *Standing) Remembers(pod string) bool {
	return s.watchersSee(func(w model.Watched) bool { return w.Pod == pod })
}

// CanBePromoted reports whether a replica is a copy that every watcher would promote.
func (s *Standing) CanBePromoted(r Replica) bool {
	return r.Copy && !r.Barred && lists.Every(s.watches, func(watcher Replica) bool {
		return slices.ContainsFunc(watcher.Watch.Replicas, func(w model.Watched) bool { return w.Server == r.Server && eligible(w) })
	})
}

// Forget returns the write that has one watcher forget the servers that are gone. While the last one to be reset is
// finding the others again there is no write, and it is not done either: they take turns, so a failover stays possible.
func (s *Standing) Forget() (next *model.Write, done bool) {
	if s.overseen != nil {
		return s.overseen.Forget()
	}
	switch {
	case s.watchers == nil || s.Doubt != "":
		return nil, s.Doubt == ""
	case s.unheard || slices.ContainsFunc(s.Replicas, func(r Replica) bool { return !r.Copy && s.askable(r.Pod) }):
		return nil, false
	case s.Shortfall("") != "":
		return nil, true // a replica that is down must not be forgotten
	}
	for _, watcher := range s.watches {
		knows := lists.Filter(watcher.Watch.Replicas, s.isLiving)
		if len(knows) < len(s.Replicas)-1 || len(watcher.Watch.Peers) < len(s.watches)-1 {
			return nil, false
		}
	}
	for _, watcher := range s.watches {
		// Nor must a watcher that is down be, since the others would then count their majority without it.
		stalePeer := len(s.watches) == int(s.watchers.Component.Replicas) && len(watcher.Watch.Peers) > len(s.watches)-1
		if stalePeer || slices.ContainsFunc(watcher.Watch.Replicas, s.isGone) {
			return s.watchers.instruction(model.CorrectMembers, watcher.Pod, "sentinel-reset", s.Component.Name), false
		}
	}
	return nil, true
}
