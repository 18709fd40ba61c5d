package simulation

import (
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/fsm/model"
)

const (
	// maxSteps is many times what any seed needs. A run that reaches it is going round in circles.
	maxSteps = 100_000
	maxStall = 5 * time.Second
)

var epoch = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)

// options say how a seed is run. Only control, byLabel and compareResumed change its course.
type options struct {
	// control leaves berth out.
	control bool
	// byLabel has the owner of an engine vouch, wrongly, for Ready and the role label, so that berth asks nothing.
	byLabel bool
	// compareResumed resumes a second engine from a checkpoint, and compares the two from then on.
	compareResumed bool
	// log gets the event log, and trace a line for each write and decision.
	log, trace io.Writer
}

// world is one run: a clock, an API server, and everything that reads and writes it.
type world struct {
	options
	apiServer
	rng   *rand.Rand
	now   time.Time
	steps int
	// round counts the earlier seeds of the same scenario.
	round int
	// queue is sorted with the next event last.
	queue       []event
	controllers []*controller
	// faultsEnd is when the injected faults stop.
	faultsEnd time.Time
	// lastNews is when something last changed, apart from a lease, and askingSince the first survey after that or after a long rest.
	lastNews, askingSince time.Time
	// keepsAsking is set once that is beyond the horizon.
	keepsAsking bool

	goal     goal
	settings model.Settings
	kubelets kubelets
	// pods is what is true of each pod beyond its fact.
	pods map[types.UID]*podTruth
	jobs map[types.UID]*jobTruth
	// restores has one model for each component, in the order in which they are made.
	restores     []*restoreModel
	instanceSets []*instanceSet
	rebuild      *rebuildModel
	recovery     *recoveryModel
	data         *dataModel
	drainer      *drainModel
	berth        daemon
	processes    []*process
	// webhook is whether the API server asks berth about each object that is created.
	webhook bool
	outage  outage
	record

	seen    map[occurrence]bool
	failure *failure
}

type event struct {
	at time.Time
	do func()
}

func newWorld(seed uint64, o options) *world {
	w := &world{
		options: o, rng: rand.New(rand.NewPCG(seed, 0x6265727468)), settings: model.DefaultSettings(),
		pods: map[types.UID]*podTruth{}, jobs: map[types.UID]*jobTruth{}, seen: map[occurrence]bool{},
		apiServer: newAPIServer(), record: newRecord(),
	}
	w.now = epoch.Add(w.upTo(time.Second))
	w.faultsEnd = w.now.Add(w.upTo(time.Minute))
	w.settings.MaxAttempts = pick(w, 5, 5, 5, 3)
	w.settings.RepairsPerMinute = pick(w, 30, 30, 0, 2)
	if seed%7 == 0 { // as in a cluster so large that operations take turns
		w.settings.NodesPerStep = 1
	}
	w.startNodes()
	return w
}

// run runs the world until nothing is left to happen, or a rule is broken.
func (w *world) run() {
	for len(w.queue) > 0 && w.failure == nil && !w.keepsAsking {
		if w.steps++; w.steps > maxSteps {
			w.fail(fallsSilent, "still busy after %d steps", maxSteps)
			return
		}
		next := w.queue[len(w.queue)-1]
		w.queue, w.now = w.queue[:len(w.queue)-1], next.at
		next.do()
	}
}

func (w *world) after(delay time.Duration, do func()) {
	at := w.now.Add(max(delay, 0))
	position, _ := slices.BinarySearchFunc(w.queue, at, func(e event, at time.Time) int { return at.Compare(e.at) })
	w.queue = slices.Insert(w.queue, position, event{at, do})
}

// controller is a level-triggered loop. Its reconcile makes one move, and reports whether it found one to make.
type controller struct {
	reconcile func() bool
	pace      time.Duration
	due       bool
}

func (w *world) startController(reconcile func() bool) *controller {
	c := &controller{reconcile: reconcile, pace: w.somePace()}
	w.controllers = append(w.controllers, c)
	w.wake(c)
	return c
}

func (w *world) wake(c *controller) {
	if c.due {
		return
	}
	c.due = true
	w.after(w.lag(c.pace, managerStalled), func() {
		if c.due = false; c.reconcile() {
			w.wake(c)
		}
	})
}

// wakeControllers has each controller look again.
func (w *world) wakeControllers() {
	for _, c := range w.controllers {
		w.wake(c)
	}
}

// midway lets something happen once: at a random time or, since that seldom hits a narrow window, between two steps
// of one of berth's actions. It is tried until it reports that it could.
func (w *world) midway(happen func() bool) {
	begun, done := false, false
	try := func() bool {
		done = done || happen()
		return false
	}
	begin := func() {
		if !begun {
			begun = true
			if try(); !done {
				w.startController(try)
			}
		}
	}
	if w.chance(0.3) {
		w.after(w.upTo(5*time.Second), begin)
		return
	}
	w.berth.interruption, w.berth.interruptIn = begin, w.rng.IntN(pick(w, 6, 20, 50))
	w.after(2*time.Minute, begin)
}

// somePace draws how fast one part of the world is in this run, so that each is sometimes far behind the others.
func (w *world) somePace() time.Duration {
	return pick(w, time.Millisecond, 5*time.Millisecond, 30*time.Millisecond, 200*time.Millisecond)
}

func (w *world) lag(pace time.Duration, stall occurrence) time.Duration {
	if w.inject(stall, 0.02) {
		return w.upTo(maxStall)
	}
	return w.upTo(2 * pace)
}

// inject decides whether a fault happens now.
func (w *world) inject(fault occurrence, probability float64) bool {
	if !w.now.Before(w.faultsEnd) || !w.chance(probability) {
		return false
	}
	w.saw(fault)
	return true
}

func (w *world) saw(o occurrence) {
	if w.seen[o] = true; w.trace != nil && o != managerStalled {
		w.tracef("* %s", o)
	}
}

func (w *world) tracef(format string, args ...any) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, "%9.3f %s\n", w.now.Sub(epoch).Seconds(), fmt.Sprintf(format, args...))
	}
}

func (w *world) chance(probability float64) bool { return w.rng.Float64() < probability }

func (w *world) upTo(limit time.Duration) time.Duration {
	return time.Duration(w.rng.Int64N(int64(limit)))
}

func pick[T any](w *world, among ...T) T { return among[w.rng.IntN(len(among))] }

// inTurn gives each of a scenario's variants its share of any run of seeds, which a mutant can count on.
func inTurn[T any](w *world, among ...T) T { return among[w.round%len(among)] }

// anyOf tries a move on each element, from a random one on, until one is made.
func anyOf[T any](w *world, list []T, move func(T) bool) bool {
	first := w.rng.IntN(cmp.Or(len(list), 1))
	return slices.ContainsFunc(list[first:], move) || slices.ContainsFunc(list[:first], move)
}

func where[T any](list []T, keep func(T) bool) []T {
	var kept []T
	for _, element := range list {
		if keep(element) {
			kept = append(kept, element)
		}
	}
	return kept
}

func each[T any](list []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(list, func(element T) bool { return !holds(element) })
}
