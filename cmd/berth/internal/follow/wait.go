package follow

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/berth/berth/fsm"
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
	// lastReadTimeout bounds the read that is made when the time has run out.
	lastReadTimeout = 5 * time.Second
)

// Waiter follows one object to its end. Watches only prompt it: they can be broken, and one kind's can lag behind
// another's. So every end is confirmed by a fresh read, and fresh reads stand in for watches that fail.
type Waiter struct {
	// Read lists the cluster once.
	Read func(context.Context) (*fsm.Status, error)
	// Watch sends each new status until its context ends, or gives up. Sound is as for a Follower.
	Watch func(context.Context, func(*fsm.Status))
	Sound func(since time.Time) bool
	// OnProgress gets each status of an unfinished object, and OnError each read that fails after the first.
	OnProgress func(*fsm.Status)
	OnError    func(error)

	// Timeout of 0 waits for ever.
	Timeout time.Duration
	fsm.Patience
}

// Wait returns how the object ended. It fails if the first read does, or if ctx ends.
func (w *Waiter) Wait(ctx context.Context) (*fsm.Status, fsm.WaitResult, error) {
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
			ending = fsm.WaitTimedOut
		}
	}
	return w.Last(), ending, nil
}

// follow returns "" if ctx ends first.
func (w *Waiter) follow(ctx context.Context) fsm.WaitResult {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	watched := make(chan *fsm.Status)
	running.Go(func() {
		w.Watch(ctx, func(status *fsm.Status) {
			select {
			case watched <- status:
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
		case status := <-watched:
			if w.Sound(time.Now().Add(-distrustFor)) {
				seemsOver = w.take(status, time.Now()) != ""
			}
		case <-tick.C:
		}
		now := time.Now()
		pause := auditEvery
		switch {
		case seemsOver || w.Result(now) != "":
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

func (w *Waiter) readAgain(ctx context.Context) fsm.WaitResult {
	status, err := w.Read(ctx)
	if err != nil {
		if ctx.Err() == nil {
			w.OnError(err)
		}
		return ""
	}
	return w.take(status, time.Now())
}

// take returns the end that a status shows, if any.
func (w *Waiter) take(status *fsm.Status, now time.Time) fsm.WaitResult {
	w.Note(status, now)
	ending := w.Result(now)
	if ending == "" {
		w.OnProgress(status)
	}
	return ending
}
