package rebuild

import (
	"fmt"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/repair"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// peer is another instance of the Cluster that is being rebuilt, and whose pod is on a node that it is to leave.
// Replacements that have lost their pins can take each other's targets, and then none fits until another has gone.
type peer struct {
	kubeblocks.Rebuild
	// pod is terminating, or is a replacement that has not started.
	pod *store.Pod
}

// peersInTheWay returns the peers whose leaving lets the replacement fit its target, or nil if it would not.
// Only those count that then fit their own targets, since berth moves no other.
func (o observation) peersInTheWay(v *view.View) []peer {
	if o.Target == nil {
		return nil
	}
	for peers := o.peersOffTarget(v); len(peers) > 0; {
		world := withAllOnTarget(v, o.onTarget.world.With(view.On(o.onTarget.pod, o.Target.Name)), peers)
		fitting := lists.Filter(peers, func(p peer) bool { return p.CheckTarget(v, world, p.successor()).OK() })
		switch {
		case len(fitting) < len(peers):
			peers = fitting
		case o.CheckTarget(v, world, o.onTarget.pod).OK():
			return peers
		default:
			return nil
		}
	}
	return nil
}

func (o observation) peersOffTarget(v *view.View) []peer {
	var peers []peer
	for _, request := range store.OfCluster[*store.Request](v.Snap, o.Request.Namespace, o.Request.Cluster) {
		for _, item := range request.Rebuilds {
			if item.Instance == o.Item.Instance || request.Deleting || !kubeblocks.Unfinished(request, item) {
				continue
			}
			pod := store.Get[*store.Pod](v.Snap, request.Namespace, kubeblocks.ReplacementName(item))
			if p := (peer{kubeblocks.GatherRebuild(v, request, item), pod}); p.isToLeave(v) {
				peers = append(peers, p)
			}
		}
	}
	return peers
}

func (p peer) isToLeave(v *view.View) bool {
	if p.pod == nil || p.Target == nil || p.Workload == nil || p.pod.Node == p.Target.Name || !v.NodeReady(p.pod.Node) {
		return false
	}
	if p.pod.Deleting {
		return !p.Item.InPlace || p.HandedOver()
	}
	if p.pod != p.Replacement || p.pod.Started {
		return false
	}
	return !repair.RefuseRepin(v, pinLost(v, observation{Rebuild: p.Rebuild}), p.Rebuild).Found()
}

func (p peer) successor() *store.Pod {
	pod := kubeblocks.Remade(p.pod, p.Workload)
	pod.Deleting = false
	return pod
}

func withAllOnTarget(v *view.View, world placement.World, peers []peer) placement.World {
	for _, p := range peers {
		world = withClaimsSettled(v, world, p.pod).With(view.On(p.successor(), p.Target.Name))
	}
	return world
}

// oncePeersLeave holds back the deletion of a replacement until each peer in its way has its own pin, which shows that
// berth is moving that one too. It returns nil until then. A peer that has started would stay, so that is checked live.
func oncePeersLeave(deletion *model.Write, peers []peer) *model.Write {
	for _, p := range peers {
		if p.pod.Deleting {
			continue
		}
		if !pinSelectsTarget(p.Rebuild) {
			return nil
		}
		deletion.Rechecking(func(live *store.Snapshot) error {
			is := store.Get[*store.Pod](live, p.pod.Namespace, p.pod.Name)
			if is != nil && is.Started && !is.Deleting && is.Node != p.Target.Name {
				return fmt.Errorf("%s has started", store.KeyOf(is))
			}
			return nil
		}, model.Read{Key: store.KeyOf(p.pod)})
	}
	return deletion
}

func (o observation) peerPods() []*store.Pod {
	return lists.Map(o.peers, func(p peer) *store.Pod { return p.pod })
}

func explainPeersInTheWay(o observation) model.Plan {
	return model.Blocking(model.TargetUnfit, wording.PeersInTheWay{Pod: o.Replacement, Node: o.Target, Pods: o.peerPods()}).
		Explain(model.Undecided, wording.PeersAreToLeave)
}
