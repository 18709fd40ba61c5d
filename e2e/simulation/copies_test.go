package simulation

import (
	"slices"
	"strings"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// survivor reports whether an available replica other than one holds the top role, if there is one, and is not being rebuilt.
func (s *instanceSet) survivor(of string, pods []*store.Pod) bool {
	return slices.ContainsFunc(pods, func(peer *store.Pod) bool {
		leads := len(s.roles.top) == 0 || peer.Labels.Get(store.LabelRole) == primary
		return peer.Name != of && s.available(peer) && leads && !s.beingRebuilt(peer.Name)
	})
}

func (w *world) beingRebuilt(pod string) bool {
	return slices.ContainsFunc(all[*store.Request](w), func(request *store.Request) bool {
		named := slices.ContainsFunc(request.Rebuilds, func(item store.RebuildItem) bool { return item.Instance == pod })
		return named && request.Phase == "Running"
	})
}

// othersAvailable reports whether every replica that the InstanceSet wants, but one, is among the pods and available.
func (s *instanceSet) othersAvailable(of string, pods []*store.Pod) bool {
	for name := range s.workload().Revisions {
		if name != of && !slices.ContainsFunc(pods, func(pod *store.Pod) bool { return pod.Name == name && s.available(pod) }) {
			return false
		}
	}
	return true
}

// replicasAsRead returns the database pods as the last live reads before the write showed them.
func (t *task) replicasAsRead() (pods []*store.Pod) {
	for _, f := range t.lastRead {
		if pod, isPod := f.(*store.Pod); isPod && t.pods[pod.UID].purpose == database {
			pods = append(pods, pod)
		}
	}
	return pods
}

// checkAnotherCopy judges a write that helps a rebuild in place towards deleting the instance's volume.
func (t *task) checkAnotherCopy() {
	r := t.rebuild
	backup, request := get[*store.Backup](t.world, r.backup), r.liveRequest()
	switch {
	case backup != nil && backup.Phase == "Completed", request != nil && request.Approved:
	case r.survivor(r.old, r.databasePods()):
	case r.survivor(r.old, t.replicasAsRead()):
		t.saw(guardTurnedUnseen)
	default:
		t.fail(copyKept, "berth goes on to %s, and %s may hold the only copy", t.action.Describe(), r.old)
	}
}

func (t *task) checkOthersAvailable(evicted *store.Pod) {
	switch s := t.instanceSetOf(evicted); {
	case s.othersAvailable(evicted.Name, s.databasePods()):
	case s.othersAvailable(evicted.Name, t.replicasAsRead()):
		t.saw(guardTurnedUnseen)
	default:
		t.fail(copyKept, "pod %s is evicted while another replica is unavailable", evicted.Name)
	}
}

// instanceSetOf returns nil for anything but a database pod.
func (w *world) instanceSetOf(pod *store.Pod) *instanceSet {
	for _, s := range w.instanceSets {
		if pod != nil && pod.Owner != nil && pod.Owner.UID == s.workload().UID {
			return s
		}
	}
	return nil
}

// checkAdviceKeepsCopies judges the commands of an operation's diagnosis. The process must have seen every change.
func (w *world) checkAdviceKeepsCopies(p *process, id model.ID) {
	for _, op := range p.Engine.Operations() {
		if op.ID == id && op.Diagnosis != nil {
			for _, command := range op.Diagnosis.Commands {
				w.checkCommandKeepsCopies(command)
			}
		}
	}
}

func (w *world) checkCommandKeepsCopies(command model.Command) {
	parsed := w.parseCommand(command)
	pod := get[*store.Pod](w, parsed.name)
	switch s := w.instanceSetOf(pod); {
	case parsed.verb == "delete" && strings.HasPrefix(parsed.resource, "persistentvolume"):
		w.fail(copyKept, "berth advises to delete a volume: %s", command)
	case s == nil:
	case parsed.verb == moveVerb && get[*store.Cluster](w, s.cluster).Move != nil: // it takes up the move that is recorded
	case parsed.verb == moveVerb && (len(s.roles.top) == 0 || !s.survivor(pod.Name, s.databasePods())):
		w.fail(copyKept, "berth advises to move %s, and no available primary has a copy", pod.Name)
	case parsed.verb == "delete" && pod.Started && !pod.Deleting && !s.othersAvailable(pod.Name, s.databasePods()):
		w.fail(copyKept, "berth advises to delete %s while another replica is unavailable", pod.Name)
	}
}
