package main

import (
	"strings"

	"github.com/spf13/cobra"
)

func newExplainCommand(app *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "explain [KIND/NAME]",
		Short: "Say why operations are stuck, and what berth would do",
		Long: `Say why KubeBlocks operations are stuck, node by node, and what berth would do about each.

It only reads, and needs no daemon. It covers the current namespace and cluster-scoped objects;
with --dump, everything in the files. The repair flags tell it how your daemon is set up.

KIND is one of ` + strings.Join(nameableKinds(), ", ") + `.

Exit code: 0 if nothing is blocked, 1 if something is, 2 on an error.`,
		Example: `  berth explain -A
  berth explain cluster/orders -n shop
  berth explain --dump dump.yaml -o json`,
		Args: cobra.MaximumNArgs(2),
	}
	viewer, format := addViewFlags(app, command), addOutputFlag(command, "json", "yaml")
	command.RunE = func(command *cobra.Command, args []string) error {
		scope, err := viewer.scope(args)
		if err != nil {
			return err
		}
		found, err := viewer.report(command.Context(), scope)
		if err != nil {
			return err
		}
		err = format.write(app.streams.Out, found, found.WriteExplanation)
		if err == nil && found.Blocked > 0 {
			return errFound
		}
		return err
	}
	return command
}
