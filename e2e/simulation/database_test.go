package simulation

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// The engines, by their serviceKind.
const (
	redis      = "redis"
	postgreSQL = "postgresql"
)

var (
	standbyLagged = fault("a standby answers that it is behind")
	readyAndEmpty = fault("a replica is Ready while it is empty")
	lostInFlight  = fault("the primary fails with rows that no standby has yet")
)

// dataModel is a database with asynchronous replication, and a client that writes numbered rows to it.
// A Redis replica is Ready while it is empty, and the Sentinels may promote it then. A PostgreSQL replica is neither.
type dataModel struct {
	*instanceSet
	engine string
	// copyTime is how long a first copy takes.
	copyTime time.Duration
	// longestCopy is the longest that berth has been told of one being under way.
	longestCopy time.Duration

	disks   map[string]*disk
	servers map[types.UID]*server
	// leader is the name of the pod that the others follow, and history counts the promotions.
	leader  string
	history int
	// paused is set during a handover, and electing from a primary's failure until the failover.
	paused, electing bool
	sentinels        *sentinels
	replication      *controller

	// acknowledged is the last row. inFlight holds those that any failover might have lost.
	acknowledged int
	inFlight     map[int]bool
	// disturbedAt is when something other than berth last took a copy away or changed a role.
	disturbedAt time.Time
}

// disk is what a volume holds.
type disk struct {
	rows   []int
	filled bool
}

// server is the engine's process in one pod.
type server struct {
	*disk
	id      string
	history int
	// linkedAt is zero unless it is connected to the primary.
	linkedAt time.Time
	barred   bool
	// leftWith names the former primary that it still follows, because no Sentinel knew of it at the failover.
	leftWith string
	// toldEmpty counts the times that it has told berth that it is empty and not barred.
	toldEmpty int
	// One that is stuck stays connected and applies nothing. One that is mute answers no question, and a rival claims to be the primary.
	crashed, cutOff, stuck, mute, rival bool
}

func (s *server) linked() bool { return !s.linkedAt.IsZero() }

// holdData gives the replicas of a running database their rows.
func (r *rebuildModel) holdData(engine string) {
	d := &dataModel{
		instanceSet: &r.instanceSet, engine: engine, copyTime: pick(r.world, 100*time.Millisecond, 3*time.Second, 15*time.Second),
		disks: map[string]*disk{}, servers: map[types.UID]*server{}, leader: r.leader, acknowledged: 3, inFlight: map[int]bool{},
	}
	r.data = d
	for _, pod := range r.databasePods() {
		d.disks[r.claimsOf(pod)[0].Volume] = &disk{rows: []int{1, 2, 3}, filled: true}
		r.pods[pod.UID].worked = true
		s := d.startServer(pod)
		s.crashed, s.linkedAt = !pod.Ready, r.now
	}
	edit(r.world, get[*store.ComponentDefinition](r.world, definition), func(c *store.ComponentDefinition) {
		if !r.byLabel {
			c.Service = store.Service{ServiceKind: engine}
		}
	})
	if engine == redis {
		d.startSentinels()
	}
	d.replication = r.startController(d.reconcile)
}

func (d *dataModel) startServer(pod *store.Pod) *server {
	volume := d.claimsOf(pod)[0].Volume
	if d.disks[volume] == nil {
		d.disks[volume] = new(disk)
	}
	s := &server{disk: d.disks[volume], id: string(pod.UID), history: d.history}
	d.servers[pod.UID] = s
	// A Redis pod that the Sentinels name starts as the primary, whatever its volume holds.
	if pod.Name == d.leader && (s.filled || d.engine == redis) {
		d.pods[pod.UID].leads, s.filled = true, true
	}
	return s
}

// serverOf returns nil unless the pod's server runs.
func (d *dataModel) serverOf(pod *store.Pod) *server {
	if pod == nil {
		return nil
	}
	if s := d.servers[pod.UID]; s != nil && !s.crashed && get[*store.Node](d.world, pod.Node) != nil {
		return s
	}
	return nil
}

func (d *dataModel) serving() []*store.Pod {
	return where(d.databasePods(), func(pod *store.Pod) bool { return d.serverOf(pod) != nil })
}

// primary returns the server that takes writes, or nil.
func (d *dataModel) primary() *server {
	if pod := get[*store.Pod](d.world, d.leader); pod != nil && d.pods[pod.UID].leads {
		return d.serverOf(pod)
	}
	return nil
}

func (d *dataModel) writeRow() {
	if primary := d.primary(); primary != nil && !d.paused {
		d.acknowledged++
		primary.rows = append(primary.rows, d.acknowledged)
		d.wake(d.replication)
	}
}

func (d *dataModel) reconcile() bool {
	pods := d.databasePods()
	for _, pod := range pods {
		if d.servers[pod.UID] == nil && d.pods[pod.UID].running {
			d.startServer(pod)
		}
	}
	primary := d.primary()
	for _, pod := range pods {
		switch s := d.servers[pod.UID]; {
		case s == nil || s == primary:
		case primary == nil || s.cutOff || d.serverOf(pod) == nil, s.leftWith != "" && d.serverOf(get[*store.Pod](d.world, s.leftWith)) == nil:
			s.linkedAt = time.Time{}
		default:
			d.replicate(primary, s)
		}
	}
	if primary == nil {
		d.electSoon()
	}
	if d.sentinels != nil {
		d.sentinels.lookSoon()
	}
	return anyOf(d.world, pods, d.reportReady)
}

