package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/cmd/berth/internal/report"
	"github.com/berth/berth/fsm"
	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers"
)

const (
	// watchPause gathers a busy cluster's changes into one step.
	watchPause = 50 * time.Millisecond
	// maxFirstFailures is how often the first list of a kind may fail. Later failures are waited out.
	maxFirstFailures = 3
)

func newStatusCommand(app *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "status [KIND/NAME]",
		Short: "List the operations, one row each",
		Long: `List the KubeBlocks operations that are under way or stuck, one row each.

It only reads, and needs no daemon. It covers the current namespace and cluster-scoped objects;
with -f, everything in the files.`,
		Example: `  berth status -A
  berth status --watch -o wide`,
		Args: cobra.MaximumNArgs(2),
	}
	viewer, format := addViewFlags(app, command), addOutputFlag(command, "wide", "json", "yaml")
	watch := command.Flags().BoolP("watch", "w", false, "Keep running, and print a row each time that an operation changes")
	command.RunE = func(command *cobra.Command, args []string) error {
		if *watch && (len(viewer.files) > 0 || format.value == "yaml") {
			return errors.New("--watch follows a cluster, as a table or as JSON Lines; it goes with neither -f nor -o yaml")
		}
		scope, err := viewer.scope(args)
		if err != nil {
			return err
		}
		out := app.streams.Out
		table := report.NewTable(out, scope, format.value == "wide")
		if *watch {
			return viewer.watch(command.Context(), scope, func(changed []report.Operation, now time.Time) (err error) {
				if format.value != "json" {
					return table.Write(changed, now)
				}
				for i := 0; i < len(changed) && err == nil; i++ {
					err = report.WriteJSONLine(out, changed[i])
				}
				return err
			})
		}
		found, err := viewer.report(command.Context(), scope)
		switch {
		case err != nil:
			return err
		case format.value == "json":
			return report.WriteJSON(out, found)
		case format.value == "yaml":
			return report.WriteYAML(out, found)
		}
		return errors.Join(table.Write(found.Operations, found.Time), found.WriteRemarks(app.streams.ErrOut))
	}
	return command
}

// watch runs a standby engine until ctx ends, and shows the operations that each step changes.
func (v *viewer) watch(ctx context.Context, scope report.Scope, show func([]report.Operation, time.Time) error) error {
	settings, controllers, err := v.controls.resolve()
	if err != nil {
		return err
	}
	arrivals := &arrivals{arrived: make(chan struct{}, 1), failures: map[store.Kind]int{}}
	cluster, err := v.connect(ctx, watchers.Options{Controllers: controllers, OnWatchError: arrivals.fail})
	if err != nil {
		return err
	}
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	running.Go(func() { _ = cluster.Run(ctx, arrivals.add) }) // it fails only if it is run twice

	engine, changes, begun := fsm.New(settings), report.NewChanges(scope), false
	for {
		var wake <-chan time.Time
		if at := engine.NextWake(); !at.IsZero() {
			wake = time.After(time.Until(at))
		}
		select {
		case <-ctx.Done():
			return nil
		case <-arrivals.arrived:
			time.Sleep(watchPause)
		case <-cluster.SyncChanged():
		case <-wake:
		}
		// The facts are whole only if the watchers were in sync both before and after they were taken.
		synced := cluster.Synced()
		batch, failing := arrivals.take()
		in := fsm.Input{Now: time.Now(), Mode: fsm.Syncing, Changes: batch}
		if synced && cluster.Synced() {
			in.Mode, begun = fsm.Standby, true
		}
		if !begun && failing != "" {
			return fmt.Errorf("cannot list and watch every %s; without --watch, status makes do with what it may read", failing)
		}
		if err := show(changes.After(engine, engine.Step(in)), in.Now); err != nil {
			return err
		}
	}
}

// arrivals holds what the watchers have reported since the last step.
type arrivals struct {
	arrived chan struct{}

	mu       sync.Mutex
	changes  []store.Change
	failures map[store.Kind]int
	failing  store.Kind
}

func (a *arrivals) add(change store.Change) {
	a.update(func() { a.changes = append(a.changes, change) })
}

func (a *arrivals) fail(kind store.Kind) {
	a.update(func() {
		if a.failures[kind]++; a.failures[kind] == maxFirstFailures {
			a.failing = kind
		}
	})
}

func (a *arrivals) update(change func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change()
	select {
	case a.arrived <- struct{}{}:
	default:
	}
}

func (a *arrivals) take() (changes []store.Change, failing store.Kind) {
	a.mu.Lock()
	defer a.mu.Unlock()
	changes, a.changes = a.changes, nil
	return changes, a.failing
}
