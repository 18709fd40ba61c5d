package follow

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/fsm"
)

var (
	going     = &fsm.Status{}
	done      = &fsm.Status{Result: fsm.WaitSucceeded}
	stuck     = &fsm.Status{Obstacles: []fsm.Obstacle{{}}}
	repairing = &fsm.Status{Obstacles: []fsm.Obstacle{{Repairable: true}}}
	// unreachable stands for a read that fails.
	unreachable *fsm.Status
)

// period is how things stand from some time after the start.
type period struct {
	from   time.Duration
	status *fsm.Status
}

// waitOn runs a waiter on a fake clock. listed is what reads return; watched is what the watch shows, or nil if it is broken.
func waitOn(t *testing.T, w Waiter, listed, watched []period) (ending fsm.WaitResult, took time.Duration, reads int) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		w.Read = func(context.Context) (status *fsm.Status, err error) {
			reads++
			for _, p := range listed {
				if time.Since(began) >= p.from {
					status = p.status
				}
			}
			if status == unreachable {
				err = errors.New("connection refused")
			}
			return status, err
		}
		w.Watch = func(ctx context.Context, send func(*fsm.Status)) {
			for _, p := range watched {
				select {
				case <-time.After(time.Until(began.Add(p.from))):
					send(p.status)
				case <-ctx.Done():
				}
			}
		}
		w.Sound = func(time.Time) bool { return watched != nil }
		w.OnProgress, w.OnError = func(*fsm.Status) {}, func(error) {}
		var err error
		_, ending, err = w.Wait(t.Context())
		require.NoError(t, err)
		took = time.Since(began)
	})
	return ending, took, reads
}

func TestHowAWaitEnds(t *testing.T) {
	const s = time.Second
	same := func(periods ...period) [2][]period { return [2][]period{periods, periods} }
	for name, c := range map[string]struct {
		cluster [2][]period
		want    fsm.WaitResult
		after   time.Duration
	}{
		"already done":                   {same(period{0, done}), fsm.WaitSucceeded, 0},
		"done later":                     {same(period{0, going}, period{90 * s, done}), fsm.WaitSucceeded, 90 * s},
		"never done":                     {same(period{0, going}), fsm.WaitTimedOut, time.Hour},
		"a person is needed":             {same(period{0, going}, period{10 * s, stuck}), fsm.WaitBlocked, 40 * s},
		"a person acts in time":          {same(period{0, stuck}, period{20 * s, going}, period{50 * s, done}), fsm.WaitSucceeded, 50 * s},
		"a new obstacle counts anew":     {same(period{0, stuck}, period{20 * s, going}, period{25 * s, stuck}), fsm.WaitBlocked, 55 * s},
		"a slow repair":                  {same(period{0, repairing}, period{100 * s, done}), fsm.WaitSucceeded, 100 * s},
		"no daemon":                      {same(period{0, repairing}), fsm.WaitNotRepaired, 2 * time.Minute},
		"a broken watch":                 {[2][]period{{{0, going}, {60 * s, done}}, nil}, fsm.WaitSucceeded, 60 * s},
		"an outage is no obstacle":       {[2][]period{{{0, stuck}, {s, unreachable}, {300 * s, done}}, nil}, fsm.WaitSucceeded, 300 * s},
		"a watch that stalls on a fault": {[2][]period{{{0, stuck}, {5 * s, done}}, {{0, stuck}}}, fsm.WaitSucceeded, 30 * s},
		"a watch that shows a false end": {[2][]period{{{0, going}}, {{s, done}, {5 * s, going}}}, fsm.WaitTimedOut, time.Hour},
		"a silent watch":                 {[2][]period{{{0, going}, {5 * s, done}}, {{0, going}}}, fsm.WaitSucceeded, 60 * s},
	} {
		t.Run(name, func(t *testing.T) {
			ending, took, _ := waitOn(t, Waiter{Timeout: time.Hour, Patience: fsm.Patience{BlockedFor: 30 * s}}, c.cluster[0], c.cluster[1])
			assert.Equal(t, c.want, ending)
			assert.GreaterOrEqual(t, took, c.after)
			assert.LessOrEqual(t, took, c.after+listEvery)
		})
	}
}

func TestASoundWatchSparesTheServer(t *testing.T) {
	periods := []period{{0, going}, {10 * time.Minute, done}}
	_, _, watching := waitOn(t, Waiter{}, periods, periods)
	_, _, listing := waitOn(t, Waiter{}, periods, nil)
	assert.Less(t, 10*watching, listing)
}

func TestAWaitNeedsItsObjectAtTheStart(t *testing.T) {
	absent := errors.New("there is no such object")
	w := Waiter{Read: func(context.Context) (*fsm.Status, error) { return &fsm.Status{NotFound: absent}, nil }}
	_, _, err := w.Wait(t.Context())
	assert.ErrorIs(t, err, absent)
}