// replicate makes a standby like its primary, even if that costs it rows.
func (d *dataModel) replicate(primary, s *server) {
	if !s.linked() {
		if s.linkedAt, s.history = d.now, primary.history; !s.filled {
			d.after(d.copyTime, d.wakeControllers)
		}
	}
	if s.filled = s.filled || !d.now.Before(s.linkedAt.Add(d.copyTime)); s.filled && !s.stuck {
		s.rows = primary.rows
	}
}

// copying reports whether a first copy has been getting on for about as long as berth waits without progress.
func (d *dataModel) copying() bool { return d.longestCopy > model.StallAfter-time.Minute }

func (d *dataModel) reportReady(pod *store.Pod) bool {
	s := d.serverOf(pod)
	ready := s != nil && d.pods[pod.UID].worked && !pod.Deleting && (s.filled || d.engine == redis)
	switch crashed := d.servers[pod.UID] != nil && s == nil; {
	case get[*store.Node](d.world, pod.Node) == nil:
		return false
	case pod.Ready == ready:
		return crashed != (pod.Status != nil) && d.reportCrash(pod, crashed)
	case ready && !s.filled:
		d.saw(readyAndEmpty)
	}
	return d.setReady(pod, ready)
}

func (d *dataModel) reportCrash(pod *store.Pod, crashed bool) bool {
	return edit(d.world, pod, func(p *store.Pod) {
		if p.Status = nil; crashed {
			container := store.ContainerStatus{Name: d.engine, State: store.ContainerWaiting, Reason: "CrashLoopBackOff"}
			p.Status = &store.PodStatus{Scheduled: p.Created, NotReadySince: d.second(), Containers: []store.ContainerStatus{container}}
		}
	})
}

// eligible reports whether the engine might promote a pod.
func (d *dataModel) eligible(pod *store.Pod) bool {
	switch s := d.serverOf(pod); {
	case s == nil || s == d.primary():
		return false
	case d.sentinels != nil:
		return d.sentinels.mightPromote(pod)
	default:
		return s.filled && !s.barred
	}
}

// furthest returns the eligible pod with the most rows, or nil.
func (d *dataModel) furthest() *store.Pod {
	pods := where(d.databasePods(), d.eligible)
	if len(pods) == 0 {
		return nil
	}
	d.rng.Shuffle(len(pods), func(i, j int) { pods[i], pods[j] = pods[j], pods[i] })
	return slices.MaxFunc(pods, func(a, b *store.Pod) int { return len(d.servers[a.UID].rows) - len(d.servers[b.UID].rows) })
}

// answersToBar is one answer for berth to record the bar, and one for it to set that.
const answersToBar = 2

func (d *dataModel) electSoon() {
	if d.electing || d.noFailover || d.furthest() == nil {
		return
	}
	d.electing = true
	d.after(d.upTo(10*time.Second), func() {
		if d.electing = false; d.primary() == nil && !d.noFailover && d.furthest() != nil {
			d.disturbedAt = d.now
			next := d.furthest()
			if s := d.servers[next.UID]; d.seen[syncTookAll] && !s.filled && (s.barred || s.toldEmpty <= answersToBar) {
				d.saw(emptyLed)
			}
			d.makePrimary(next)
		}
	})
}

func (d *dataModel) makePrimary(pod *store.Pod) {
	d.history++
	next := d.servers[pod.UID]
	if d.sentinels != nil {
		d.sentinels.switchTo(pod)
	}
	d.leader, next.history, next.filled, next.rows = pod.Name, d.history, true, slices.Clip(next.rows)
	d.tracef("%s becomes the primary, with %d rows", pod.Name, len(next.rows))
	for _, s := range d.servers {
		s.linkedAt = time.Time{}
	}
	d.promote(pod)
	if pod.Deleting {
		d.scaleIn(pod)
	}
}

// switchTo is a person's own switchover, which loses nothing. The engine refuses it for a replica that is not eligible.
func (d *dataModel) switchTo(pod *store.Pod) bool {
	if d.primary() == nil || d.paused || !d.eligible(pod) || !d.servers[pod.UID].filled {
		return false
	}
	d.servers[pod.UID].rows, d.disturbedAt = d.primary().rows, d.now
	d.makePrimary(pod)
	return true
}

// beforeFailure notes, if a pod is the primary, the rows that have yet to reach each full standby. With none, it notes nothing.
func (d *dataModel) beforeFailure(pod *store.Pod) {
	d.disturbedAt = d.now
	primary := d.primary()
	if primary == nil || primary != d.serverOf(pod) {
		return
	}
	for _, other := range d.serving() {
		s := d.servers[other.UID]
		for i := len(primary.rows) - 1; s.filled && i >= 0 && (i >= len(s.rows) || s.rows[i] != primary.rows[i]); i-- {
			d.inFlight[primary.rows[i]] = true
			d.saw(lostInFlight)
		}
	}
}

func (d *dataModel) crash(pod *store.Pod) {
	d.beforeFailure(pod)
	if s := d.servers[pod.UID]; s != nil {
		s.crashed = true
	}
	d.wakeControllers()
}

// restart costs a Redis its bar, which only its memory holds.
func (d *dataModel) restart(pod *store.Pod) {
	if s := d.servers[pod.UID]; s != nil {
		s.crashed, s.id, s.barred = false, fmt.Sprint(s.id, "+"), s.barred && d.engine != redis
	}
	d.disturbedAt = d.now
	d.wakeControllers()
}
