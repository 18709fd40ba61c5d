package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/sim"
)

// The writes, as writeOf names them.
const (
	writeLedger        = "ledger"
	writeBinding       = "create pods/binding"
	writeSelection     = "patch persistentvolumeclaims"
	writePolicy        = "patch clusters"
	writePins          = "patch instancesets"
	writeToleration    = "patch pods"
	writeDeleteRestore = "delete restores"
	writeDeletePod     = "delete pods"
	writeCreatePod     = "create pods"
)

// repairCase is one repair, which can be called for again and again in one lab.
type repairCase struct {
	name    string
	options func() lab.Options
	prepare func(*lab.Lab)
	// jam gets a new operation of a name stuck.
	jam func(t *testing.T, l *lab.Lab, name string) jammed
	// writes are those after the ledger's, in order. A pin goes in one patch with the ledger.
	writes []string
	// startsOver is set where KubeBlocks undoes a repair that is cut short, so that its writes are due again.
	startsOver bool
}

// jammed is an operation that waits for berth.
type jammed struct {
	// subject is where its Events go.
	subject string
	ended   func() bool
	// check may be nil where ending is all that is asked.
	check func()
}

var repairCases = []repairCase{
	{name: "place-addon", options: crowded, jam: jamAddon, writes: []string{writeBinding}},
	{name: "select-and-bind", options: crowded, jam: jamRepo(sim.Local), writes: []string{writeSelection, writeBinding}},
	{
		name: "rewrite", options: threeNodes, prepare: func(l *lab.Lab) { backupBesideItsSource(l) },
		jam: jamRestore, writes: []string{writePolicy, writeDeleteRestore},
	},
	{name: "place-sibling", options: threeNodes, prepare: backupTwoReplicas, jam: jamSiblings, writes: []string{writeSelection, writeBinding}},
	{name: "repin", options: threeNodes, jam: jamRebuild, writes: []string{writePins, writeDeletePod}},
	{name: "release-pin", options: threeNodes, jam: jamOnAbandonedPin, writes: []string{writePins, writeDeletePod}},
	{
		name: "tolerate", options: func() lab.Options { return lab.Options{ControllerNodes: []string{"n1"}} },
		prepare: taintAllButForTheController, jam: jamRepo(sim.Network), writes: []string{writeToleration},
	},
	{name: "replace-helper", options: oddHostname, jam: jamHelper, writes: []string{writeDeletePod, writeCreatePod}, startsOver: true},
}

func threeNodes() lab.Options { return lab.Options{} }

func oddHostname() lab.Options {
	nodes := lab.Nodes(3)
	nodes[2].Labels[corev1.LabelHostname] = "host-3"
	return lab.Options{Nodes: nodes}
}

func backupTwoReplicas(l *lab.Lab) {
	l.RunRepo(sim.Local)
	l.RunBackup("nightly", l.RunCluster(spreadOut("old", 2, sim.Network)))
}

func taintAllButForTheController(l *lab.Lab) {
	dedicate(l, "system", "n1")
	dedicate(l, "others", "n2", "n3")
	l.Pods.Edit(kb.Namespace+"/kubeblocks-n1", func(pod *corev1.Pod) {
		pod.Spec.Tolerations = append(
			pod.Spec.Tolerations,
			corev1.Toleration{Key: "dedicated", Value: "system", Effect: corev1.TaintEffectNoSchedule},
		)
	})
}

func jamAddon(_ *testing.T, l *lab.Lab, name string) jammed {
	l.EnableAddon(name)
	l.WaitUnschedulable(lab.AddonPods(name))
	return jammed{subject: "Addon/" + name, ended: func() bool { return l.Addons.Phase(name) == kb.Enabled }}
}

func jamRepo(class string) func(*testing.T, *lab.Lab, string) jammed {
	return func(_ *testing.T, l *lab.Lab, name string) jammed {
		repo := lab.BackupRepo(class)
		repo.Name = name
		l.WaitStuckJob(l.Repos.Create(repo))
		return jammed{subject: "BackupRepo/" + name, ended: func() bool { return l.Repos.Phase(name) == kb.Ready }}
	}
}

func jamRestore(t *testing.T, l *lab.Lab, name string) jammed {
	l.Clusters.Create(l.RestoredCluster(name, l.Backups.Get("nightly"), kb.Parallel))
	l.WaitUnschedulable(lab.RestorePods(name))
	return jammed{
		subject: "Cluster/" + name,
		ended:   func() bool { return l.Clusters.Phase(name) == kb.Running },
		check:   func() { requireRestored(t, l, name) },
	}
}

func jamSiblings(t *testing.T, l *lab.Lab, name string) jammed {
	l.Ops.Create(lab.RestoreRequest(name, name, l.Backups.Get("nightly")))
	l.Pods.WaitAny(lab.RestorePods(name), "has restored its volume", func(pod *corev1.Pod) bool { return len(l.RestoredOn(pod)) > 0 })
	l.WaitUnschedulable(lab.RestorePods(name))
	return jammed{
		subject: "OpsRequest/" + name,
		ended:   func() bool { return l.Ops.Phase(name) == kb.Succeed },
		check:   func() { requireRestored(t, l, name) },
	}
}

func jamRebuild(t *testing.T, l *lab.Lab, name string) jammed {
	l.RunCluster(lab.Database(name, 1, sim.Network, nil))
	old := l.Pods.Get(name + "-db-0")
	start := l.Machines.Hold(sim.Named(old.Name))
	sendAstray(t, l, old)
	l.Machines.Hold(sim.Only(l.Pods.Get(old.Name)))
	start()
	return awaitingRebuild(t, l, old.Name, old, old.Spec.NodeName)
}

func jamHelper(t *testing.T, l *lab.Lab, name string) jammed {
	uncordon := cordon(l, "n3")
	l.RunCluster(lab.Database(name, 1, sim.Local, nil))
	uncordon()
	old := l.Pods.Get(name + "-db-0")
	waitHelperStuck(l, l.Ops.Create(approved(lab.InPlace(name, name, old.Name, "n3"))))
	return awaitingRebuild(t, l, name, old, "n3")
}

func awaitingRebuild(t *testing.T, l *lab.Lab, request string, old *corev1.Pod, target string) jammed {
	return jammed{
		subject: "OpsRequest/" + request,
		ended: func() bool {
			return l.Ops.Phase(request) == kb.Succeed && len(l.Pins(old.Labels[kb.LabelWorkload])) == 0
		},
		check: func() { assertRebuiltOn(t, l, old, target) },
	}
}

func jamOnAbandonedPin(t *testing.T, l *lab.Lab, name string) jammed {
	l.RunCluster(lab.Database(name, 2, sim.Network, nil))
	serving := l.Pods.Get(name + "-db-1")
	l.Ops.Create(lab.ScaleOut(name, name, serving.Name, "missing"))
	added := waitPodStuck(l, name+"-db-2")
	abort(l, name)
	l.Ops.WaitPhase(name, kb.Aborted)
	return jammed{
		subject: "OpsRequest/" + name,
		ended:   func() bool { pod := l.Pods.Find(added.Name); return pod != nil && kube.Ready(pod) },
		check: func() {
			assert.Empty(t, l.Pins(name+"-db"))
			assert.Equal(t, serving.UID, l.Pods.Get(serving.Name).UID)
		},
	}
}
