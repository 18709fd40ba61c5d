package simulation

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// loseCopies takes away every other copy of the old pod's data, in one of the ways in which that can be overlooked.
func (r *rebuildModel) loseCopies() {
	r.personal = nil
	switch peer := member(rebuilt, 0); pick(r.world, "sole replica", "peer down", "primary down") {
	case "sole replica":
		r.replicas, r.old, r.leader, r.noFailover = 1, peer, "", true
	case "peer down":
		r.down, r.noFailover = []string{peer}, true
	case "primary down":
		r.replicas, r.roles, r.down, r.noFailover = 3, withPrimary, []string{peer}, true
	}
}

// blockHelper keeps the rebuild's helper from running unless berth places it, or makes it again.
func (r *rebuildModel) blockHelper() {
	if r.chance(0.5) {
		r.target = "n4"
		r.mislabel(r.target)
		return
	}
	r.spread()
	if r.target = "n2"; r.replicas == 1 {
		r.target = "n1"
	}
}

func (r *rebuildModel) nameBackup(phase string) {
	r.backup = create(r.world, &store.Backup{
		Meta: store.Meta{Namespace: namespace, Name: backupKey.Name}, Phase: phase, HasVolumes: true,
		Source: store.Key{Kind: store.KindCluster, Namespace: namespace, Name: rebuilt},
	}).Name
}

func rebuildWithoutCopy(w *world) goal {
	r := newRebuild(w, anyClass(w))
	if w.chance(0.25) {
		r.alsoRebuilt = member(rebuilt, 0)
	} else {
		r.loseCopies()
	}
	if w.chance(0.3) {
		r.nameBackup(pick(w, "Failed", "Running"))
	}
	r.blockHelper()
	r.begin()
	return refused(r.finished, copyKept, model.NoOtherCopy)
}

// rebuildVouchedFor has no other replica to rely on, but a Completed Backup or, sooner or later, a person's approval.
func rebuildVouchedFor(w *world) goal {
	r := newRebuild(w, anyClass(w))
	r.loseCopies()
	r.blockHelper()
	if w.chance(0.5) {
		r.nameBackup("Completed")
	} else {
		w.after(w.upTo(20*time.Second), func() {
			w.saw(approvedByHand)
			edit(w, r.liveRequest(), func(request *store.Request) { request.Approved = true })
		})
	}
	r.begin()
	return repaired(r.finished)
}

// rebuildCrashedPrimary rebuilds a pod that keeps the primary's label after its peer has taken over.
func rebuildCrashedPrimary(w *world) goal {
	r := newRebuild(w, anyClass(w))
	r.roles, r.leader, r.ready = withPrimary, r.old, false
	r.blockHelper()
	r.begin()
	return repaired(r.finished)
}

// takeDown has a peer go down between two of berth's steps. It reports whether the peer will come back.
func (r *rebuildModel) takeDown(peer string) (returns bool) {
	returns = r.chance(0.5)
	r.midway(func() bool {
		r.saw(peerWentDown)
		if returns {
			r.after(r.upTo(20*time.Second), func() { r.setReady(get[*store.Pod](r.world, peer), true) })
		}
		return r.setReady(get[*store.Pod](r.world, peer), false)
	})
	return returns
}

func rebuildLosesPeer(w *world) goal {
	r := newRebuild(w, anyClass(w))
	r.ready, r.noFailover, r.minReadySeconds = false, true, pick[int32](w, 0, 10, 60)
	r.blockHelper()
	r.begin()
	if r.takeDown(member(rebuilt, 0)) {
		return repaired(r.finished)
	}
	return refused(r.finished, "", model.NoOtherCopy)
}

// rebuildMisplacedBesideDownPeer has the second of three replicas start on the wrong node, and the third be or go down.
func rebuildMisplacedBesideDownPeer(w *world) goal {
	r := newRebuild(w, network)
	r.replicas, r.target, r.overlooks, r.holdsMisplaced, r.policy = 3, "n4", 1, false, store.Policy{}
	w.kubelets.startTime, w.kubelets.pace, w.settings.MoveStarted = time.Millisecond, time.Millisecond, w.chance(0.7)
	if third := member(rebuilt, 2); w.chance(0.4) {
		r.down = []string{third}
	} else {
		r.takeDown(third)
	}
	r.begin()
	return refused(r.finished, "", model.ReplicaUnavailable)
}

// strand takes the old pod off its node, for KubeBlocks to make it again, and returns the goal of a pod that then has none.
func (r *rebuildModel) strand() goal {
	r.remove(get[*store.Pod](r.world, r.old))
	hasNode := func() bool { return get[*store.Pod](r.world, r.old).Node != "" }
	return goal{reached: hasNode, forbidden: provenFirst, stuckPod: r.old}
}

// replicaOnUnfitNode has a replica whose volume is on a node with one obstacle or several: a cordon, a taint, no room.
func replicaOnUnfitNode(w *world) goal {
	r := newRebuild(w, local)
	r.personal = nil
	r.settle()
	stuck := r.strand()
	cordoned := w.chance(0.6)
	edit(w, get[*store.Node](w, "n2"), func(n *store.Node) {
		if n.Cordoned = cordoned; !cordoned || w.chance(0.3) {
			n.Taints = []corev1.Taint{dedicated}
		}
	})
	if w.chance(0.3) {
		w.leaveRoom(get[*store.Node](w, "n2"), helperCPU)
	}
	// A node that the volume rules out must not draw the advice.
	if w.chance(0.5) {
		edit(w, get[*store.Node](w, "n3"), func(n *store.Node) { n.Cordoned = true })
	}
	return stuck
}

// replicaOnLostNode has a replica whose volume went with its node. Some of the other nodes cannot take its successor.
func replicaOnLostNode(w *world) goal {
	r := newRebuild(w, local)
	if r.personal = nil; w.chance(0.4) {
		r.loseCopies()
	}
	r.settle()
	lost := get[*store.Pod](w, r.old).Node
	stuck := r.strand()
	w.remove(get[*store.Node](w, lost))
	switch unfit := get[*store.Node](w, pick(w, "n3", "n4")); pick(w, "full", "cordoned", "tainted") {
	case "full":
		w.leaveRoom(unfit, helperCPU)
	case "cordoned":
		edit(w, unfit, func(n *store.Node) { n.Cordoned = true })
	case "tainted":
		edit(w, unfit, func(n *store.Node) { n.Taints = []corev1.Taint{dedicated} })
	}
	return stuck
}
