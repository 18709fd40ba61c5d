package simulation

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// newRebuild has two replicas on n1 and n2 of four nodes. The second is unwell, and is to be rebuilt in place on n3.
func newRebuild(w *world, class string) *rebuildModel {
	w.addNodes(4, class)
	r := &rebuildModel{
		instanceSet: instanceSet{world: w, class: class}, replicas: 2, inPlace: true, old: member(rebuilt, 1), target: "n3",
		leader: member(rebuilt, 0), force: w.chance(0.5), holdsMisplaced: w.chance(0.5),
	}
	r.ready, r.minReadySeconds = r.force && w.chance(0.5), pick[int32](w, 0, 0, 10)
	r.anyRoles()
	if w.chance(0.5) {
		r.spread()
	}
	if w.chance(0.3) {
		r.personal = store.Pins{member(rebuilt, 0): "n4"}
	}
	return r
}

func (r *rebuildModel) spread() { r.policy = apartFrom(store.LabelCluster, rebuilt) }

// newRepelled rebuilds onto the instance's own node, from which the old pod's rule keeps the helper.
func newRepelled(w *world, class string) *rebuildModel {
	r := newRebuild(w, class)
	r.target = "n2"
	r.spread()
	return r
}

func (w *world) mislabel(name string) {
	edit(w, get[*store.Node](w, name), func(n *store.Node) {
		n.Labels = withPin(n.Labels, corev1.LabelHostname, n.Name+".internal")
	})
}

func rebuildPinClearedEarly(w *world) goal {
	r := newRebuild(w, pick(w, network, network, zonal))
	r.target, r.policy, r.overlooks = "n2", store.Policy{}, pick(w, 0, 0, 1, 2)
	r.laggingClears = pick(w, 0, 0, 1)
	w.settings.MoveStarted = w.chance(0.3)
	r.begin()
	if w.chance(0.3) {
		w.after(w.upTo(3*w.kubelets.workTime), func() {
			if old := get[*store.Pod](w, r.old); !r.replacing && w.deletePod(old) {
				w.saw(oldPodRecreated)
			}
		})
	}
	return repaired(r.finished)
}

func rebuildPinOverlooked(w *world) goal {
	r := newRebuild(w, network)
	r.inPlace, r.overlooks = w.chance(0.4), pick(w, 1, 1, 2)
	w.settings.MoveStarted = w.chance(0.3)
	r.begin()
	return repaired(r.finished)
}

// rebuildVolumeElsewhere has an unpinned new pod whose node-local volume may be made elsewhere before berth can act.
func rebuildVolumeElsewhere(w *world) goal {
	r := newRebuild(w, local)
	r.inPlace, r.overlooks = false, 1
	r.begin()
	return refused(r.finished, "", model.TargetUnfit, model.WrongNode)
}

func rebuildRepelled(w *world) goal {
	r := newRepelled(w, anyClass(w))
	r.begin()
	return repaired(r.finished)
}

func rebuildPrimary(w *world) goal {
	r := newRepelled(w, anyClass(w))
	r.roles, r.leader, r.noFailover = withPrimary, r.old, true
	r.begin()
	return refused(r.finished, provenFirst, model.HoldsPrimaryRole)
}

func rebuildOfHealthyPod(w *world) goal {
	r := newRepelled(w, anyClass(w))
	r.ready, r.force = true, false
	r.begin()
	return refused(r.finished, provenFirst, model.InstanceHealthy)
}

// rebuildTurns has the old pod recover, or the request end, while berth is placing the helper.
func rebuildTurns(w *world) goal {
	r := newRepelled(w, local)
	r.ready, r.force, r.roles = false, false, withPrimary
	r.begin()
	waiting := func() bool { return r.helper() != nil && r.helper().Node == "" }
	if w.chance(0.4) {
		r.abandon(waiting)
		return goal{reached: r.finished, calledOff: func() bool { return !r.running() }}
	}
	w.midway(func() bool {
		if waiting() {
			w.saw(oldPodRecovered)
			old := get[*store.Pod](w, r.old)
			if w.chance(0.5) {
				r.promote(old)
			}
			return w.setReady(old, true)
		}
		return r.helper() != nil
	})
	return refused(r.finished, "", model.HoldsPrimaryRole, model.InstanceHealthy)
}

