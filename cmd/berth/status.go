package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/cmd/berth/internal/follow"
	"github.com/berth/berth/cmd/berth/internal/report"
	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/watchers"
)

func newStatusCommand(app *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "status [KIND/NAME]",
		Short: "List the operations, one row each",
		Long: `List the KubeBlocks operations that are under way or stuck, one row each.

It only reads, and needs no daemon. It covers the current namespace and cluster-scoped objects;
with --dump, everything in the files.`,
		Example: `  berth status -A
  berth status --watch -o wide`,
		Args: cobra.MaximumNArgs(2),
	}
	viewer, format := addViewFlags(app, command), addOutputFlag(command, "wide", "json", "yaml")
	watch := command.Flags().BoolP("watch", "w", false, "Keep running, and print a row each time that an operation changes")
	command.RunE = func(command *cobra.Command, args []string) error {
		if *watch && (len(viewer.files) > 0 || format.value == "yaml") {
			return errors.New("--watch follows a cluster, as a table or as JSON Lines; it goes with neither --dump nor -o yaml")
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
func (v *viewer) watch(ctx context.Context, scope fsm.Query, show func([]report.Operation, time.Time) error) error {
	settings, controllers, err := v.controls.resolve()
	if err != nil {
		return err
	}
	follower := follow.New(settings)
	cluster, err := v.connect(ctx, watchers.Options{Controllers: controllers, OnWatchError: follower.WatchFailed})
	if err != nil {
		return err
	}
	changes := report.NewChanges(scope)
	return follower.Run(ctx, cluster, func(engine *fsm.Engine, in model.Input, decisions []model.Decision) error {
		return show(changes.After(engine, decisions), in.Now)
	})
}
