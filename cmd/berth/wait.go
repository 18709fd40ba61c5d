package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/cmd/berth/internal/follow"
	"github.com/berth/berth/cmd/berth/internal/report"
	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers"
)

// readTimeout ends a read of the whole cluster that the server has stopped answering, so that another can be tried.
const readTimeout = 2 * time.Minute

func newWaitCommand(app *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "wait KIND/NAME",
		Short: "Wait until an operation's pods run where they should",
		Long: `Follow a restore, a rebuild or another KubeBlocks operation until its pods run where they should.

It only reads, and needs no daemon. Progress goes to standard error, and the result to standard output.
The repair flags tell it how your daemon is set up.

KIND is one of ` + strings.Join(slices.DeleteFunc(nameableKinds(), namesNodes), ", ") + `.

Exit code: 0 on success; 1 if the operation failed, ended wrongly, needs a person or timed out; 2 on an error.`,
		Example: `  berth wait cluster/orders -n shop --timeout 2h
  berth wait ops/rebuild-orders-1 -o json`,
		Args: cobra.RangeArgs(1, 2),
	}
	viewer := &viewer{app: app, controls: addControlFlags(command.Flags())}
	command.ValidArgsFunction = viewer.complete
	format, waiter := addOutputFlag(command, "json", "yaml"), &follow.Waiter{}
	command.Flags().DurationVar(&waiter.Timeout, "timeout", 0, "Give up after this long; 0 waits for as long as it takes")
	command.Flags().DurationVar(&waiter.BlockedFor, "blocked-for", 30*time.Second,
		"Give up once the operation has needed a person for this long")
	command.RunE = func(command *cobra.Command, args []string) error {
		if waiter.Timeout < 0 || waiter.BlockedFor < 0 {
			return errors.New("--timeout and --blocked-for cannot be negative")
		}
		scope, err := viewer.scope(args)
		if err != nil {
			return err
		}
		if scope.Kind == store.KindNode {
			return errors.New("a node has no end to wait for; `berth explain node/NAME` says what its drain waits for")
		}
		if err := viewer.connectWaiter(command.Context(), waiter, scope, time.Now()); err != nil {
			return err
		}
		status, ending, err := waiter.Wait(command.Context())
		if err != nil {
			return err
		}
		outcome := report.OutcomeOf(status, ending)
		if err := format.write(app.streams.Out, outcome, outcome.WriteText); err != nil || ending == fsm.WaitSucceeded {
			return err
		}
		return errFound
	}
	return command
}

// connectWaiter gives a waiter its two ways to see the cluster, and its output.
func (v *viewer) connectWaiter(ctx context.Context, waiter *follow.Waiter, scope fsm.Query, began time.Time) error {
	settings, controllers, err := v.controls.resolve()
	if err != nil {
		return err
	}
	follower := follow.New(settings)
	// Lists stand in for a watch that fails, so its errors would be noise.
	options := watchers.Options{Controllers: controllers, OnWatchError: follower.WatchFailed, Logger: slog.New(slog.DiscardHandler)}
	cluster, err := v.connect(ctx, options)
	if err != nil {
		return err
	}
	waiter.Read = func(ctx context.Context) (*fsm.Status, error) {
		ctx, cancel := context.WithTimeout(ctx, readTimeout)
		defer cancel()
		facts, evidence, err := readOnce(ctx, cluster, scope.Namespace)
		if err != nil {
			return nil, err
		}
		return fsm.Look(facts, settings, evidence).StatusOf(scope), nil
	}
	waiter.Watch = func(ctx context.Context, send func(*fsm.Status)) {
		// A follower that gives up is never sound, so the waiter goes on listing.
		_ = follower.Run(ctx, cluster, func(engine *fsm.Engine, in model.Input, _ []model.Decision) error {
			send(fsm.SightOf(engine, settings, fsm.Evidence{Now: in.Now}).StatusOf(scope))
			return nil
		})
	}
	waiter.Sound = follower.Sound
	v.app.showProgress(waiter, began)
	return nil
}

// showProgress prints each sentence when it becomes true, and each error once.
func (a *app) showProgress(waiter *follow.Waiter, began time.Time) {
	var shown []string
	lastError := ""
	waiter.OnProgress = func(status *fsm.Status) {
		sentences := report.Awaited(status)
		for _, sentence := range sentences {
			if !slices.Contains(shown, sentence) {
				a.progress(began, sentence)
			}
		}
		shown = sentences
	}
	waiter.OnError = func(err error) {
		if err.Error() != lastError {
			lastError = err.Error()
			a.warn("cannot read the cluster, and will keep trying: " + lastError)
		}
	}
}

func (a *app) progress(began time.Time, sentence string) {
	fmt.Fprintf(a.streams.ErrOut, "%8s  %s\n", time.Since(began).Round(time.Second), report.Clean(sentence))
}
