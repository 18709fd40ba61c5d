package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/berth/berth/watchers"
)

func newDumpCommand(app *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "dump",
		Short: "Write what explain -f and check --dump need, with no secret in it",
		Long: `Write the objects that berth reads to standard output, so that someone with no access to the cluster
can run berth explain -f or berth check --dump on them and get the same verdicts.

It holds names, labels, scheduling rules, amounts and states. It holds no env value, command line or
password, and of Events and conditions only phrases that are known to be safe.

It covers every namespace, since a pod in any of them can be in the way. The namespace matters only
for a kind that you may not list everywhere: that kind is then listed there.`,
		Example: `  berth dump > dump.yaml
  berth explain -f dump.yaml`,
		Args: cobra.NoArgs,
	}
	v, format := &viewer{app: app}, addOutputFlag(command, "yaml", "json")
	command.Flags().BoolVarP(&v.allNamespaces, "all-namespaces", "A", false, "Fail if pods cannot be listed in all namespaces")
	command.RunE = func(command *cobra.Command, _ []string) error {
		scope, err := v.scope(nil)
		if err != nil {
			return err
		}
		cluster, err := v.connect(command.Context(), watchers.Options{Controllers: defaultControllers})
		if err != nil {
			return err
		}
		options := watchers.DumpOptions{Namespace: scope.Namespace, JSON: format.value == "json"}
		forbidden, err := watchers.WriteDump(command.Context(), cluster, app.streams.Out, options)
		switch {
		case err != nil:
			return err
		case len(forbidden) > 0:
			app.warn(fmt.Sprintf("the dump lacks some objects, since these credentials may not list every one of %s", forbidden))
		case *app.kube.Namespace != "":
			app.warn("the dump covers every namespace, since a pod in any of them can be in the way")
		}
		return nil
	}
	return command
}
