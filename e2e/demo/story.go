package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/sim"
)

// maxRebuilds bounds the wait for a fault that strikes by chance.
const maxRebuilds = 30

type demo struct {
	*stage
	lab      *lab.Lab
	rebuilds int
}

func story(s *stage, berthFlags []string) {
	fmt.Println("Building berth and starting a local cluster...")
	if _, err := lab.Binary(); err != nil {
		s.Fatalf("%v", err)
	}
	d := &demo{stage: s, lab: lab.New(s, lab.Options{
		Nodes:           lab.Nodes(4),
		Controllers:     lab.OneControllerPerNode(),
		ControllerNodes: []string{"n1", "n2", "n3"},
	})}
	d.introduce()
	backup := d.prepare()

	heading("Without berth")
	d.stuckAddon()
	d.stuckRestore(backup)
	d.strayRebuild()

	heading("With berth: what is stuck gets repaired")
	webhook, register := d.lab.PrepareWebhook()
	berth := d.lab.StartBerth(webhook.Flags(berthFlags...)...)
	d.installedAddon()
	d.finishedRestore()
	d.pinnedRebuild(berth)

	heading("With berth's webhook: nothing gets stuck")
	register()
	berth.WaitReached()
	d.prevented(berth, backup)
}

func heading(text string) { fmt.Printf("\n== %s ==\n", text) }

func scene(text string) { fmt.Printf("\n%s\n", text) }

func say(format string, args ...any) { fmt.Printf("   "+format+"\n", args...) }

func (d *demo) introduce() {
	genuine, simulated := "berth, etcd, kube-apiserver, kube-scheduler, kube-controller-manager", "4 nodes and their volumes"
	if d.lab.Real {
		genuine += ", KubeBlocks " + d.lab.Line.Name
	} else {
		simulated += "; KubeBlocks, by a stand-in that has its faults"
	}
	say("Real:      %s", genuine)
	say("Simulated: %s. No container runs.", simulated)
}

// prepare makes the backup while one node is still free of controllers, and then fills that node.
func (d *demo) prepare() *kb.Backup {
	l := d.lab
	l.Machines.SetAttachDelay(0)
	l.Repos.Create(lab.BackupRepo(sim.Local))
	source := l.RunCluster(lab.Database("old", 1, sim.Local, lab.OneReplicaPerNode("old")))
	l.Clusters.Create(lab.Database("shop", 1, sim.Network, nil))
	l.Repos.WaitPhase(lab.Repo, kb.Ready)
	backup := l.RunBackup("nightly", source)
	l.AddControllerPod("n4")
	return backup
}

func (d *demo) stuckAddon() {
	scene("1. Addon install. The helm Job inherits the rule that puts one KubeBlocks replica on each node.")
	d.lab.EnableAddon("redis")
	showStuck(d.lab.WaitUnschedulable(lab.AddonPods("redis")))
	say("Addon redis: %s", d.lab.Addons.Phase("redis"))
}

func (d *demo) stuckRestore(backup *kb.Backup) {
	scene(`2. Restore. Cluster "new" still avoids the pods of "old", and the backup is on the node of old-db-0.`)
	d.lab.Clusters.Create(d.lab.RestoredCluster("new", backup, kb.Parallel))
	showStuck(d.lab.WaitUnschedulable(lab.RestorePods("new")))
	say("Cluster new: %s", d.lab.Clusters.Phase("new"))
}

func showStuck(pod *corev1.Pod) {
	say("Pod %s: %s", pod.Name, pod.Status.Phase)
	say("  %s", lab.SchedulerSays(pod))
}

func (d *demo) strayRebuild() {
	scene("3. Rebuild onto the pod's own node. KubeBlocks drops the pin while the old pod is still there.")
	for range maxRebuilds {
		if _, onTarget := d.rebuild(); !onTarget {
			return
		}
	}
	d.Fatalf("no rebuild went astray in %d tries", maxRebuilds)
}

func (d *demo) rebuild() (name string, onTarget bool) {
	d.rebuilds++
	name = fmt.Sprint("rebuild-", d.rebuilds)
	d.lab.Clusters.WaitPhase("shop", kb.Running)
	target := d.lab.NodeOf("shop-db-0")
	d.lab.RunOps(lab.InPlace(name, "shop", "shop-db-0", target))
	node, verdict := d.lab.NodeOf("shop-db-0"), "right node"
	if node != target {
		verdict = "WRONG NODE"
	}
	say("OpsRequest %s: Succeed. Asked for %s, pod on %s: %s", name, target, node, verdict)
	return name, node == target
}

func (d *demo) installedAddon() {
	scene("1. Addon install")
	addon := d.lab.Addons.WaitPhase("redis", kb.Enabled)
	d.showEvents("Addon/redis")
	say("Addon redis: %s", addon.Status.Phase)
}

func (d *demo) finishedRestore() {
	scene("2. Restore")
	cluster := d.lab.Clusters.WaitPhase("new", kb.Running)
	d.showEvents("Cluster/new")
	say("Cluster new: %s, on a volume restored from %s; its rule names %q", cluster.Status.Phase,
		strings.Join(d.lab.RestoredOn(d.lab.Pods.Get("new-db-0")), ", "),
		cluster.Spec.ComponentSpecs[0].SchedulingPolicy.Selectors()[0].MatchLabels[kb.LabelInstance])
}

func (d *demo) pinnedRebuild(berth *lab.Berth) {
	scene("3. Rebuild, repeated until the fault strikes")
	d.lab.Machines.SetAttachDelay(sim.DefaultAttachDelay)
	for range maxRebuilds {
		name, onTarget := d.rebuild()
		if !onTarget {
			d.Fatalf("berth did not keep %s on its node", name)
		}
		if len(berth.Did("delete pods")) > 0 {
			d.showEvents("OpsRequest/" + name)
			return
		}
	}
	d.Fatalf("the fault did not strike in %d tries", maxRebuilds)
}

// showEvents prints what `kubectl describe` would show of berth.
func (d *demo) showEvents(object string) {
	d.lab.WaitEvent(object, "Repaired")
	events := d.lab.Events(object)
	// Timestamps have whole seconds; revisions keep the order.
	slices.SortFunc(events, func(a, b *corev1.Event) int {
		return cmp.Or(cmp.Compare(len(a.ResourceVersion), len(b.ResourceVersion)), cmp.Compare(a.ResourceVersion, b.ResourceVersion))
	})
	for _, event := range events {
		say("berth: %s: %s", event.Reason, event.Message)
	}
}
