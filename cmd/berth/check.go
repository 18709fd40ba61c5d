package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	prommodel "github.com/prometheus/common/model"
	"github.com/spf13/cobra"

	"github.com/berth/berth/cmd/berth/internal/report"
	"github.com/berth/berth/fsm"
	"github.com/berth/berth/store"
)

// checking is one run of check. Its viewer's files are the dumps.
type checking struct {
	*viewer
	format                     *outputFormat
	manifests                  []string
	recursive, fix, oneReplica bool
	maxAge                     prommodel.Duration
}

func newCheckCommand(app *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "check (-f MANIFEST | clusters | backups | node/NAME... | zone/NAME)",
		Short: "Say how a restore, a rebuild or a drain will end, before it is begun",
		Long: `Say how something would end if it were begun now. It only reads, and needs no daemon.

With -f, it checks each Cluster and OpsRequest of a manifest, as kubectl apply would take it.
With clusters, it says of each database which one node or zone it would not outlive, and what to do.
With backups, it checks a restore of each cluster's newest Completed Backup under a new name.
With node/NAME, it says what a drain or the loss of those nodes together would do, and how to clear them.
With zone/NAME, it says what the loss of that zone would do.

Exit code: 0 if all would end well as it stands, 1 if not or if berth cannot tell, 2 on an error.`,
		Example: `  berth check -f restore.yaml
  berth check -f restore.yaml --fix > fixed.yaml
  berth check clusters -A
  berth check backups -A --max-age 2d
  berth check node/n3 node/n4 --dump dump.yaml`,
		ValidArgsFunction: cobra.FixedCompletions([]string{"clusters", "backups", "node/", "zone/"},
			cobra.ShellCompDirectiveNoFileComp|cobra.ShellCompDirectiveNoSpace),
	}
	c := &checking{viewer: &viewer{app: app, controls: newControls()}, format: addOutputFlag(command, "json", "yaml")}
	c.maxAge = prommodel.Duration(fsm.DefaultMaxAge)
	flags := command.Flags()
	flags.Var(&c.maxAge, "max-age", "With clusters or backups, a Backup whose data is older than this, such as 36h or 2d, does not count")
	flags.BoolVar(&c.oneReplica, "one-replica", false, "Like --fix, and give one replica to a restore that can fit only so")
	flags.StringArrayVarP(&c.manifests, "filename", "f", nil,
		"Check this manifest: a file, a folder, or - for standard input. May be repeated")
	flags.BoolVarP(&c.recursive, "recursive", "R", false, "With -f, also read the folders below a folder")
	flags.BoolVar(&c.fix, "fix", false, "With -f, print the manifest with inherited selectors renamed, and the report on standard error")
	flags.StringArrayVar(&c.files, "dump", nil, "Read this output of berth dump or kubectl get -o yaml instead of a cluster. May be repeated")
	flags.BoolVarP(&c.allNamespaces, "all-namespaces", "A", false, "With clusters or backups, check the clusters of all namespaces")
	flags.StringSliceVar(&c.controls.disabled, "disable", nil, "Repairs that your daemon has switched off: "+repairNames())
	command.RunE = func(command *cobra.Command, args []string) error {
		c.fix = c.fix || c.oneReplica
		return c.run(command.Context(), args, flags.Changed("max-age"))
	}
	return command
}

const checkSubjects = "-f MANIFEST, clusters, backups, node/NAME or zone/NAME"

var subjectWords = map[string]string{
	"clusters": "clusters", "cluster": "clusters", "backups": "backups", "backup": "backups",
	"node": "node", "nodes": "node", "no": "node", "zone": "zone", "zones": "zone",
}

// parseSubject reads KIND NAME... or KIND/NAME..., as kubectl does. The kind is "" unless all are of one that can be checked.
func parseSubject(args []string) (kind string, names []string) {
	for i, arg := range args {
		word, name, qualified := strings.Cut(arg, "/")
		switch word = subjectWords[strings.ToLower(word)]; {
		case i == 0:
			kind = word
		case !qualified:
			name, qualified = arg, true
		case word != kind:
			return "", nil
		}
		if qualified && name == "" {
			return "", nil
		}
		if qualified && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return kind, names
}

func (c *checking) run(ctx context.Context, args []string, aged bool) error {
	kind, names := parseSubject(args)
	whole := (kind == "clusters" || kind == "backups") && len(names) == 0
	switch {
	case len(c.manifests) > 0 && len(args) > 0:
		return errors.New("give either " + checkSubjects + "; give each manifest its own -f")
	case aged && (!whole || c.maxAge <= 0):
		return errors.New("--max-age goes with clusters or backups, and must be more than 0")
	case len(c.manifests) > 0:
		return c.checkManifests(ctx)
	case len(args) > 0 && isFileName(args[len(args)-1]):
		return fmt.Errorf("%q looks like a file: put -f before it", args[len(args)-1])
	case c.fix || c.recursive:
		return errors.New("--fix, --one-replica and -R go with -f")
	case whole:
		return c.checkEach(ctx, kind)
	case kind == "node" && len(names) > 0:
		return c.checkLoss(ctx, func(checker *fsm.Checker) (fsm.NodeForecast, error) { return checker.Nodes(names) })
	case kind == "zone" && len(names) == 1:
		return c.checkLoss(ctx, func(checker *fsm.Checker) (fsm.NodeForecast, error) { return checker.Zone(names[0]) })
	}
	return errors.New("say what to check: " + checkSubjects)
}

// checker reads the cluster or the dumps.
func (c *checking) checker(ctx context.Context, namespace string) (*fsm.Checker, time.Time, error) {
	settings, controllers, err := c.controls.resolve()
	if err != nil {
		return nil, time.Time{}, err
	}
	var facts []store.Fact
	var evidence fsm.Evidence
	if len(c.files) > 0 {
		facts, evidence, err = c.readFiles(ctx, controllers)
	} else {
		facts, evidence, err = c.readCluster(ctx, controllers, namespace)
	}
	if err == nil && c.dump != nil {
		err = c.dump.Incomplete
	}
	if err != nil {
		return nil, time.Time{}, err
	}
	return fsm.CheckerOn(facts, settings, evidence), evidence.Now, nil
}

// checkEach checks the clusters of a namespace or of all, or only their Backups.
func (c *checking) checkEach(ctx context.Context, what string) error {
	scope, err := c.scope(nil)
	if err != nil {
		return err
	}
	checker, now, err := c.checker(ctx, scope.Namespace)
	if err != nil {
		return err
	}
	if what == "clusters" {
		found := report.NewFleetCheck(now, scope, checker.Fleet(strings.Fields(scope.Namespace), time.Duration(c.maxAge)))
		return ended(found.Ending, c.format.write(c.app.streams.Out, found, found.WriteText))
	}
	found := report.NewBackupsCheck(now, scope, checker.Backups(scope.Namespace, time.Duration(c.maxAge)))
	return ended(found.Ending, c.format.write(c.app.streams.Out, found, found.WriteText))
}

func (c *checking) checkLoss(ctx context.Context, foresee func(*fsm.Checker) (fsm.NodeForecast, error)) error {
	checker, now, err := c.checker(ctx, "")
	if err != nil {
		return err
	}
	forecast, err := foresee(checker)
	if err != nil {
		return err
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
