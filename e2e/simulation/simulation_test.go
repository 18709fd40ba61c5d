package simulation

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/replay"
)

const (
	// defaultSeeds is 24 for each scenario.
	defaultSeeds = 1632
	// sampledSeeds is how many are also run through the log and through a checkpoint.
	sampledSeeds = 68

	seedsVariable = "BERTH_SIMULATION_SEEDS"
	seedVariable  = "BERTH_SIMULATION_SEED"
	// firstVariable lets a long run be made in parts.
	firstVariable = "BERTH_SIMULATION_FIRST"
	// scenarioVariable keeps the seeds of the scenarios whose name holds its value.
	scenarioVariable = "BERTH_SIMULATION_SCENARIO"
	// untilVariable names a rule, after whose first breach no further seed is run.
	untilVariable = "BERTH_SIMULATION_UNTIL"
)

func TestMain(m *testing.M) {
	// A seed keeps next to nothing alive, so by default the collector would run every few seeds.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(600)
	}
	os.Exit(m.Run())
}

func number(t *testing.T, variable string) (value uint64, set bool) {
	text := os.Getenv(variable)
	if text == "" {
		return 0, false
	}
	value, err := strconv.ParseUint(text, 10, 64)
	require.NoError(t, err, "%s must be a whole number", variable)
	return value, true
}

// eachSeed calls run for the seeds below count, on every core.
func eachSeed(count uint64, run func(seed uint64)) {
	var next atomic.Uint64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for seed := next.Add(1) - 1; seed < count; seed = next.Add(1) - 1 {
				run(seed)
			}
		})
	}
	workers.Wait()
}

// tally sums up many seeds.
type tally struct {
	sync.Mutex
	seeds, finished, written map[string]int
	seen                     map[occurrence]int
	verbs                    map[model.Verb]int
	// failed holds the seeds that broke each rule in each scenario.
	failed map[string][]uint64
}

func (s *tally) add(seed uint64, w *world) {
	s.Lock()
	defer s.Unlock()
	name := scenarioOf(seed).name
	if s.seeds[name]++; w.goal.reached() {
		s.finished[name]++
	}
	s.written[name] += min(w.writes, 1)
	for o := range w.seen {
		s.seen[o]++
	}
	for verb := range w.verbs {
		s.verbs[verb]++
	}
	if w.failure != nil {
		kind := name + " breaks " + string(w.failure.rule)
		s.failed[kind] = append(s.failed[kind], seed)
	}
}

func (s *tally) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "\n%8s %8s %8s\n", "seeds", "written", "finished")
	for _, c := range scenarios {
		fmt.Fprintf(&text, "%8d %8d %8d  %s\n", s.seeds[c.name], s.written[c.name], s.finished[c.name], c.name)
	}
	for _, o := range occurrences {
		fmt.Fprintf(&text, "%8d  fault: %s\n", s.seen[o], o)
	}
	for _, verb := range slices.Sorted(maps.Keys(s.verbs)) {
		fmt.Fprintf(&text, "%8d  write: %s\n", s.verbs[verb], verb)
	}
	for _, o := range windows {
		fmt.Fprintf(&text, "%8d  window: %s\n", s.seen[o], o)
	}
	return text.String()
}

// save runs a seed again, into an event log that outlives the test.
func save(t *testing.T, seed uint64, o options) (*world, string) {
	file, err := os.CreateTemp("", fmt.Sprintf("berth-seed-%d-*.jsonl", seed))
	require.NoError(t, err)
	o.log = file
	w := simulate(seed, o)
	require.NoError(t, file.Close())
	return w, file.Name()
}

