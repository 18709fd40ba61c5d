package simulation

import (
	"slices"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// newRestore has a Cluster whose anti-affinity names its source, on four nodes, and a volume that shows the class's reach.
func newRestore(w *world, class string, replicas int) *restoreModel {
	nodes := w.addNodes(4, class)
	w.addVolume("pv-"+source, class, nodes[0])
	inherited := apartFrom(store.LabelCluster, source)
	return &restoreModel{
		instanceSet: instanceSet{world: w, class: class}, replicas: replicas, policy: inherited, snapshot: inherited,
		sharedRepo: w.chance(0.5), serial: w.chance(0.3), heldOpen: w.chance(0.6),
	}
}

// occupy runs a pod of another cluster on each of the first nodes.
func (r *restoreModel) occupy(cluster string, nodes int) {
	for i, node := range all[*store.Node](r.world)[:nodes] {
		pod := newPod(namespace, member(cluster, i), clusterLabels(cluster), apartFrom(store.LabelCluster, cluster), databaseCPU)
		pod.Node, pod.Ready, pod.Owner = node.Name, true, &store.Owner{Kind: store.KindWorkload, Name: cluster + "-" + part, UID: "elsewhere"}
		r.addPod(pod, podTruth{})
	}
}

// block puts the source on every node that can mount the repository, and begins.
func (r *restoreModel) block() {
	if r.sharedRepo {
		r.occupy(source, 4)
	} else {
		r.occupy(source, pick(r.world, 1, 3))
	}
	r.begin()
}

func anyClass(w *world) string { return pick(w, local, zonal, network) }

func restoreOneReplica(w *world) goal {
	r := newRestore(w, anyClass(w), 1)
	if w.chance(0.3) {
		r.policy = apartFrom(store.LabelCluster, "cache", source)
		r.snapshot = r.policy
	}
	if r.block(); w.chance(0.3) {
		w.midway(r.deleteByHand)
	}
	return repaired(r.finished)
}

func (r *restoreModel) deleteByHand() bool {
	if restore := r.liveRestore(); restore != nil && len(r.starts) == 0 {
		r.setBack(deletedByHand)
		edit(r.world, restore, func(r *store.Restore) { r.Deleting = true })
	}
	return true
}

// restoreSiblings has the restore pods share one node and the database pods, which fit, spread from there.
func restoreSiblings(w *world) goal {
	r := newRestore(w, network, pick(w, 2, 3))
	r.sharedRepo = false
	r.block()
	return repaired(r.finished)
}

// restoreZonal has a repository in a zone of two nodes, for two replicas.
func restoreZonal(w *world) goal {
	r := newRestore(w, zonal, 2)
	r.sharedRepo = false
	r.block()
	return repaired(r.finished)
}

// restoreSpread has restore pods that can each have a node, so their rule spreads the volumes too.
func restoreSpread(w *world) goal {
	r := newRestore(w, anyClass(w), pick(w, 2, 3, 4))
	r.sharedRepo, r.serial = true, false
	r.block()
	return repaired(r.finished)
}

// restoreCrowded would make more volumes on one node, or in one zone, than database pods can follow.
func restoreCrowded(w *world) goal {
	class := pick(w, local, zonal)
	r := newRestore(w, class, 3)
	// Pods that run one after another may all be given the same node.
	if r.serial = r.serial || r.sharedRepo; w.chance(0.3) {
		w.remove(get[*store.Volume](w, "pv-"+source))
	}
	r.block()
	return refused(r.finished, provenFirst, model.DatabaseWouldNotFit)
}

// restoreWithoutRoom has a node with room for a restore pod and none for a database pod. Either the scheduler might
// make a node-local volume there, or the replicas need every node.
func restoreWithoutRoom(w *world) goal {
	var r *restoreModel
	if w.chance(0.5) {
		r = newRestore(w, local, pick(w, 1, 2))
	} else {
		r = newRestore(w, network, 4)
	}
	r.sharedRepo = true
	r.occupy(source, 4)
	w.leaveRoom(pick(w, all[*store.Node](w)...), helperCPU)
	r.begin()
	return refused(r.finished, provenFirst, model.DatabaseWouldNotFit)
}

func restoreLosesBackup(w *world) goal {
	r := newRestore(w, network, 1)
	r.block()
	w.midway(func() bool {
		w.saw(backupDeleted)
		return edit(w, get[*store.Backup](w, backupKey.Name), func(b *store.Backup) { b.Deleting = true })
	})
	return refused(r.finished, "", model.RestoreStarted)
}

// restoreStartsLate has the source leave the repository's node while berth is at work.
func restoreStartsLate(w *world) goal {
	r := newRestore(w, network, pick(w, 1, 1, 2))
	r.sharedRepo = false
	r.block()
	if !w.control {
		w.midway(func() bool {
			if restore := r.liveRestore(); w.writes > 0 && r.runs == 1 && restore != nil && !restore.Deleting {
				w.saw(restoreStartedLate)
			}
			return w.remove(get[*store.Pod](w, member(source, 0)))
		})
	}
	return repaired(r.finished)
}

// restorePartlyRun has room for one restore pod away from the source. It fills its volume and is held open.
func restorePartlyRun(w *world) goal {
	r := newRestore(w, network, pick(w, 2, 3))
	r.sharedRepo, r.serial, r.heldOpen = true, false, true
	r.occupy(source, 3)
	w.leaveRoom(get[*store.Node](w, "n4"), helperCPU)
	r.begin()
	return refused(r.finished, "", model.RestoreStarted)
}

// restoreCompleted has room away from the source for the restore pods, and none for a database pod.
func restoreCompleted(w *world) goal {
	r := newRestore(w, network, pick(w, 1, 2, 3))
	r.sharedRepo = true
	r.occupy(source, 3)
	w.leaveRoom(get[*store.Node](w, "n4"), 3*helperCPU)
	if r.begin(); w.chance(0.5) && !w.control {
		w.midway(func() bool { return w.remove(get[*store.Pod](w, member(source, 0))) })
	}
	return repaired(r.finished)
}

// restoreWithoutJobs has nothing to show the inherited rule before the database pods do.
func restoreWithoutJobs(w *world) goal {
	r := newRestore(w, anyClass(w), pick(w, 1, 2, 3))
	r.sharedRepo, r.method = true, pick(w, noJob, noJob, noVolumes)
	r.block()
	return repaired(r.finished)
}

// newOrdered has two components. The first may be one that holds no data of the Backup, as Redis's sentinels.
func newOrdered(w *world, first, later int) *restoreModel {
	r := newRestore(w, network, first)
	r.sharedRepo, r.clusterWide = true, true
	r.addLater(later)
	r.method = pick(w, withJobs, notRestored)
	return r
}

func restoreInOrder(w *world) goal {
	r := newOrdered(w, pick(w, 1, 2), pick(w, 1, 2))
	r.clusterWide = r.method == notRestored || w.chance(0.5)
	r.block()
	return repaired(r.finished)
}

// restoreLaterCrowded has five replicas under one rule on four nodes, three of them in a Component that does not exist yet.
func restoreLaterCrowded(w *world) goal {
	r := newOrdered(w, 2, 3)
	r.block()
	return refused(r.finished, provenFirst, model.DatabaseWouldNotFit, model.RestoreWouldNotFit)
}

// restoreUsersRule has a rule that the Backup's snapshot lacks, or one about a third cluster that is in the way too.
func restoreUsersRule(w *world) goal {
	r := newRestore(w, anyClass(w), pick(w, 1, 2))
	reason := model.OriginUnproven
	if r.snapshot = (store.Policy{}); w.chance(0.5) {
		r.policy = apartFrom(store.LabelCluster, source, "cache")
		r.snapshot, reason = r.policy, "PodAntiAffinity"
		r.occupy("cache", 4)
	}
	r.block()
	return refused(r.finished, usersRuleKept, reason)
}

// restoreHealthy has a rule that KubeBlocks has renamed itself, or an inherited one that is in nobody's way.
func restoreHealthy(w *world) goal {
	r := newRestore(w, network, pick(w, 1, 2, 3))
	r.sharedRepo = true
	if w.chance(0.5) {
		r.policy = apartFrom(store.LabelCluster, restored)
	}
	r.occupy(source, 2)
	r.begin()
	return healthy(r.finished)
}

// inherited reports whether a term of the Cluster's policy came from the source and meant the source's own pods.
func (r *restoreModel) inherited(term int) bool {
	names := func(policy store.Policy) []string {
		var values []string
		for _, term := range policy.Repulsions() {
			values = append(values, term.LabelSelector.MatchLabels[store.LabelCluster])
		}
		return values
	}
	return names(r.policy)[term] == source && slices.Contains(names(r.snapshot), source)
}
