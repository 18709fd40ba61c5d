package follow

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/berth/berth/cmd/berth/internal/report"
)

const (
	// listEvery paces whole reads of the cluster while the watches cannot be trusted, and confirmEvery those that
	// check an end which the watches have shown.
	listEvery    = 3 * time.Second
	confirmEvery = time.Second
	// auditEvery paces them otherwise: a watch can fall silent with no error.
	auditEvery = time.Minute
	// distrustFor outlasts the longest pause that an informer makes between two tries.
	distrustFor = time.Minute
	// unrepairedFor outlasts the daemon's longest pause between two attempts, and a change of its leader.
	unrepairedFor = 2 * time.Minute
	// lastReadTimeout bounds the read that is made when the time has run out.
	lastReadTimeout = 5 * time.Second
)

// Waiter follows one object to its end. Watches only prompt it: they can be broken, and one kind's can lag behind
// another's. So every end is confirmed by a fresh read, and fresh reads stand in for watches that fail.
type Waiter struct {
	// Read lists the cluster once.
	Read func(context.Context) (*report.Standing, error)
	// Watch sends each new standing until its context ends, or gives up. Sound is as for a Follower.
	Watch func(context.Context, func(*report.Standing))
	Sound func(since time.Time) bool
	// OnProgress gets each standing of an unfinished object, and OnError each read that fails after the first.
	OnProgress func(*report.Standing)
	OnError    func(error)

	// Timeout of 0 waits for ever.
	Timeout, BlockedFor time.Duration

	last *report.Standing
	// blockedSince is when each obstacle that still stands was first seen.
	blockedSince map[report.Obstacle]time.Time
}

// Wait returns how the object ended. It fails if the first read does, or if ctx ends.
func (w *Waiter) Wait(ctx context.Context) (*report.Standing, report.Ending, error) {
	inTime, stop := context.WithCancel(ctx)
	defer stop()
	if w.Timeout > 0 {
		defer time.AfterFunc(w.Timeout, stop).Stop()
	}
	first, err := w.Read(ctx)
	if err != nil {
		return nil, "", err
	}
	if first.NotFound != nil {
		return nil, "", first.NotFound
	}
	ending := w.take(first, time.Now())
	if ending == "" {
		ending = w.follow(inTime)
	}
	switch {
	case ending != "":
	case ctx.Err() != nil:
		return nil, "", errors.New("interrupted")
	default:
		lastChance, cancel := context.WithTimeout(ctx, lastReadTimeout)
		defer cancel()
		if ending = w.readAgain(lastChance); ending == "" {
			ending = report.TimedOut
		}
	}
	return w.last, ending, nil
}

// follow returns "" if ctx ends first.
func (w *Waiter) follow(ctx context.Context) report.Ending {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	watched := make(chan *report.Standing)
	running.Go(func() {
		w.Watch(ctx, func(standing *report.Standing) {
			select {
			case watched <- standing:
			case <-ctx.Done():
			}
		})
	})
	tick := time.NewTicker(confirmEvery / 4)
	defer tick.Stop()
	lastRead, seemsOver := time.Now(), false
	for {
		select {
		case <-ctx.Done():
			return ""
		case standing := <-watched:
			if w.Sound(time.Now().Add(-distrustFor)) {
				seemsOver = w.take(standing, time.Now()) != ""
			}
		case <-tick.C:
		}
		now := time.Now()
		pause := auditEvery
		switch {
		case seemsOver || w.ending(now) != "":
			pause = confirmEvery
		case !w.Sound(now.Add(-distrustFor)):
			pause = listEvery
		}
		if now.Sub(lastRead) >= pause {
			if ending := w.readAgain(ctx); ending != "" {
				return ending
			}
			lastRead = time.Now()
		}
	}
}

func (w *Waiter) readAgain(ctx context.Context) report.Ending {
	standing, err := w.Read(ctx)
	if err != nil {
		if ctx.Err() == nil {
			w.OnError(err)
		}
		return ""
	}
	return w.take(standing, time.Now())
}

// take returns the end that a standing shows, if any.
func (w *Waiter) take(standing *report.Standing, now time.Time) report.Ending {
	since := map[report.Obstacle]time.Time{}
	for _, obstacle := range standing.Obstacles {
		if since[obstacle] = w.blockedSince[obstacle]; since[obstacle].IsZero() {
			since[obstacle] = now
		}
	}
	w.last, w.blockedSince = standing, since
	ending := w.ending(now)
	if ending == "" {
		w.OnProgress(standing)
	}
	return ending
}

func (w *Waiter) ending(now time.Time) report.Ending {
	if w.last.Ending != "" {
		return w.last.Ending
	}
	var ending report.Ending
	for obstacle, since := range w.blockedSince {
		switch lasted := now.Sub(since); {
		case !obstacle.Repairable && lasted >= w.BlockedFor:
			return report.NeedsPerson
		case lasted >= max(w.BlockedFor, unrepairedFor):
			ending = report.NotRepaired
		}
	}
	return ending
}