func TestSeeds(t *testing.T) {
	if seed, set := number(t, seedVariable); set {
		w, path := save(t, seed, options{trace: t.Output()})
		t.Logf("%s; the event log is %s", scenarioOf(seed).name, path)
		require.NoError(t, w.err())
		return
	}
	count, _ := number(t, seedsVariable)
	count = cmp.Or(count, defaultSeeds)
	s := &tally{
		seeds: map[string]int{}, finished: map[string]int{}, written: map[string]int{},
		seen: map[occurrence]int{}, verbs: map[model.Verb]int{}, failed: map[string][]uint64{},
	}
	only := os.Getenv(scenarioVariable)
	first, _ := number(t, firstVariable)
	var breached atomic.Bool
	eachSeed(count, func(offset uint64) {
		if seed := first + offset; strings.Contains(scenarioOf(seed).name, only) && !breached.Load() {
			w := simulate(seed, options{})
			if s.add(seed, w); w.failure != nil && w.failure.rule == rule(os.Getenv(untilVariable)) {
				breached.Store(true)
			}
		}
	})
	require.NotEmpty(t, s.seeds, "no seed has a scenario that matches %s=%q", scenarioVariable, only)
	t.Logf("%d seeds from %d%s", count, first, s)

	for _, kind := range slices.Sorted(maps.Keys(s.failed)) {
		seeds := slices.Sorted(slices.Values(s.failed[kind]))
		w, path := save(t, seeds[0], options{})
		require.NotNil(t, w.failure, "seed %d failed once, and not when run again", seeds[0])
		t.Errorf("%s, in %d seeds such as %v\n%s=%d: %s\nevent log: %s",
			kind, len(seeds), seeds[:min(len(seeds), 5)], seedVariable, seeds[0], w.failure.detail, path)
	}
	if count < defaultSeeds || only != "" {
		return
	}
	for _, o := range occurrences {
		assert.Positive(t, s.seen[o], "in no seed: %s", o)
	}
	for _, verb := range []model.Verb{
		model.SelectNode, model.Bind, model.AddToleration, model.RewritePolicy, model.DeleteRestore,
		model.WritePin, model.ReleasePin, model.DeletePod, model.ReplaceHelper, model.Evict, model.CreateRequest,
		model.BeginMove, model.TakeUpMove, model.AddSpare, model.RemoveSpare, model.TakeOffline, model.BringOnline, model.EndMove,
		model.Bar, model.LiftBar, model.HandOver, model.CorrectMembers, model.SetReclaimPolicy, model.ReserveVolume, model.EndRequest,
		model.HoldPods, model.ReleasePod,
	} {
		assert.Positive(t, s.verbs[verb], "in no seed: %s", verb)
	}
}

func TestControlsStayBrokenWithoutBerth(t *testing.T) {
	const runs = 40
	for first, c := range scenarios {
		broken := 0
		for run := range runs {
			seed := uint64(first + run*len(scenarios))
			w := simulate(seed, options{control: true})
			require.NoError(t, w.err(), "seed %d", seed)
			if !w.goal.reached() {
				broken++
			}
		}
		t.Logf("%2d of %d broken: %s", broken, runs, c.name)
		switch c.control {
		case alwaysBroken:
			assert.Equal(t, runs, broken, c.name)
		case racy:
			assert.Greater(t, broken, runs/4, c.name)
		case neverBroken:
			assert.Zero(t, broken, c.name)
		}
	}
}

func TestMovesThatGoByLabelsLoseRows(t *testing.T) {
	const runs = 8
	for _, name := range []string{"move: healthy, under writes", "move: a slow copy"} {
		first, lost := slices.IndexFunc(scenarios, func(c scenario) bool { return c.name == name }), 0
		for run := range runs {
			if w := simulate(uint64(first+run*len(scenarios)), options{byLabel: true}); w.failure != nil && w.failure.rule == rowsKept {
				lost++
			}
		}
		t.Logf("%d of %d lose rows: %s", lost, runs, name)
		assert.Positive(t, lost, name)
	}
}

func TestLogsVerifyAndHoldNoSecret(t *testing.T) {
	eachSeed(sampledSeeds, func(seed uint64) {
		var first, second bytes.Buffer
		simulate(seed, options{log: &first})
		simulate(seed, options{log: &second})
		assert.True(t, bytes.Equal(first.Bytes(), second.Bytes()), "seed %d does not run the same way twice", seed)
		assert.False(t, bytes.Contains(first.Bytes(), []byte(secret)), "seed %d breaks %s", seed, noSecret)
		assert.NoError(t, replay.Verify(&first), "seed %d", seed)
	})
}

func TestResumedEngineGoesOnAlike(t *testing.T) {
	var compared atomic.Int64
	eachSeed(sampledSeeds, func(seed uint64) {
		w := simulate(seed, options{compareResumed: true})
		compared.Add(int64(w.compared))
		assert.NoError(t, w.err(), "seed %d", seed)
	})
	assert.Greater(t, compared.Load(), int64(sampledSeeds))
}
