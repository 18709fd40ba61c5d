package recovery

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const (
	// Nodes that go together point to a mistake or an outage, from which they may all return. More than one is too many,
	// unless they are at most one in lostShare.
	lostShare = 10
	// requestShowsIn is the time for a request to appear after its attempt has been counted.
	requestShowsIn = 30 * time.Second
)

// guard refuses a recovery, or returns an empty plan.
type guard func(*view.View, observation, model.Plan) model.Plan

// guards are in order: each may print a request that only those before it have shown to be safe.
var guards = []guard{anotherCopy, clusterAtWork, nothingElseUnfinished, firstTry, fewNodesGone}

func requestRebuild(v *view.View, o observation) model.Plan {
	p := o.loss.Cause()
	for _, check := range guards {
		if refusal := check(v, o, p); refusal.Found() {
			return refusal
		}
	}
	replicas := kubeblocks.ReplicasOf(v, o.Pod)
	target, whyNot := diagnose.RebuildTarget(v, replicas)
	if target == nil {
		return p.Refuse(model.DatabaseWouldNotFit, "%s berth recovers it once there is a target.", whyNot)
	}
	promise := p.Repair(nil, nil, "ask KubeBlocks to rebuild it on %s once the node has been gone for %s, "+
		"and the engine must then copy the data from %s", target.Name, model.Span(v.Settings.RecoverAfter), replicas.Copy().Name).
		Also("If the node returns under the same hostname before then, berth does nothing.")
	component := store.Get[*store.Component](v.Snap, o.Pod.Namespace, o.Pod.Owner.Name)
	switch {
	case !v.Passed(o.Notes.NodeGone.Add(v.Settings.RecoverAfter)):
		promise.Deliberate = true
	case o.attempted(v), otherBegun(v, o.cluster, v.ID):
		promise.Deliberate, promise.Hold = true, v.History.Hold
	case !takesUnforcedRebuild(o.cluster, component):
		promise.Awaits = "KubeBlocks to call the Cluster and its component unhealthy, without which it rejects a rebuild"
	default:
		// A refusal may lapse for a moment, as when another lost node's pod is being made again.
		promise = promise.After(min(v.Settings.RecoverAfter, model.LongPatience))
		promise.Next = createRequest(v, o, component, replicas, target)
		promise.Hold = &model.Hold{Pod: store.RefOf(o.Pod), Node: target.Name}
	}
	return promise
}

func anotherCopy(v *view.View, o observation, _ model.Plan) model.Plan {
	if kubeblocks.ReplicasOf(v, o.Pod).Copy() == nil {
		return o.loss.Explain()
	}
	return model.Plan{}
}

func clusterAtWork(v *view.View, o observation, p model.Plan) model.Plan {
	if halted := kubeblocks.Halted(v.Snap, o.Pod); halted != "" {
		return p.Refuse(model.ClusterBusy, "Cluster %s is %s, so berth does not recover it.", o.cluster.Name, halted)
	}
	return model.Plan{}
}

func nothingElseUnfinished(v *view.View, o observation, p model.Plan) model.Plan {
	if busy := unfinishedRequest(v.Snap, o.cluster); busy != nil {
		return p.Refuse(model.ClusterBusy, "berth recovers it only when OpsRequest %s has ended. "+
			"If that request is itself waiting for this replica, end it; `berth explain` on it says how.", busy.Name)
	}
	return model.Plan{}
}

func unfinishedRequest(snap *store.Snapshot, cluster *store.Cluster) *store.Request {
	requests := store.OfCluster[*store.Request](snap, cluster.Namespace, cluster.Name)
	return lists.Find(requests, func(r *store.Request) bool { return !r.Ended() })
}

// attempted reports whether the request may have been sent. An outage can keep an attempt on the ledger that never got so far.
func (o observation) attempted(v *view.View) bool {
	return o.Attempts(v) > 0 && (!v.History.Unspent || v.History.Writing)
}

