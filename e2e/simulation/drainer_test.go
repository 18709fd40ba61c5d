package simulation

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/internal/protocol"
	"github.com/berth/berth/store"
)

const (
	evictionHeld rule = "no drain evicts the primary, or a replica that the others cannot do without"
	movesOnce    rule = "a drain moves each replica once"

	// evictionRetry is how often kubectl drain tries again.
	evictionRetry = 5 * time.Second
)

var (
	evictionRefused = fault("a budget refuses an eviction")
	renewedEvicted  = fault("a drainer evicts the new pod that bears the name it waits for")
	drainForced     = fault("a drainer removes a node that it has not cleared")
	drainCalledOff  = fault("a node is uncordoned in mid-drain")
	nodeLetGo       = fault("a person lets a held node go")

	releaseOutlived = window("a replica fails or is promoted while the budget releases a pod")
)

// drainModel is a drainer that works like kubectl drain, with the budgets that the API server holds it to.
type drainModel struct {
	*recoveryModel
	// forceAfter, if set, is when the drainer stops heeding budgets and removes the node.
	forceAfter time.Duration
	// turns holds the nodes that are still to be drained, as many in each turn as are drained at once.
	turns    [][]string
	draining []*nodeDrain
	begun    bool
	// harmed is whether an eviction has done what the rule evictionHeld forbids.
	harmed bool
	// releasedAt is when the answers were asked for on which the budget last released a pod.
	releasedAt time.Time
	// replaced counts the moves of each replica that came to give up its volume.
	replaced map[string]int
}

// nodeDrain is one run of the drainer. It lists the pods once, evicts each by its name, and waits for its UID to go.
type nodeDrain struct {
	node             string
	toEvict, toAwait []*store.Pod
	due              bool
}

func (m *recoveryModel) drain(mode store.DrainMode, turns ...[]string) *drainModel {
	d := &drainModel{recoveryModel: m, turns: turns, replaced: map[string]int{}}
	m.drainer, m.settings.OnDrain = d, mode
	m.startController(d.reconcile)
	return d
}

func (d *drainModel) budget() *store.Budget {
	return get[*store.Budget](d.world, store.BudgetPrefix+d.name())
}

func (d *drainModel) cordon(name string, on bool) {
	edit(d.world, get[*store.Node](d.world, name), func(n *store.Node) { n.Cordoned = on })
}

// reconcile begins once berth has had its chance to write a budget, and takes the next turn when the database is whole.
func (d *drainModel) reconcile() bool {
	for _, run := range d.draining {
		if !run.due {
			run.due = true
			d.after(d.upTo(evictionRetry), func() { d.try(run) })
		}
	}
	if len(d.draining) > 0 || len(d.turns) == 0 || !d.begun && !d.control && d.budget() == nil {
		return false
	}
	d.begun = true
	for _, name := range d.turns[0] {
		d.cordon(name, true)
		run := &nodeDrain{node: name, toEvict: where(d.databasePods(), func(pod *store.Pod) bool { return pod.Node == name })}
		run.toAwait, d.draining = run.toEvict, append(d.draining, run)
		if d.forceAfter > 0 {
			d.after(d.forceAfter, func() { d.force(run) })
		}
	}
	d.turns = d.turns[1:]
	for _, run := range d.draining {
		d.try(run)
	}
	return true
}

func (d *drainModel) try(run *nodeDrain) {
	if run.due = false; !slices.Contains(d.draining, run) {
		return
	}
	run.toEvict = where(run.toEvict, func(listed *store.Pod) bool { return !d.evict(listed) })
	run.toAwait = where(run.toAwait, func(listed *store.Pod) bool {
		pod := get[*store.Pod](d.world, listed.Name)
		return pod != nil && pod.UID == listed.UID
	})
	if len(run.toEvict)+len(run.toAwait) == 0 {
		d.finish(run)
	}
}

// evict reports whether the request has succeeded, or found no pod. Kubernetes asks no budget about a pod that is Pending or going.
func (d *drainModel) evict(listed *store.Pod) bool {
	pod, budget := get[*store.Pod](d.world, listed.Name), d.budget()
	switch {
	case pod == nil || pod.Deleting:
		return true
	case pod.Phase != corev1.PodPending && budget != nil && slices.Contains(budget.Hold.Pods, pod.Name):
		d.saw(evictionRefused)
		return false
	case pod.UID != listed.UID:
		d.saw(renewedEvicted)
	}
	d.checkEviction(pod)
	d.deletePod(pod)
	return true
}

