package main

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/berth/berth/actions"
	"github.com/berth/berth/cmd/berth/internal/follow"
	"github.com/berth/berth/cmd/berth/internal/move"
	"github.com/berth/berth/cmd/berth/internal/report"
	"github.com/berth/berth/fsm"
	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers"
)

// moveBlockedFor is longer than wait's default, since to give up here leaves the rest of a plan undone.
const moveBlockedFor = 2 * time.Minute

// connectMover gives the mover the cluster, and its output.
func (m *moving) connectMover(ctx context.Context) error {
	settings, controllers, err := m.controls.resolve()
	if err != nil {
		return err
	}
	cluster, err := m.connect(ctx, watchers.Options{Controllers: controllers})
	if err != nil {
		return err
	}
	config, err := m.app.restConfig()
	if err != nil {
		return err
	}
	executor, err := actions.New(config, cluster, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	m.read = func(ctx context.Context) (*fsm.Checker, error) {
		ctx, cancel := context.WithTimeout(ctx, readTimeout)
		defer cancel()
		facts, view, err := readOnce(ctx, cluster, m.selection.Object.Namespace)
		if err != nil {
			return nil, err
		}
		return fsm.NewChecker(store.New(facts...).Snapshot(), view.Now, settings, fsm.Gaps{Forbidden: view.Forbidden}), nil
	}
	began := time.Now()
	m.mover = move.Mover{
		Read: func(ctx context.Context) (move.Cluster, error) { return m.read(ctx) },
		Create: func(ctx context.Context, next fsm.Move) error {
			return executor.CreateRequest(ctx, next.Object.Namespace, next.Manifest)
		},
		Follow: func(ctx context.Context, next fsm.Move) error { return m.follow(ctx, next, began) },
		Tell:   func(sentence string) { m.app.progress(began, sentence) },
	}
	return nil
}

// follow is `berth wait` on a move's request.
func (m *moving) follow(ctx context.Context, next fsm.Move, began time.Time) error {
	waiter := &follow.Waiter{BlockedFor: moveBlockedFor}
	scope := report.Scope{Namespace: next.Object.Namespace, Kind: store.KindRequest, Name: next.Request}
	err := m.connectWaiter(ctx, waiter, scope, began)
	var standing *report.Standing
	var ending report.Ending
	if err == nil {
		standing, ending, err = waiter.Wait(ctx)
	}
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return fmt.Errorf("cannot follow OpsRequest %s: %w", next.Request, err)
	case ending == report.Succeeded:
		return nil
	}
	outcome := standing.Outcome(ending)
	m.report.Operations = outcome.Operations
	return move.Stopped(outcome.Summary)
}
