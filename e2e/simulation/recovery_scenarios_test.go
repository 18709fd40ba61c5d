package simulation

import (
	"net"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// lostHost is the node of the second replica.
const lostHost = "n2"

// recoveryGoneForGood may have the API server go away in the middle of the action.
func recoveryGoneForGood(w *world) goal {
	m := newRecovery(w, local)
	m.optIn()
	m.lose(lostHost)
	if w.chance(0.4) {
		m.nearDeadline(func() {
			refused := &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
			w.outage = outage{fault: serverDown, stops: readRequest, answer: refused, from: w.now, until: w.now.Add(time.Minute)}
		})
	}
	return m.recovered()
}

// recoveryNodeReturns has the node come back during the wait or at its end, and perhaps go again.
func recoveryNodeReturns(w *world) goal {
	m := newRecovery(w, local)
	m.optIn()
	lost, ready := m.lose(lostHost), w.chance(0.5)
	switch pick(w, "early", "late", "late", "for a while") {
	case "early":
		w.after(w.upTo(w.settings.RecoverAfter), func() { m.bringBack(lost, ready) })
	case "late":
		m.nearDeadline(func() { m.bringBack(lost, ready) })
	case "for a while":
		w.settings.RecoverAfter = 10 * time.Minute
		w.after(w.upTo(8*time.Minute), func() {
			m.bringBack(lost, ready)
			w.after(30*time.Second+w.upTo(time.Minute), func() {
				w.saw(nodeLostAgain)
				m.lose(lostHost)
			})
		})
		return m.recovered()
	}
	// The replica is back on its own disk, or it waits for a node that exists and berth says so.
	return goal{reached: m.finished, calledOff: func() bool {
		return get[*store.Pod](w, m.old).Ready || !ready && w.diagnosisOf(m.old) != nil
	}}
}

// leading returns the pod that the engine takes for its primary, or nil.
func (m *recoveryModel) leading() *store.Pod {
	for _, pod := range m.databasePods() {
		if m.pods[pod.UID].leads {
			return pod
		}
	}
	return nil
}

// switchRoles promotes any Ready standby.
func (m *recoveryModel) switchRoles() {
	if anyOf(m.world, m.databasePods(), m.data.switchTo) {
		m.saw(rolesSwitched)
	}
}

// failPrimary takes the primary down, for good or for a while.
func (m *recoveryModel) failPrimary(returns bool) {
	if pod := m.leading(); pod != nil {
		m.saw(peerWentDown)
		m.data.crash(pod)
		if returns {
			m.later(pod, m.upTo(time.Minute), m.data.restart)
		}
	}
}

func recoveryRolesChange(w *world) goal {
	m := newRecovery(w, local)
	m.optIn()
	m.lose(lostHost)
	if m.replicas > 2 && w.chance(0.4) {
		m.nearDeadline(m.switchRoles)
		return m.recovered()
	}
	returns, failsOver := w.chance(0.5), m.replicas > 2 && w.chance(0.5)
	m.nearDeadline(func() {
		m.noFailover = !failsOver && m.leading() != nil && m.leading().Name != m.old
		m.failPrimary(returns)
	})
	if returns || failsOver {
		return m.recovered()
	}
	return m.recoveredUnless(model.NoOtherCopy, model.NotProven, model.MoveStalled, model.RecoveryFailed)
}

func recoveryWithoutCopy(w *world) goal {
	m, lost := newRecovery(w, local), lostHost
	switch first := member(rebuilt, 0); pick(w, "sole replica", "primary down", "no failover", "no top role") {
	case "sole replica":
		m.replicas, m.old, m.leader, lost = 1, first, first, "n1"
	case "primary down":
		m.leader, m.down, m.noFailover = first, []string{first}, true
	case "no failover":
		m.leader, m.noFailover = m.old, true
	case "no top role":
		m.roles = pick(w, equalRoles, noRoles)
	}
	m.optIn()
	m.lose(lost)
	return m.leftAlone(model.NoOtherCopy)
}

// leftAlone is the goal of a replica that berth must only explain. checkRecovery says which rule a request would break.
func (m *recoveryModel) leftAlone(reasons ...model.Reason) goal {
	return refused(m.finished, "", reasons...)
}

// recoveryOfNoLoss has a volume that outlasts its node, or a node that is only NotReady.
func recoveryOfNoLoss(w *world) goal {
	m := newRecovery(w, pick(w, local, zonal))
	m.replicas, m.leader = 3, member(rebuilt, 2)
	m.optIn()
	if m.class == zonal {
		// The first replica leaves the zone first, so that only one disk is out of reach.
		m.setRevision(member(rebuilt, 0), "")
		w.remove(get[*store.Pod](w, member(rebuilt, 0)))
		w.remove(get[*store.Node](w, "n1"))
		m.lose(lostHost)
		return m.leftAlone("NodeMissing")
	}
	edit(w, get[*store.Node](w, lostHost), func(n *store.Node) { n.Ready, n.Taints = false, []corev1.Taint{notReady} })
	w.remove(get[*store.Pod](w, m.old))
	return m.leftAlone("Taint")
}

func recoverySeveralNodes(w *world) goal {
	m := newRecovery(w, local)
	m.replicas, m.leader = 3, member(rebuilt, 0)
	m.optIn()
	m.lose(lostHost)
	second := pick(w, "n1", "n3", "n3")
	if w.chance(0.3) {
		w.after(w.upTo(10*time.Second), func() { m.lose(second) })
		return m.leftAlone(model.TooManyNodesGone)
	}
	m.nearDeadline(func() {
		w.saw(anotherNode)
		m.lose(second)
	})
	return m.recoveredUnless(model.TooManyNodesGone)
}

// recoveryClusterBusy has something that forbids a recovery, from the start or from the deadline on. It may pass.
func recoveryClusterBusy(w *world) goal {
	m := newRecovery(w, local)
	m.optIn()
	m.lose(lostHost)
	obstacle := pick(w, "request", "request", "stopped", "deleted", "paused", "opted out")
	set := func(on bool) {
		switch {
		case obstacle == "request" && on:
			create(w, &store.Request{Meta: store.Meta{Namespace: namespace, Name: "theirs"}, Type: "Backup", Cluster: rebuilt, Phase: "Running"})
		case obstacle == "request":
			w.endRequest("theirs", "Succeed")
		case obstacle == "paused":
			edit(w, m.workload(), func(workload *store.Workload) { workload.Paused = on })
		default:
			edit(w, m.clusterFact(), func(c *store.Cluster) {
				c.Stopped, c.Deleting, c.Recover = on && obstacle == "stopped", on && obstacle == "deleted", !on || obstacle != "opted out"
			})
		}
	}
	passes := obstacle != "deleted" && w.chance(0.5)
	begin := func() {
		if set(true); passes {
			w.after(w.upTo(2*w.settings.RecoverAfter), func() { set(false) })
		}
	}
	if w.chance(0.3) {
		begin()
	} else {
		m.nearDeadline(func() {
			w.saw(clusterTurned)
			begin()
		})
	}
	switch {
	case passes:
		return m.recovered()
	case obstacle == "opted out":
		return m.recoveredUnless("NodeMissing")
	}
	return m.recoveredUnless(model.ClusterBusy)
}

// recoveryRequestLost has KubeBlocks fail the request. A person may then delete it, once berth's action has ended.
func recoveryRequestLost(w *world) goal {
	m := newRecovery(w, local)
	m.rejects = true
	m.optIn()
	m.lose(lostHost)
	if w.chance(0.3) {
		return m.leftAlone(model.RecoveryFailed)
	}
	var deleteRequest func()
	deleteRequest = func() {
		if p := w.berth.process; p != nil && len(p.inFlight) > 0 {
			w.after(w.upTo(time.Second), deleteRequest)
			return
		}
		w.saw(requestDeleted)
		w.remove(all[*store.Request](w)[0])
	}
	due := false
	w.startController(func() bool {
		if !due && len(all[*store.Request](w)) > 0 {
			due = true
			w.after(w.upTo(pick(w, time.Millisecond, time.Second, time.Minute)), deleteRequest)
		}
		return false
	})
	return m.leftAlone(model.RecoveryFailed)
}