// firstTry allows one request for each loss. The ledger remembers it after the request has been deleted.
func firstTry(v *view.View, o observation, p model.Plan) model.Plan {
	attempted := max(o.Recorded(v.ID).At, store.Seconds(v.History.LastEnded.Unix()))
	switch {
	case o.spent != nil:
		p = p.Refuse(model.RecoveryFailed, "berth's OpsRequest %s has ended as %s, and berth does not try twice.", o.spent.Name, o.spent.Phase).
			Also("%s", diagnose.LastWord(o.spent, o.spent.LastWord)).Also("Remove the cause, and then rebuild the replica yourself.")
	case o.attempted(v) && !v.History.Writing && v.Elapsed(attempted, requestShowsIn):
		p = p.Refuse(model.RecoveryFailed, "berth has already asked for a rebuild, and does not try twice. "+
			"Its request has since been deleted, or never reached the API server.")
	default:
		return model.Plan{}
	}
	return diagnose.AdviseRebuild(v, p, kubeblocks.ReplicasOf(v, o.Pod))
}

func fewNodesGone(v *view.View, o observation, p model.Plan) model.Plan {
	gone, present := diagnose.LostNodes(v)
	if len(gone) <= max(1, (len(gone)+present)/lostShare) {
		return model.Plan{}
	}
	p = p.Refuse(model.TooManyNodesGone, "The nodes %s, whose disks are in use, have all gone. That may be a mistake or an outage, "+
		"so berth leaves the recovery to you. Bring them back if you can.", model.List(gone))
	return diagnose.AdviseRebuild(v, p, kubeblocks.ReplicasOf(v, o.Pod))
}

// otherBegun holds while the request for another replica of the cluster may be on its way. Attempts are counted under
// the Cluster's resourceVersion, so of two that begin together, one sees the other.
func otherBegun(v *view.View, cluster *store.Cluster, id model.ID) bool {
	ofRecovery := machine.LedgerKey(model.ID{Key: id.Key}) + "/"
	begun := false
	for name, entry := range cluster.Ledger.Operations {
		if strings.HasPrefix(name, ofRecovery) && name != machine.LedgerKey(id) && !v.Elapsed(entry.At, requestShowsIn) {
			begun = true
		}
	}
	return begun
}

// takesUnforcedRebuild is KubeBlocks's own test, and a request that it fails is lost.
func takesUnforcedRebuild(cluster *store.Cluster, component *store.Component) bool {
	unhealthy := []string{"Updating", kubeblocks.Failed}
	return slices.Contains(unhealthy, component.Phase) && (slices.Contains(unhealthy, cluster.Phase) || cluster.Phase == "Abnormal")
}

func createRequest(v *view.View, o observation, component *store.Component, replicas kubeblocks.Replicas, target *store.Node) *model.Write {
	w := model.NewWrite(model.CreateRequest, o.Pod).RestsOn(o.cluster, component, target).RestsOn(model.Facts(v.ClaimsOf(o.Pod))...)
	request := kubeblocks.RecoveryManifest(component, o.Pod, o.loss.Volume, target)
	w.Node, w.Request, w.Manifest = target.Name, request.Name, request.JSON
	now, id, nodes := v.Now, v.ID, slices.Collect(store.All[*store.Node](v.Snap))
	return w.Rechecking(func(live *store.Snapshot) error {
		seen, cluster := view.New(live, now), store.Get[*store.Cluster](live, id.Namespace, id.Name)
		switch {
		case !diagnose.NodeGone(live, o.loss.Volume, o.loss.Node):
			return fmt.Errorf("node %s has returned", o.loss.Node)
		case slices.ContainsFunc(nodes, func(node *store.Node) bool { return seen.Node(node.Name) == nil }):
			return errors.New("another node has gone")
		case kubeblocks.Halted(live, o.Pod) != "":
			return errors.New("the Cluster has been stopped or paused")
		case !takesUnforcedRebuild(cluster, store.Get[*store.Component](live, id.Namespace, component.Name)):
			return errors.New("KubeBlocks would reject the request")
		case replicas.In(seen).Copy() == nil:
			return errors.New("no other copy of the data is available any more")
		case unfinishedRequest(live, cluster) != nil || otherBegun(seen, cluster, id):
			return errors.New("another request has been made")
		case store.Get[*store.Request](live, id.Namespace, w.Request) != nil:
			return errors.New("the request has been made already")
		}
		return nil
	}, append(replicas.Reads(), model.Read{Key: store.Key{Kind: store.KindNode}})...)
}
