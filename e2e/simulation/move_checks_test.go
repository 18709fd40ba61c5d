package simulation

import (
	"maps"
	"slices"
	"time"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const (
	rowsKept      rule = "no acknowledged row is lost that a plain failover would have kept"
	primaryKept   rule = "no move removes the primary, or a replica that could become it"
	leftAsFound   rule = "rule 11: a finished move leaves the Cluster as it found it"
	neverStranded rule = "a move does not leave its spare following a former primary"
	oneMove       rule = "rule 12: one move at a time"
	reportedTruly rule = "berth move reports what has happened"

	leaseSpan = 20 * time.Second
)

var disturbedUnasked = window("a replica fails or is promoted after the engine has answered")

// checkStep judges a write of a move.
func (t *task) checkStep(object store.Fact) {
	m, a := t.recovery, t.action
	t.checkLease()
	record := m.clusterFact().Move
	switch a.Verb {
	case model.BeginMove:
		if a.Move.For == store.ForRecovery {
			t.checkRecoveryBegins(get[*store.Pod](t.world, a.Move.Pod))
		}
	case model.AddSpare:
		if m.replicas == 1 && m.clusterFact().SyncedBy != "" && !t.webhook {
			t.fail(copyKept, "the spare would be the only copy, and no webhook keeps it from a sync")
		}
	case model.TakeOffline:
		t.checkReplacement(record.Pod, record.To)
		t.checkFollowsPrimary(record.Spare)
	case model.CreateRequest:
		t.checkRequest(object.(*store.Pod))
	case model.RemoveSpare:
		t.checkMayGo(record.Spare, min(2, m.replicas))
		t.checkFollowsPrimary(record.Spare)
	case model.HandOver:
		t.checkHandOver()
	case model.DeletePod:
		if pod := object.(*store.Pod); pod.Node != "" {
			t.fail(nothingDestroyed, "pod %s has a node", pod.Name)
		}
	case model.EndMove:
		if request := get[*store.Request](t.world, record.Request); request != nil && !request.Ended() && !m.clusterFact().Deleting {
			t.fail(leftAsFound, "the move ends, and its request %s is still armed", request.Name)
		}
	}
	if a.Verb != model.RenewMove {
		m.noteStep(a.Verb)
	}
}

func (t *task) checkLease() {
	cluster := t.recovery.clusterFact()
	switch record, takes := cluster.Move, t.action.Verb == model.BeginMove || t.action.Verb == model.TakeUpMove; {
	case record != nil && record.Holder == t.process.settings.Mover:
	case takes && (record == nil || record.Holder == "" || t.now.Sub(record.Renewed.Time()) >= leaseSpan):
	case !t.action.Verb.Records() && t.changedUnseen(cluster):
		t.saw(guardTurnedUnseen)
	default:
		t.fail(oneMove, "%s goes on to %s without the lease", t.process.settings.Mover, t.action.Describe())
	}
}

func (t *task) checkRequest(pod *store.Pod) {
	request := t.parseRequest(t.action.Manifest)
	if request.Type == "Switchover" {
		return
	}
	if len(request.Rebuilds) != 1 || request.Rebuilds[0].Instance != pod.Name || !request.Rebuilds[0].InPlace {
		t.fail(leftAsFound, "the request is not one rebuild of %s in place: %s", pod.Name, t.action.Manifest)
		return
	}
	t.checkReplacement(pod.Name, request.Rebuilds[0].Target)
	if request.MadeFor == store.ForRecovery {
		t.checkRecovery(pod, request)
	}
}

func (t *task) checkReplacement(name, target string) {
	m := t.recovery
	if t.drainer != nil {
		t.drainer.replaced[name]++
	}
	if node := t.nodeWithHostname(target); node != nil && node.Cordoned && !t.changedUnseen(node) {
		t.fail(provenFirst, "berth gives up the volume of %s, and its target %s is cordoned", name, target)
	}
	needed := min(2, m.replicas)
	if m.clusterFact().AllowSingleCopy || t.data != nil && t.data.serverOf(get[*store.Pod](t.world, name)) == nil {
		needed = 1
	}
	if t.checkMayGo(name, needed); m.replicas > 1 || t.byLabel {
		return
	}
	if claim := get[*store.Claim](t.world, dataClaim(m.member(1))); claim != nil && !get[*store.Volume](t.world, claim.Volume).Retained {
		t.fail(copyKept, "the spare becomes the only copy, and its volume would go with its claim")
	}
}

// checkMayGo is rule 9, by what the servers hold. A replica that is no copy needs only a primary elsewhere.
func (t *task) checkMayGo(name string, needed int) {
	m, d, pod := t.recovery, t.data, get[*store.Pod](t.world, name)
	switch {
	case t.byLabel || pod == nil:
		return
	case d == nil:
		t.checkMayGoByLabels(name)
		return
	}
	s := d.serverOf(pod)
	if s == nil || !s.filled {
		needed = 1
	}
	copies := where(d.serving(), func(other *store.Pod) bool { return other != pod && t.isCopy(other) })
	switch {
	case (s == nil || s != d.primary()) && !d.eligible(pod) && len(copies) >= needed:
	case s == nil && name == m.member(m.replicas) && !m.claimRenewed(m.clusterFact().Move.Pod): // a spare that never ran
	case t.disturbedSinceAsking(t.process):
		t.saw(disturbedUnasked)
	case s != nil && s == d.primary() || len(copies) >= needed:
		t.fail(primaryKept, "berth goes on to %s, and %s is or may become the primary", t.action.Describe(), name)
	default:
		t.fail(copyKept, "berth goes on to %s, and that leaves %d copies of %d", t.action.Describe(), len(copies), needed)
	}
}

func (t *task) checkFollowsPrimary(spare string) {
	if d := t.data; d != nil && !t.disturbedSinceAsking(t.process) {
		if s := d.serverOf(get[*store.Pod](t.world, spare)); s != nil && !s.mute && s.leftWith != "" && s.leftWith != d.leader {
			t.fail(neverStranded, "berth goes on to %s, and %s still follows %s", t.action.Describe(), spare, s.leftWith)
		}
	}
}

// checkMayGoByLabels is for an engine whose owner has vouched for them.
func (t *task) checkMayGoByLabels(name string) {
	switch m := t.recovery; {
	case m.primaryHasCopy(name, m.databasePods(), all[*store.Node](t.world)):
	case m.primaryHasCopy(name, t.replicasAsRead(), t.nodesAsRead()):
		t.saw(guardTurnedUnseen)
	default:
		t.fail(copyKept, "berth asks for a rebuild of %s, and no available primary has a copy", name)
	}
}

// isCopy reports whether a pod is there to stay, and holds what the primary did when this process last asked.
func (t *task) isCopy(pod *store.Pod) bool {
	m, s := t.recovery, t.data.serverOf(pod)
	stays := !pod.Deleting && slices.Contains(m.namesFor(m.size()), pod.Name) && !t.beingRebuilt(pod.Name)
	return s != nil && stays && s.filled && len(s.rows) >= t.process.rowsWhenAsked && (s == t.data.primary() || s.linked())
}

func (w *world) disturbedSinceAsking(p *process) bool {
	return w.data != nil && !w.data.disturbedAt.Before(p.askedAt)
}

func (t *task) checkHandOver() {
	d, to := t.data, get[*store.Pod](t.world, t.action.Pod)
	rivals := where(d.databasePods(), func(pod *store.Pod) bool { return d.engine == redis && pod != to && d.eligible(pod) })
	switch {
	case d.leader != t.action.Object.Name, to != nil && t.isCopy(to) && len(rivals) == 0:
	case t.disturbedSinceAsking(t.process):
		t.saw(disturbedUnasked)
	case len(rivals) > 0:
		t.fail(rowsKept, "berth hands over to %s, and the Sentinels may choose %s", t.action.Pod, rivals[0].Name)
	default:
		t.fail(rowsKept, "berth hands over to %s, which is no copy", t.action.Pod)
	}
}

// checkRows reads every acknowledged row back from the primary or, if there is none, from any volume.
func (d *dataModel) checkRows() {
	readable, primary := maps.Clone(d.inFlight), d.primary()
	for name, disk := range d.disks {
		volume := get[*store.Volume](d.world, name)
		if primary != nil && disk == primary.disk || volume != nil && (primary == nil || volume.Retained && d.seen[emptyLed]) {
			for _, row := range disk.rows {
				readable[row] = true
			}
		}
	}
	if lost := d.acknowledged - len(readable); lost > 0 {
		d.fail(rowsKept, "%d of %d rows are lost", lost, d.acknowledged)
	}
}

// checkLeftAsFound applies once a move has ended, well or not.
func (m *recoveryModel) checkLeftAsFound() {
	if !m.verbs[model.BeginMove] || m.clusterFact().Move != nil || m.seen[emptyLed] {
		return
	}
	var names []string
	for _, pod := range m.databasePods() {
		names = append(names, pod.Name)
	}
	slices.Sort(names)
	spare := m.member(m.replicas)
	switch {
	case !m.size().Equal(m.found()) || !slices.Equal(names, m.namesFor(m.found())):
		m.fail(leftAsFound, "its size is %v, and its pods are %v", m.size(), names)
	case get[*store.Claim](m.world, dataClaim(spare)) != nil:
		m.fail(leftAsFound, "the spare's claim is left")
	case !m.spareAbandoned && slices.ContainsFunc(all[*store.Volume](m.world), func(volume *store.Volume) bool { return volume.Retained }):
		m.fail(leftAsFound, "a volume is left as Retain")
	case len(m.workload().Pins) > 0:
		m.fail(leftAsFound, "the pins are %v", m.workload().Pins)
	case m.data != nil:
		m.checkEngineAsFound(spare)
	}
}

func (m *recoveryModel) checkEngineAsFound(spare string) {
	d := m.data
	for _, pod := range d.serving() {
		if d.servers[pod.UID].barred {
			m.fail(leftAsFound, "%s is still barred from promotion", pod.Name)
		}
	}
	if d.sentinels != nil && !m.byLabel && d.sentinels.remember(spare) {
		m.fail(leftAsFound, "a Sentinel still knows the spare")
	}
}
