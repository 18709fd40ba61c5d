package replay

import (
	"errors"
	"fmt"
	"strings"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Review records what fsm.Admit decided. The changes turn the store, as the last step left it, into what it saw.
func (w *Writer) Review(changes []store.Change, review model.Review, decisions []model.Decision) {
	w.changes(changes)
	w.write(&record{Type: reviewRecord, Review: &review, Decisions: len(decisions)})
	w.decisions(decisions)
}

// Review queues what Writer.Review records. Like Step, it belongs to the engine's loop and never waits for the disk.
func (r *Recorder) Review(changes []store.Change, review model.Review, decisions []model.Decision) {
	if !r.closed {
		r.submit(batch{in: model.Input{Now: review.Now, Changes: changes}, review: &review, decisions: decisions, unqueued: r.unqueued})
	}
}

func (r *reader) beginReview(rec *record) error {
	if r.inGap {
		return errors.New("a review follows a gap with no checkpoint between them")
	}
	r.step = &LoggedStep{Line: r.lines.number, Input: model.Input{Now: rec.Review.Now.UTC()}, review: rec.Review, seen: r.takeInput().Changes}
	r.missing = rec.Decisions
	return nil
}

// isWholeReview holds for a review that fsm.Admit can take.
func isWholeReview(review *model.Review) bool {
	if review == nil || review.Now.IsZero() {
		return false
	}
	var object store.Fact
	switch {
	case review.Cluster != nil:
		object = review.Cluster
	case review.Request != nil:
		object = review.Request
	case review.Pod != nil && review.Pod.Spec != nil:
		object = review.Pod
	}
	return object != nil && object.Metadata().Name != ""
}

func outlineMutation(m *model.Mutation) string {
	if m == nil {
		return ""
	}
	var text strings.Builder
	if m.Hostname != "" {
		fmt.Fprintf(&text, " hostname=%s", m.Hostname)
	}
	if len(m.Waived) > 0 {
		fmt.Fprintf(&text, " waived=%v", m.Waived)
	}
	for _, edit := range m.Edits {
		fmt.Fprintf(&text, " %s=%s->%s", edit.Path, edit.From, edit.To)
	}
	for _, resize := range m.Sizes {
		fmt.Fprintf(&text, " %s replicas=%d offline=%v", resize.Path, resize.Size.Replicas, resize.Size.Offline)
	}
	if m.Move != nil {
		fmt.Fprintf(&text, " move=%s", m.Move.Pod)
	}
	return text.String()
}
