package move

import (
	"fmt"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/relocate"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// rebuildAgain covers a request that ended after it had swapped the claims, and before it had deleted the old pod. That pod
// runs on volumes that are gone and would restart empty, so only another rebuild can end the move.
func (m *mover) rebuildAgain() step {
	r, pod := m.record, m.Pod
	switch {
	case r.Way != store.RebuildInPlace || r.Lost || !m.volumesGone || m.rebuilding():
		return step{}
	case pod == nil || pod.Deleting || pod.UID != r.PodUID || m.request != nil && m.request.Phase == kubeblocks.Succeed:
		return step{}
	case m.request != nil:
		s := m.note(model.NoteMove, func(r *store.Move) {
			r.Request, r.Setbacks = relocate.RequestName("move", pod, m.view.Now), r.Setbacks+1
		})
		s.write.RestsOn(pod)
		return s
	}
	return firstOf(m.checkTarget, m.awaitCopies, func() step { return m.passRoleFrom(r.Pod) }, m.giveUpVolumes)
}

// unlessRebuilding has a write check live that the move's request is not at work, which an informer may have yet to show.
func (m *mover) unlessRebuilding(w *model.Write) *model.Write {
	if m.record.Way != store.RebuildInPlace || m.request != nil {
		return w
	}
	key := store.Key{Kind: store.KindRequest, Namespace: m.cluster.Namespace, Name: m.record.Request}
	return w.Rechecking(func(live *store.Snapshot) error {
		if request, exists := live.Get(key).(*store.Request); exists && !request.Ended() {
			return fmt.Errorf("%s is unfinished", key)
		}
		return nil
	}, model.Read{Key: key})
}
