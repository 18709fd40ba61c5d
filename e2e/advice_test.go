package e2e_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/sim"
)

// These scenarios run no daemon. They paste what `berth explain` prints into a shell.

// loseNode deletes a node, and its database pods as the pod garbage collector would after a while.
func loseNode(t *testing.T, l *lab.Lab, node string) {
	t.Helper()
	l.Nodes.Delete(node)
	runInShell(t, l, "kubectl delete pods --force --wait=false --field-selector spec.nodeName="+node)
}

func TestRolesAdviceRebuildsALostReplicaButNeverTheOnlyOne(t *testing.T) {
	t.Parallel()
	l := rolesLab(t, 3)
	l.RunCluster(lab.Replicated(spreadOut("a", 2, sim.Local)))
	primary, lost, spare := l.WaitRole("a", lab.Primary), l.WaitRole("a", lab.Secondary), freeNode(t, l, "a")
	uncordon := cordon(l, primary.Spec.NodeName, spare)
	l.RunCluster(lab.Replicated(spreadOut("sole", 1, sim.Local)))
	uncordon()
	loseNode(t, l, lost.Spec.NodeName)
	requireAllStuck(t, l, waitPodStuck(l, lost.Name), waitPodStuck(l, "sole-db-0"))

	assert.Empty(t, explainLive(t, l, "cluster/sole").Commands)
	advice := explainLive(t, l, "cluster/a")
	assert.Equal(t, []string{"berth move pod/" + lost.Name + " --namespace=default"}, advice.Commands)
	runCommands(t, l, advice)

	requests := l.Ops.List("")
	require.Len(t, requests, 1)
	l.WaitSucceed(requests[0].Name)
	l.Clusters.WaitPhase("a", kb.Running)
	assert.Equal(t, map[string]bool{primary.Spec.NodeName: true, spare: true}, nodesOf(l, "a"))
	assert.Equal(t, primary.UID, l.WaitRole("a", lab.Primary).UID)
}

func TestRebuildIsAbortedAndScalingCancelledByThePrintedCommands(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Nodes: lab.Nodes(2)})
	runClusters(l, spreadOut("rebuilt", 2, sim.Local), spreadOut("scaled", 2, sim.Local))
	old := l.Pods.Get("rebuilt-db-1")
	added := startStuckScaling(l, "scaled")
	startStuckRebuilds(t, l, lab.InPlace("astray", "rebuilt", old.Name, "missing"))

	followExplanation(t, l, "opsrequest/astray", "TargetUnfit")
	runCommands(t, l, explainLive(t, l, "cluster/scaled"))

	l.Ops.WaitPhase("astray", kb.Aborted)
	assert.Equal(t, old.UID, l.Pods.Get(old.Name).UID)
	l.Ops.WaitPhase("grow", kb.Cancelled)
	l.Pods.WaitGone(added.Name)
	l.Clusters.WaitPhase("scaled", kb.Running)
}

// restoreOnto restores "old", which is on n1 and n2, so that its two node-local volumes are made on the given ones of n3 and n4.
// The copy runs, under a rule that names its source.
func restoreOnto(t *testing.T, first, second string) *lab.Lab {
	t.Helper()
	l := rolesLab(t, 4)
	l.RunRepo(lab.ObjectStorage)
	uncordon := cordon(l, "n3", "n4")
	backup := l.RunBackup("nightly", l.RunCluster(lab.Replicated(spreadOut("old", 2, sim.Local))))
	l.Clusters.Create(l.RestoredCluster("new", backup, kb.Serial))
	for i, node := range []string{first, second} {
		replica := fmt.Sprint("new-db-", i)
		finish := l.Machines.KeepRunning(sim.Labelled(kb.LabelPodName, replica))
		setCordoned(l, false, node)
		waitRunningPods(l, lab.RestorePods("new")+","+kb.LabelPodName+"="+replica, 1)
		setCordoned(l, true, node)
		finish()
	}
	uncordon()
	l.Clusters.WaitPhase("new", kb.Running)
	require.Equal(t, []string{first, second}, []string{l.NodeOf("new-db-0"), l.NodeOf("new-db-1")})
	l.Settle()
	return l
}

func TestRolesAdviceRenamesAStaleSelectorWhenTheReplicasAreApart(t *testing.T) {
	t.Parallel()
	l := restoreOnto(t, "n3", "n4")
	assert.False(t, explainLive(t, l, "cluster/new").Blocked)

	followExplanation(t, l, "cluster/new", "StaleSelector")

	waitRolled(l, "new")
	requireRestored(t, l, "new")
	assert.Empty(t, l.Ops.List(""))
}

// The patch alone would leave one replica Pending for good, beside the other's volume.
func TestRolesAdvicePartsReplicasThatShareANode(t *testing.T) {
	t.Parallel()
	l := restoreOnto(t, "n3", "n3")
	primary := l.WaitRole("new", lab.Primary)
	kept := volumeOf(l, primary)

	t.Log("first the secondary moves")
	assert.Empty(t, explainLive(t, l, "cluster/new").Commands, "its rule leaves one free node, and the spare needs another")
	l.Clusters.Annotate("new", "berth/allow-single-copy", "true")
	followExplanation(t, l, "cluster/new", "StaleSelector")
	require.Len(t, nodesOf(l, "new"), 2)
	l.Clusters.WaitPhase("new", kb.Running)
	l.Settle()

	t.Log("then the rule is renamed")
	followExplanation(t, l, "cluster/new", "StaleSelector")

	waitRolled(l, "new")
	l.Clusters.WaitPhase("new", kb.Running)
	assert.Len(t, nodesOf(l, "new"), 2)
	assert.Equal(t, kept, volumeOf(l, primary))
}
