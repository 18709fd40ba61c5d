package copies

import (
	"slices"
	"time"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Newcomer is a running replica that began empty, and is no copy yet.
type Newcomer struct {
	Replica
	// Rebuilt is whether it was made in place, so that KubeBlocks has run no action to leave or join.
	Rebuilt bool
	// Enrolled is whether Admit has reported that of it before.
	Enrolled bool
}

// Admit returns the next write, if any, without which a newcomer would never become a copy. enrolled is whether the others
// know it as a new member. That must be recorded before anything else, since they cannot tell it from the old one later.
func (s *Standing) Admit(n Newcomer) (next *model.Write, enrolled bool) {
	if s.Engine.admit == nil {
		return nil, false
	}
	return s.Engine.admit(s, n)
}

// members are those that vote beside the primary, by its word.
func (s *Standing) members() []model.Watched {
	if watch := s.Of(s.Primary).Watch; watch != nil {
		return watch.Peers
	}
	return nil
}

func (s *Standing) member(pod string) model.Watched {
	return lists.Find(s.members(), func(w model.Watched) bool { return w.Pod == pod })
}

// Majority is how many copies the engine needs to serve, or 0 if it does not vote. It counts the members that the primary
// knows, which may be more than there are pods. leaving is how many of them will be struck off first.
func (s *Standing) Majority(leaving int) int {
	if !s.Engine.Votes {
		return 0
	}
	voters := max(len(s.Replicas), int(s.Component.Replicas))
	if s.Of(s.Primary).Watch != nil {
		voters = len(s.members()) + 1
	}
	return (voters-leaving)/2 + 1
}

// Expel returns the write that strikes off the member of a pod that has gone with its volumes, if it is still listed.
func (s *Standing) Expel(pod string) *model.Write {
	member := s.member(pod)
	if s.Engine.expel == nil || pod == "" || member.Server == "" || s.Of(pod).Pod != nil ||
		slices.Contains(kubeblocks.InstanceNames(s.Component), pod) {
		return nil
	}
	program, args := s.Engine.expel(member)
	return s.Proves(s.instruction(model.CorrectMembers, s.Of(s.Primary).Pod, program, args...))
}

// CatchesUpFrom reports whether a replica that is filled from a Backup could get all later writes from the primary.
// lag is how far the Backup's source may have been behind when that began.
func (s *Standing) CatchesUpFrom(backup *store.Backup, lag time.Duration) bool {
	// Without a log to replay, only a Backup that is taken for the purpose is sure to have today's accounts.
	if s.Engine.catchesUpFrom == nil {
		return lag == 0
	}
	return s.Engine.catchesUpFrom(s.Of(s.Primary).Answer, backup, lag)
}
