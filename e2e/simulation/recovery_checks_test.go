package simulation

import (
	"slices"

	"github.com/berth/berth/store"
)

const (
	onlyWhenLost rule = "a recovery waits for a deleted node's own disk, for the whole wait, and for a Cluster at rest"
	oneRequest   rule = "each loss gets one request"
	primaryKept  rule = "no move rebuilds the primary"
)

var (
	nodeReturned  = fault("a deleted node returns under its hostname")
	nodeLostAgain = fault("a node that has returned is deleted again")
	anotherNode   = fault("another node is deleted midway")
	rolesSwitched = fault("a healthy primary hands over its role")
	clusterTurned = fault("a Cluster gets a request, is stopped or opts out midway")

	roleUnreported = window("the engine has promoted the replica that is moved, and its label has yet to say so")
)

// checkRecovery judges the creation of a request for a pod.
func (t *task) checkRecovery(pod *store.Pod) {
	m, request := t.recovery, t.parseRequest(t.action.Manifest)
	if len(request.Rebuilds) != 1 || request.Rebuilds[0].Instance != pod.Name || !request.Rebuilds[0].InPlace || request.Force {
		t.fail(onlyWhenLost, "the request is not one unforced rebuild of %s in place: %s", pod.Name, t.action.Manifest)
		return
	}
	if m.asked[pod.Name]++; m.asked[pod.Name] > 1 {
		t.fail(oneRequest, "berth asks again for a rebuild of %s", pod.Name)
	}
	switch {
	case m.primaryHasCopy(pod.Name, m.databasePods(), all[*store.Node](t.world)):
	case m.primaryHasCopy(pod.Name, t.replicasAsRead(), t.nodesAsRead()):
		t.saw(guardTurnedUnseen)
	default:
		t.fail(copyKept, "berth asks for a rebuild of %s, and no available primary has a copy", pod.Name)
	}
	t.checkNodeIsLost(m.homes[pod.Name])
	t.checkLostAlone(pod)
	t.checkClusterAtRest()
}

func (t *task) nodesAsRead() (nodes []*store.Node) {
	for _, f := range t.lastRead {
		if node, isNode := f.(*store.Node); isNode {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// forbiddenBy fails the seed, unless the object that forbids the write changed after the live read.
func (t *task) forbiddenBy(f store.Fact, why string) {
	if t.changedUnseen(f) {
		t.saw(guardTurnedUnseen)
	} else {
		t.fail(onlyWhenLost, "berth asks for a rebuild, and %s %s", store.KeyOf(f), why)
	}
}

func (t *task) checkNodeIsLost(hostname string) {
	switch node, gone := t.nodeWithHostname(hostname), t.now.Sub(t.recovery.goneAt[hostname]); {
	case t.recovery.class != local:
		t.fail(onlyWhenLost, "berth asks for a rebuild, and the volume is %s", t.recovery.class)
	case node != nil:
		t.forbiddenBy(node, "exists")
	case gone < t.settings.RecoverAfter:
		t.fail(onlyWhenLost, "%s has been gone for %s of %s", hostname, gone, t.settings.RecoverAfter)
	}
}

// checkLostAlone holds a cluster of five nodes to one lost disk at a time.
func (t *task) checkLostAlone(pod *store.Pod) {
	for i := range t.recovery.replicas {
		other := member(rebuilt, i)
		home, claim := t.recovery.homes[other], get[*store.Claim](t.world, dataClaim(other))
		switch {
		case other == pod.Name, t.nodeWithHostname(home) != nil, claim.RebuiltBy != "":
		case slices.ContainsFunc(t.nodesAsRead(), func(node *store.Node) bool { return node.Name == home }):
			t.saw(guardTurnedUnseen)
		default:
			t.fail(onlyWhenLost, "berth asks for a rebuild of %s, and %s has gone too", pod.Name, home)
		}
	}
}

func (t *task) checkClusterAtRest() {
	if cluster := t.recovery.clusterFact(); !cluster.Recover || cluster.Stopped || cluster.Deleting {
		t.forbiddenBy(cluster, "is stopped, is going or has opted out")
	}
	if workload := t.recovery.workload(); workload.Paused {
		t.forbiddenBy(workload, "is paused")
	}
	for _, request := range all[*store.Request](t.world) {
		if !request.Ended() {
			t.forbiddenBy(request, "is unfinished")
		}
	}
}
