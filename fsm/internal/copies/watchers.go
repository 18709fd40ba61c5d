package copies

import (
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
)

// hearWatchers says why the watchers do not bear the primary out, or is nil. A majority must answer, and all name it.
func (s *Standing) hearWatchers(survey *model.Survey, primary Replica) model.Phrase {
	all := s.watchers.answers(survey)
	s.watches = lists.Filter(all, func(r Replica) bool { return r.Watch != nil })
	s.unheard = slices.ContainsFunc(all, func(r Replica) bool { return !r.Answered() && s.watchers.askable(r.Pod) })
	if wanted := int(s.watchers.Component.Replicas); len(s.watches) <= wanted/2 {
		return wording.TooFewWatchers{Engine: s.watchers.Engine.Name, Heard: len(s.watches), Wanted: wanted, Silent: firstSilent(all)}
	}
	for _, watcher := range s.watches {
		if watcher.Watch.Primary != primary.Server || watcher.Watch.Unsettled {
			return wording.WatcherDisagrees{Watcher: watcher.Pod, Primary: s.Primary}
		}
	}
	return nil
}

// judgeWatchers counts as a copy each watcher that bears out the primary of the group which it watches.
func (g Group) judgeWatchers(survey *model.Survey) *Standing {
	watched := *g.watched
	watched.watchers = &g
	overseen := watched.judge(survey)
	s := &Standing{
		Group: g, Replicas: g.answers(survey), Doubt: overseen.Doubt, overseen: overseen, asked: overseen.asked, expires: overseen.expires,
	}
	for i := range s.Replicas {
		r := &s.Replicas[i]
		switch {
		case !r.Answered():
			r.Why = model.Verbatim(r.Fault)
		case r.Watch == nil:
			r.Why = wording.NotMonitoring{Component: watched.Component}
		case r.Watch.Others:
			s.Doubt = wording.MonitorsOthers{Watcher: r.Pod}
		}
		r.Copy = r.Why == nil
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

// Redirect returns the write, if one is needed, that has a replica follow the primary. Watchers find replicas through the
// primary every ten seconds, and a failover takes along only those. A newer one stays with the old primary for good, though
// it may go on receiving writes through that.
func (s *Standing) Redirect(r Replica) *model.Write {
	names := func(watcher Replica) bool { return watcher.Watch.Address == r.Upstream || watcher.Watch.Address == "" }
	if s.watchers == nil || s.Doubt != nil || r.Upstream == "" || slices.ContainsFunc(s.watches, names) ||
		s.watchersSee(func(w model.Watched) bool { return w.Server == r.Server || w.Pod == r.Pod.Name }) {
		return nil
	}
	return s.Proves(s.instruction(model.CorrectMembers, r.Pod, "redis-follow", s.Component.Name, s.Of(s.Primary).Server))
}

// isRelearning holds for a watcher that has yet to find every replica and peer, as it has for some seconds after a reset.
func (s *Standing) isRelearning(watcher Replica) bool {
	return len(lists.Filter(watcher.Watch.Replicas, s.isLiving)) < len(s.Replicas)-1 || len(watcher.Watch.Peers) < len(s.watches)-1
}

// WatchersAskedBefore reports whether there are watchers, which may have found a server since they gave these answers.
func (s *Standing) WatchersAskedBefore(at time.Time) bool {
	return (s.watchers != nil || s.overseen != nil) && s.asked.Before(at)
}

// Forgetting reports whether a watcher has yet to forget a pod, or to find the healthy group again.
func (s *Standing) Forgetting(pod string) bool {
	return s.Remembers(pod) || s.Doubt == nil && s.Shortfall("") == nil && slices.ContainsFunc(s.watches, s.isRelearning)
}

// Forget returns the write that has one watcher forget the servers that are gone. While the last one to be reset is
// finding the others again there is no write, and it is not done either: they take turns, so a failover stays possible.
func (s *Standing) Forget() (next *model.Write, done bool) {
	if s.overseen != nil {
		return s.overseen.Forget()
	}
	switch {
	case s.watchers == nil || s.Doubt != nil:
		return nil, s.Doubt == nil
	case s.unheard || slices.ContainsFunc(s.Replicas, func(r Replica) bool { return !r.Copy && s.askable(r.Pod) }):
		return nil, false
	case s.Shortfall("") != nil:
		return nil, true // a replica that is down must not be forgotten
	case slices.ContainsFunc(s.watches, s.isRelearning):
		return nil, false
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