func (d *drainModel) checkEviction(pod *store.Pod) {
	server := d.data.serverOf(pod)
	holdsRows := func(other *store.Pod) bool { return !other.Deleting && d.data.serverOf(other).filled }
	others := where(d.data.serving(), func(other *store.Pod) bool { return other != pod && holdsRows(other) })
	needed := server != nil && (server == d.data.primary() || server.filled && len(others) < d.replicas-1)
	stranded := d.settings.OnDrain == store.DrainMove && d.hasDiskOnCordonedNode(pod)
	switch {
	case !needed && !stranded, d.seen[nodeLetGo]:
	case d.control:
		d.harmed = true
	case !d.releasedAt.IsZero() && !d.data.disturbedAt.Before(d.releasedAt):
		d.saw(releaseOutlived)
	default:
		d.fail(evictionHeld, "pod %s is evicted from %s, with %d other copies", pod.Name, pod.Node, len(others))
	}
	if server != nil && server == d.data.primary() {
		d.data.crash(pod)
	}
}

// hasDiskOnCordonedNode does not hold for a pod that still runs after a move has taken its claim.
func (d *drainModel) hasDiskOnCordonedNode(pod *store.Pod) bool {
	node, claim := get[*store.Node](d.world, pod.Node), get[*store.Claim](d.world, dataClaim(pod.Name))
	return node != nil && node.Cordoned && claim != nil && claim.Bound && !claim.Deleting &&
		reaches(get[*store.Volume](d.world, claim.Volume), node)
}

// finish replaces the machine with its disk or, where berth only protects, reboots it.
func (d *drainModel) finish(run *nodeDrain) {
	if d.settings.OnDrain == store.DrainProtect {
		d.callOff(run)
		return
	}
	d.draining = where(d.draining, func(other *nodeDrain) bool { return other != run })
	successor := *d.lose(run.node)
	successor.Meta, successor.Cordoned = store.Meta{Name: run.node + "-new"}, false
	successor.Labels = withPin(successor.Labels, corev1.LabelHostname, successor.Name)
	create(d.world, &successor)
}

func (d *drainModel) force(run *nodeDrain) {
	if slices.Contains(d.draining, run) {
		d.saw(drainForced)
		d.finish(run)
	}
}

func (d *drainModel) callOff(run *nodeDrain) {
	d.draining = where(d.draining, func(other *nodeDrain) bool { return other != run })
	d.cordon(run.node, false)
}

func (d *drainModel) done() bool {
	return d.begun && len(d.turns)+len(d.draining) == 0 && !d.harmed && d.clusterFact().Move == nil && d.readyPods() == d.replicas
}

// writeBudget replaces the budget, or creates it if the action's object is its Component.
func (t *task) writeBudget(object protocol.LiveObject) (err error) {
	d, wanted := t.drainer, *t.action.Budget
	sent := t.send(writeRequest, object, func(current store.Fact) {
		stored, replaces := current.(*store.Budget)
		switch {
		case !replaces && d.budget() != nil:
			err = apierrors.NewAlreadyExists(schema.GroupResource{}, wanted.Name)
		case !t.judge(current):
		case replaces:
			edit(t.world, stored, func(b *store.Budget) { b.Selector, b.Hold = wanted.Selector, wanted.Hold })
		default:
			create(t.world, &wanted)
		}
	})
	if sent != nil {
		return sent
	}
	return err
}

// checkBudget judges a write of the budget, which may leave out one replica at most.
func (t *task) checkBudget() {
	d := t.drainer
	if t.action.Verb == model.ReleasePod {
		d.releasedAt = t.process.askedAt
	}
	if t.seen[nodeLetGo] {
		return
	}
	if t.action.Verb == model.RemoveBudget {
		t.fail(evictionHeld, "berth removes the budget of a database that runs")
		return
	}
	hold := t.action.Budget.Hold
	free := where(d.namesFor(d.found()), func(name string) bool { return !slices.Contains(hold.Pods, name) })
	if len(free) > 1 || int(hold.MinAvailable) != len(hold.Pods) {
		t.fail(evictionHeld, "the budget needs %d of %v", hold.MinAvailable, hold.Pods)
	}
}

// checkLeftHeld applies once nothing more happens: the budget holds each replica, and nothing else.
func (d *drainModel) checkLeftHeld() {
	if budget := d.budget(); d.done() && (budget == nil || !slices.Equal(budget.Hold.Pods, d.namesFor(d.found()))) {
		d.fail(evictionHeld, "the drains have ended, and the budget is %s", asJSON(budget))
	}
}
