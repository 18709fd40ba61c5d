package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/cmd/berth/internal/report"
	"github.com/berth/berth/fsm"
	"github.com/berth/berth/store"
)

// checking is one run of check. Its viewer's files are the dumps.
type checking struct {
	*viewer
	format         *outputFormat
	manifests      []string
	recursive, fix bool
}

func newCheckCommand(app *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "check (-f MANIFEST | backups | node/NAME)",
		Short: "Say how a restore, a rebuild or a drain will end, before it is begun",
		Long: `Say how something would end if it were begun now. It only reads, and needs no daemon.

With -f, it checks each Cluster and OpsRequest of a manifest, as kubectl apply would take it.
With backups, it checks a restore of each cluster's newest Completed Backup under a new name.
With node/NAME, it says what a drain or the loss of that node would do, and how to clear it.

Exit code: 0 if all would end well as it stands, 1 if not or if berth cannot tell, 2 on an error.`,
		Example: `  berth check -f restore.yaml
  berth check -f restore.yaml --fix > fixed.yaml
  berth check backups -A
  berth check node/n3 --dump dump.yaml`,
		Args: cobra.MaximumNArgs(2),
		ValidArgsFunction: cobra.FixedCompletions([]string{"backups", "node/"},
			cobra.ShellCompDirectiveNoFileComp|cobra.ShellCompDirectiveNoSpace),
	}
	c := &checking{viewer: &viewer{app: app, controls: newControls()}, format: addOutputFlag(command, "json", "yaml")}
	flags := command.Flags()
	flags.StringArrayVarP(&c.manifests, "filename", "f", nil,
		"Check this manifest: a file, a folder, or - for standard input. May be repeated")
	flags.BoolVarP(&c.recursive, "recursive", "R", false, "With -f, also read the folders below a folder")
	flags.BoolVar(&c.fix, "fix", false, "With -f, print the manifest with inherited selectors renamed, and the report on standard error")
	flags.StringArrayVar(&c.files, "dump", nil, "Read this output of berth dump or kubectl get -o yaml instead of a cluster. May be repeated")
	flags.BoolVarP(&c.allNamespaces, "all-namespaces", "A", false, "With backups, check the clusters of all namespaces")
	flags.StringSliceVar(&c.controls.disabled, "disable", nil, "Repairs that your daemon has switched off: "+repairNames())
	command.RunE = func(command *cobra.Command, args []string) error {
		return c.run(command.Context(), strings.Join(args, "/"))
	}
	return command
}

func (c *checking) run(ctx context.Context, subject string) error {
	word, name, _ := strings.Cut(subject, "/")
	switch word = strings.ToLower(word); {
	case len(c.manifests) > 0 && subject != "":
		return errors.New("give either -f, or backups, or node/NAME; give each manifest its own -f")
	case len(c.manifests) > 0:
		return c.checkManifests(ctx)
	case isFileName(subject):
		return fmt.Errorf("%q looks like a file: put -f before it", subject)
	case c.fix || c.recursive:
		return errors.New("--fix and -R go with -f")
	case slices.Contains([]string{"backups", "backup"}, word) && name == "":
		return c.checkBackups(ctx)
	case slices.Contains([]string{"node", "nodes", "no"}, word) && name != "":
		return c.checkNode(ctx, name)
	}
	return errors.New("say what to check: -f MANIFEST, backups, or node/NAME")
}

// checker reads the cluster or the dumps.
func (c *checking) checker(ctx context.Context, namespace string) (*fsm.Checker, time.Time, error) {
	settings, controllers, err := c.controls.resolve()
	if err != nil {
		return nil, time.Time{}, err
	}
	var facts []store.Fact
	var view report.View
	if len(c.files) > 0 {
		facts, view, err = c.readFiles(ctx, controllers)
	} else {
		facts, view, err = c.readCluster(ctx, controllers, namespace)
	}
	if err == nil && c.dump != nil {
		err = c.dump.Incomplete
	}
	if err != nil {
		return nil, time.Time{}, err
	}
	seen, changes := map[store.Kind]bool{}, make([]store.Change, len(facts))
	for i, f := range facts {
		seen[f.Kind()], changes[i] = true, store.Put(f)
	}
	gaps := fsm.Gaps{Forbidden: view.Forbidden}
	for _, spec := range store.Kinds() {
		if view.FromFiles && !seen[spec.Kind] && !slices.Contains(view.Listed, spec.Kind) {
			gaps.Unlisted = append(gaps.Unlisted, spec.Kind)
		}
	}
	all := store.New()
	all.Apply(changes)
	return fsm.NewChecker(all.Snapshot(), view.Now, settings, gaps), view.Now, nil
}

func (c *checking) checkBackups(ctx context.Context) error {
	scope, err := c.scope(nil)
	if err != nil {
		return err
	}
	checker, now, err := c.checker(ctx, scope.Namespace)
	if err != nil {
		return err
	}
	found := report.NewBackupsCheck(now, scope, checker.Backups(scope.Namespace))
	return ended(found.Ending, c.format.write(c.app.streams.Out, found, found.WriteText))
}

func (c *checking) checkNode(ctx context.Context, name string) error {
	checker, now, err := c.checker(ctx, "")
	if err != nil {
		return err
	}
	forecast, exists := checker.Node(name)
	if !exists {
		return fmt.Errorf("there is no node %q, and no replica has a volume on such a node", name)
	}
	found := report.NewNodeCheck(now, forecast)
	return ended(found.Ending, c.format.write(c.app.streams.Out, found, found.WriteText))
}

// ended gives a check its exit code.
func ended(ending fsm.Ending, err error) error {
	if err == nil && ending != fsm.EndsWell {
		return errFound
	}
	return err
}
