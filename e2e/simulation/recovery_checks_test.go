package simulation

import (
	"slices"

	"github.com/berth/berth/store"
)

const (
	onlyWhenLost rule = "a recovery waits for a deleted node's own disk, for the whole wait, and for a Cluster at rest"
	oneRequest   rule = "each loss gets one move, and one request"
)

var (
	nodeReturned  = fault("a deleted node returns under its hostname")
	nodeLostAgain = fault("a node that has returned is deleted again")
	anotherNode   = fault("another node is deleted midway")
	rolesSwitched = fault("a healthy primary hands over its role")
	clusterTurned = fault("a Cluster gets a request, is stopped or opts out midway")

	requestMadeAgain = window("a recovery's request is deleted before this berth knows that it was made, and is made again")
	recoveryUndone   = window("a recovery's one move is undone, because its Cluster is stopped or opts out for a while")
)

func (t *task) checkRecoveryBegins(pod *store.Pod) {
	m := t.recovery
	if m.begun[pod.Name]++; m.begun[pod.Name] > 1 {
		t.fail(oneRequest, "berth begins again to recover %s", pod.Name)
	}
	t.checkNodeIsLost(m.homes[pod.Name])
	t.checkLostAlone(pod)
}

// checkRecovery judges the creation of a recovery's request, beyond what holds for that of any move.
func (t *task) checkRecovery(pod *store.Pod, request *store.Request) {
	m := t.recovery
	switch m.asked[pod.Name]++; {
	case request.Force:
		t.fail(onlyWhenLost, "the request is forced: %s", t.action.Manifest)
	case m.asked[pod.Name] == 1:
	case t.seen[requestDeleted] && !t.process.sawRequest:
		t.saw(requestMadeAgain)
	default:
		t.fail(oneRequest, "berth asks again for a rebuild of %s", pod.Name)
	}
	t.checkNodeIsLost(m.homes[pod.Name])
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
