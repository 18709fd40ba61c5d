package relocate

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/fsm/internal/copies"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// DrainerRetry is longer than drainers wait between two tries of an eviction.
const DrainerRetry = 12 * time.Second

// LateRelease is how long, with no progress, a move tries to give a drainer the turn that it has missed.
const LateRelease = time.Minute

// OnOwnDisk reports whether one of a pod's volumes can be used on a single node.
func OnOwnDisk(v *view.View, pod *store.Pod) bool {
	return slices.ContainsFunc(v.ClaimsOf(pod), func(claim *store.Claim) bool {
		volume := store.Get[*store.Volume](v.Snap, "", claim.Volume)
		return volume != nil && volume.Affinity != nil && v.World().VolumeReach(volume) == placement.NodeLocal
	})
}

// ForDrain returns the move or the handover that must come before a replica's node is drained, or why there is none.
// It returns neither for a replica that may simply be evicted, once StopUnproven has nothing against that.
func (p *Planner) ForDrain(wish Wish) (*MovePlan, *Refusal) {
	replicas := kubeblocks.ReplicasOf(p.view, wish.Pod)
	staying := func(peer *store.Pod) bool {
		node := p.view.Node(peer.Node)
		return node == nil || p.view.Leaving(node) == nil
	}
	switch {
	case !wish.Follows:
		return p.Plan(wish)
	case replicas.Sole():
		return nil, refuse(model.NoOtherCopy, wording.SoleReplicaStops)
	case replicas.IsPrimary() && !slices.ContainsFunc(replicas.Peers, staying):
		return nil, refuse(model.HoldsPrimaryRole, wording.SuccessorsLeaving{Role: kubeblocks.Role(wish.Pod)})
	case replicas.IsPrimary():
		return p.Plan(wish)
	}
	guards := []guard{dataIsTied, clusterAtWork, noOtherMove, noOtherRequest, othersAvailable, engineIsKnown}
	_, refusal := p.guarded(wish, guards)
	return nil, refusal
}

// StopUnproven says why the engine's answers do not allow a replica to be stopped for a while, or is nil.
func StopUnproven(s *copies.Standing, pod *store.Pod) model.Phrase {
	switch others := len(s.CopiesBeside(pod.Name)); {
	case s.Shortfall(pod.Name) != nil:
		return s.Shortfall(pod.Name)
	case s.Of(pod.Name).Primary:
		return wording.ItIsPrimary
	case others < max(1, s.Majority(0)):
		return wording.TooFewToServe{Needs: max(1, s.Majority(0)), Has: others}
	}
	return nil
}

// ClaimsSince counts those of a move's claims that are still the same, and those that have been made anew.
func ClaimsSince(v *view.View, claims map[string]types.UID) (kept, renewed int) {
	for name, uid := range claims {
		switch claim := store.Get[*store.Claim](v.Snap, v.ID.Namespace, name); {
		case claim == nil || claim.Deleting:
		case claim.UID == uid:
			kept++
		default:
			renewed++
		}
	}
	return kept, renewed
}
