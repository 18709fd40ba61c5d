package main

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"k8s.io/klog/v2"

	"github.com/berth/berth/actions"
	"github.com/berth/berth/cmd/berth/internal/carry"
	"github.com/berth/berth/cmd/berth/internal/daemon"
	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/replay"
	"github.com/berth/berth/internal/version"
	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers"
)

// connectMover reaches the cluster. A watch or a question that fails is tried again, so its errors would be noise.
func (m *moving) connectMover(ctx context.Context) error {
	settings, controllers, err := m.controls.resolve()
	if err != nil {
		return err
	}
	klog.SetSlogLogger(slog.New(slog.DiscardHandler))
	m.settings, m.settings.OnlyMoves, m.settings.Mover = settings, true, actions.NewMoverName("berth move")
	m.cluster, err = m.connect(ctx, watchers.Options{Controllers: controllers, Logger: slog.New(slog.DiscardHandler)})
	return err
}

func (m *moving) list(ctx context.Context) ([]store.Fact, fsm.Evidence, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	return readOnce(ctx, m.cluster, m.selection.Pod.Namespace)
}

// read returns a fresh view of the cluster.
func (m *moving) read(ctx context.Context) (*fsm.Checker, error) {
	facts, evidence, err := m.list(ctx)
	if err != nil {
		return nil, err
	}
	return fsm.CheckerOn(facts, m.settings, evidence), nil
}

// carry runs the move machine until each order has ended.
func (m *moving) carry(ctx context.Context, moves []fsm.Clearance) ([]carry.OrderEnd, error) {
	config, err := m.app.restConfig()
	if err != nil {
		return nil, err
	}
	executor, err := actions.New(config, m.cluster, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, err
	}
	began := time.Now()
	mover := &carry.Mover{Settings: m.settings, Executor: executor, Parallel: m.parallel, Source: carry.Watching{Watchers: m.cluster}}
	mover.Tell = func(order model.Order, sentence string) {
		if len(moves) > 1 {
			sentence = fmt.Sprintf("%s/%s: %s", order.Cluster.Namespace, order.Pod, sentence)
		}
		m.app.progress(began, sentence)
	}
	if !daemon.MayWatch(ctx, config) {
		mover.Source = &carry.Listing{List: func(ctx context.Context) ([]store.Fact, error) {
			facts, _, err := m.list(ctx)
			return facts, err
		}}
	}
	if m.eventLog != "" {
		recorder, err := replay.NewRecorder(replay.RecorderOptions{
			Path: m.eventLog, MaxBytes: 64 << 20, Keep: 4, Settings: m.settings, Version: version.String(),
		})
		if err != nil {
			return nil, err
		}
		mover.Recorder = recorder
		defer func() {
			if err := recorder.Close(); err != nil {
				m.app.warn("the end of the event log is lost: " + err.Error())
			}
		}()
	}
	var orders []model.Order
	for _, planned := range moves {
		orders = append(orders, *planned.Order)
	}
	return mover.Carry(ctx, orders), nil
}
