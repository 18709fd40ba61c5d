// Package admit answers one review: it asks fsm.Admit, reads live what the answer rests on, and asks again.
// The webhook runs it against an API server, and the simulation against its own.
package admit

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/internal/loop"
	"github.com/berth/berth/internal/protocol"
	"github.com/berth/berth/store"
)

// maxRounds is above the longest line of objects that name each other: Job, Restore, request, and then the proof's own.
const maxRounds = 8

var (
	// ErrNotSynced means that there is no complete store to decide on.
	ErrNotSynced = errors.New("the informers have not synced")
	errUnsettled = errors.New("each live read called for another")
)

// Reviewer is safe for concurrent use.
type Reviewer struct {
	Settings model.Settings
	Loop     *loop.Loop
	Read     func(context.Context, []model.Read) ([]protocol.ReadResult, error)
}

// Decide returns the decisions on a review. With an error, the object must stay as it is.
func (r *Reviewer) Decide(ctx context.Context, review model.Review) (loop.Reviewed, error) {
	// A monotonic clock reading would not survive the event log.
	review.Now = review.Now.Round(0).UTC()
	result := loop.Reviewed{At: r.Loop.Latest(), Review: review}
	if result.At == nil {
		return result, ErrNotSynced
	}
	review.Done = ctx.Done()
	var done []model.Read
	for range maxRounds {
		snap := result.At.Snapshot(result.Live...)
		decisions, reads := fsm.Admit(r.Settings, snap, review)
		if err := ctx.Err(); err != nil {
			return result, err
		}
		reads = slices.DeleteFunc(reads, func(read model.Read) bool { return slices.Contains(done, read) })
		answers, err := r.Read(ctx, reads)
		if err != nil {
			return result, err
		}
		news := differences(snap, reads, answers)
		if len(news) == 0 {
			result.Decisions = decisions
			return result, nil
		}
		done, result.Live = append(done, reads...), append(result.Live, news...)
	}
	return result, errUnsettled
}

// differences returns what the answers show that a snapshot does not. What a list lacks stays: the lists look for
// newcomers, and an object that a proof needs is read by its name.
func differences(snap *store.Snapshot, reads []model.Read, answers []protocol.ReadResult) []store.Change {
	var changes []store.Change
	for i, answer := range answers {
		if key := reads[i].Key; key.Name != "" && len(answer.Facts) == 0 && snap.Get(key) != nil {
			changes = append(changes, store.Change{Key: key})
		}
		for _, fact := range answer.Facts {
			if !reflect.DeepEqual(fact, snap.Get(store.KeyOf(fact))) {
				changes = append(changes, store.Put(fact))
			}
		}
	}
	return changes
}

// Mutation returns all that some decisions would change, with the reason of the first; or nil.
// Only an update of a Cluster can have several, and no two of those set the same field.
func Mutation(decisions []model.Decision) (all *model.Mutation, reason model.Reason) {
	for _, d := range decisions {
		switch m := d.Notice.Mutation; {
		case m == nil:
		case all == nil:
			all, reason = new(*m), d.Notice.Reason
		default:
			all.Edits, all.Sizes, all.Move = slices.Concat(all.Edits, m.Edits), slices.Concat(all.Sizes, m.Sizes), cmp.Or(all.Move, m.Move)
		}
	}
	return all, reason
}