// rebuildTargetFills has another pod take the room that the successor needs, and leave enough for the helper.
func rebuildTargetFills(w *world) goal {
	r := newRepelled(w, anyClass(w))
	// The old pod was made before the requests were raised.
	r.oldCPU = helperCPU
	r.begin()
	w.midway(func() bool {
		w.saw(roomTaken)
		return w.arrive(newPod(namespace, "passer-by", "", store.Policy{}, nodeCPU-2*helperCPU), r.target)
	})
	return refused(r.finished, "", model.TargetUnfit, model.DatabaseWouldNotFit)
}

// rebuildTargetFull has room on the target for the helper, and none for the database pod.
func rebuildTargetFull(w *world) goal {
	r := newRebuild(w, anyClass(w))
	w.mislabel(r.target)
	r.inPlace = w.chance(0.7)
	w.leaveRoom(get[*store.Node](w, r.target), helperCPU)
	r.begin()
	return refused(r.finished, provenFirst, model.TargetUnfit)
}

func rebuildMislabelled(w *world) goal {
	r := newRebuild(w, anyClass(w))
	if r.inPlace = w.chance(0.5); r.inPlace {
		r.target = pick(w, "n2", "n3")
	}
	w.mislabel(r.target)
	r.begin()
	return repaired(r.finished)
}

// rebuildAbandoned leaves a pin to a node that is missing or cordoned, and a pod that waits on it.
func rebuildAbandoned(w *world) goal {
	r := newRebuild(w, anyClass(w))
	r.inPlace = false
	if w.chance(0.5) {
		r.target = "n9"
	} else {
		edit(w, get[*store.Node](w, r.target), func(n *store.Node) { n.Cordoned = true })
	}
	r.begin()
	r.abandon(func() bool { return r.liveRequest().Rebuilds[0].NewPod != "" })
	return repaired(r.successorReady)
}

// personsPin has a pin that no request wrote, for a pod that runs or for one that waits on it.
func personsPin(w *world) goal {
	r := newRebuild(w, network)
	r.personal = store.Pins{r.old: "n9"}
	r.settle()
	if w.chance(0.5) {
		w.deletePod(get[*store.Pod](w, r.old))
	}
	return refused(func() bool { return len(r.workload().Pins) == 0 }, usersRuleKept, model.PinUnclaimed)
}

func rebuildHealthy(w *world) goal {
	r := newRebuild(w, anyClass(w))
	r.inPlace, r.leader = w.chance(0.5), pick(w, r.leader, r.old)
	r.begin()
	return healthy(r.finished)
}

// rebuildAgain repeats an aborted request. Seen before the new request, its pin looks like the old one's.
func rebuildAgain(w *world) goal {
	r := newRebuild(w, anyClass(w))
	r.settle()
	create(w, &store.Request{
		Meta: store.Meta{Namespace: namespace, Name: "first-try"}, Type: "RebuildInstance", Cluster: rebuilt,
		Phase: "Aborted", Completed: w.second(),
		Rebuilds: []store.RebuildItem{{Part: part, Instance: r.old, Target: r.target, InPlace: true, Stage: store.StagePreparing}},
	})
	w.kubelets.startTime, w.kubelets.workTime = 10*time.Millisecond, 10*time.Millisecond
	w.after(w.upTo(2*time.Second), r.ask)
	return healthy(r.finished)
}

// outdatedPods has a template that is corrected, in a release that leaves the Pending pods as they are.
func outdatedPods(w *world) goal {
	w.addNodes(3, network)
	s := &instanceSet{world: w, cluster: rebuilt, class: network, ordered: w.chance(0.5)}
	replicas, policy := pick(w, 1, 2, 3), apartFrom(store.LabelCluster, rebuilt)
	mistyped := policy
	mistyped.NodeSelector = map[string]string{"disk": "sdd"}
	s.create(replicas, mistyped)
	w.startController(func() bool {
		workload, first := s.workload(), get[*store.Pod](w, member(rebuilt, 0))
		if workload.Pod.NodeSelector != nil {
			return first != nil && s.setPolicy(policy)
		}
		return s.revise()
	})
	return repaired(func() bool { return s.readyPods() == replicas })
}
