package copies

import (
	"math"
	"slices"

	"github.com/berth/berth/fsm/model"
)

// maxRestarts is how often the count of a first copy may begin again and still show progress. It does so a few times in a
// good copy, as Redis saves, sends and loads it, and without end in one that keeps failing.
const maxRestarts = 10

// Headway brings up to date how far each replica has come, and reports whether one has got closer to being a copy.
// A position that merely moves is no progress: a replica can apply writes for ever, and fall behind all the while.
func (s *Standing) Headway(before []model.Headway) (now []model.Headway, gained bool) {
	if s.Doubt != nil {
		return before, false
	}
	now, primary := slices.Clone(before), s.Of(s.Primary)
	for _, r := range s.Replicas {
		if r.Copy || !r.Answered() {
			continue
		}
		i := slices.IndexFunc(now, func(h model.Headway) bool { return h.Pod == r.Pod.UID })
		if i < 0 {
			i, now = len(now), append(now, model.Headway{Pod: r.Pod.UID, LeastLag: math.MaxUint64})
		}
		if r.Filling {
			gained = noteCopied(&now[i], s.Engine.copiedFor(r, primary)) || gained
		} else if lag := primary.Position - min(r.Position, primary.Position); lag < now[i].LeastLag {
			now[i].LeastLag, gained = lag, true
		}
	}
	return now, gained
}

func (e *DatabaseEngine) copiedFor(r, primary Replica) uint64 {
	if r.Copied == 0 && e.savesFirst {
		return primary.Copied
	}
	return r.Copied
}

func noteCopied(h *model.Headway, copied uint64) (gained bool) {
	// A data folder also shrinks a little, as the server recycles its logs.
	if copied < h.Copied/2 {
		h.Restarts++
	}
	gained, h.Copied = copied > h.Copied && h.Restarts <= maxRestarts, copied
	return gained
}
