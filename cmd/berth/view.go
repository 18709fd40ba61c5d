package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth/berth/cmd/berth/internal/report"
	"github.com/berth/berth/fsm"
	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers"
)

// viewer is what explain and status share: the flags that say where to look, and one read-only step of the engine.
type viewer struct {
	app           *app
	controls      *controls
	files         []string
	allNamespaces bool
	// dump is set once the files have been read.
	dump *watchers.Dump
}

func addViewFlags(app *app, command *cobra.Command) *viewer {
	v := &viewer{app: app}
	flags := command.Flags()
	flags.StringArrayVar(&v.files, "dump", nil,
		"Read this output of berth dump or kubectl get -o yaml instead of a cluster: a file, a folder, or - for standard input. May be repeated")
	flags.VarP(flags.Lookup("dump").Value, "filename", "f", "The same as --dump")
	flags.BoolVarP(&v.allNamespaces, "all-namespaces", "A", false, "Show the operations of all namespaces")
	v.controls = addControlFlags(flags)
	command.ValidArgsFunction = v.complete
	command.PostRunE = func(*cobra.Command, []string) error { return v.lostObjects() }
	return v
}

// lostObjects keeps a command from exiting 0 when what it could not read of a dump may be the very thing that is stuck.
func (v *viewer) lostObjects() error {
	switch {
	case v.dump == nil:
	case v.dump.Incomplete != nil:
		return v.dump.Incomplete
	case v.dump.PendingLeftOut > 0:
		return errors.New("a Pending pod was left out as malformed, and may be stuck; take a new dump with berth dump")
	}
	return nil
}

// scope reads the arguments. As in kubectl the namespace is the context's, but files know no context.
func (v *viewer) scope(args []string) (fsm.Query, error) {
	scope, err := parseQuery(args...)
	switch {
	case err != nil && len(v.files) > 0 && isFileName(args[len(args)-1]):
		err = fmt.Errorf("%q looks like a file: give each file its own --dump, or name their folder", args[len(args)-1])
	case err != nil && isFileName(args[0]):
		err = fmt.Errorf("%q looks like a file: put --dump before it", args[0])
	case err != nil || v.allNamespaces:
	case len(v.files) > 0:
		scope.Namespace = *v.app.kube.Namespace
	default:
		if _, err = v.app.restConfig(); err == nil {
			scope.Namespace, _, err = v.app.kube.ToRawKubeConfigLoader().Namespace()
		}
	}
	return scope, err
}

func isFileName(argument string) bool {
	return slices.ContainsFunc([]string{".yaml", ".yml", ".json"}, func(ending string) bool { return strings.HasSuffix(argument, ending) })
}

// report reads the cluster or the files, and steps the daemon's engine once, as a standby would.
func (v *viewer) report(ctx context.Context, scope fsm.Query) (*report.Report, error) {
	settings, controllers, err := v.controls.resolve()
	if err != nil {
		return nil, err
	}
	var facts []store.Fact
	var evidence fsm.Evidence
	if len(v.files) > 0 {
		facts, evidence, err = v.readFiles(ctx, controllers)
	} else {
		facts, evidence, err = v.readCluster(ctx, controllers, scope.Namespace)
	}
	if err != nil {
		return nil, err
	}
	assessment, err := fsm.Look(facts, settings, evidence).Assess(scope)
	found := report.New(assessment)
	if v.dump != nil && v.dump.Incomplete != nil && (err != nil || found.Blocked == 0) {
		return nil, errors.Join(err, fmt.Errorf("cannot tell whether anything is blocked: %w", v.dump.Incomplete))
	}
	return found, err
}

func (v *viewer) readFiles(ctx context.Context, controllers labels.Selector) ([]store.Fact, fsm.Evidence, error) {
	var dump *watchers.Dump
	err := interruptible(ctx, func() (err error) {
		dump, err = watchers.NewConverter(controllers).ReadDump(v.files, v.app.streams.In)
		return err
	})
	if err != nil {
		return nil, fsm.Evidence{}, err
	}
	const maxWarnings = 20
	for _, warning := range dump.Warnings[:min(len(dump.Warnings), maxWarnings)] {
		v.app.warn(warning)
	}
	if more := len(dump.Warnings) - maxWarnings; more > 0 {
		v.app.warn(fmt.Sprintf("and %d more", more))
	}
	if len(dump.Facts) == 0 {
		none := errors.New("the files hold no object that berth reads, such as a Pod, a Node or a KubeBlocks Cluster")
		return nil, fsm.Evidence{}, errors.Join(none, dump.Incomplete)
	}
	if dump.Incomplete == nil && isManifest(dump) {
		return nil, fsm.Evidence{}, errors.New("this is a manifest, and not a dump of a cluster; `berth check -f` says how applying it would end")
	}
	evidence := fsm.Evidence{Now: dump.Newest, FromFiles: true, LeftOut: len(dump.Warnings) > 0}
	evidence.CutShort, evidence.Listed, evidence.Forbidden = dump.CutShort, dump.Listed, dump.Forbidden
	v.dump = dump
	if evidence.Now.IsZero() {
		evidence.Now = time.Now()
	}
	return dump.Facts, evidence, nil
}

// isManifest holds for files with only Clusters and requests, none of which has been through an API server.
func isManifest(dump *watchers.Dump) bool {
	return len(dump.Listed) == 0 && !slices.ContainsFunc(dump.Facts, func(f store.Fact) bool {
		meta := f.Metadata()
		return f.Kind() != store.KindCluster && f.Kind() != store.KindRequest || meta.UID != "" || meta.Created != 0
	})
}

func (v *viewer) readCluster(ctx context.Context, controllers labels.Selector, namespace string) ([]store.Fact, fsm.Evidence, error) {
	cluster, err := v.connect(ctx, watchers.Options{Controllers: controllers})
	if err != nil {
		return nil, fsm.Evidence{}, err
	}
	return readOnce(ctx, cluster, namespace)
}

func readOnce(ctx context.Context, cluster *watchers.Watchers, namespace string) ([]store.Fact, fsm.Evidence, error) {
	facts, unread, err := cluster.ReadAllowed(ctx, namespace)
	return facts, fsm.Evidence{Now: time.Now(), Forbidden: slices.Sorted(maps.Keys(unread))}, err
}

func (v *viewer) connect(ctx context.Context, options watchers.Options) (*watchers.Watchers, error) {
	config, err := v.app.restConfig()
	if err != nil {
		return nil, err
	}
	if options.Logger == nil {
		options.Logger = slog.New(slog.NewTextHandler(v.app.streams.ErrOut, &slog.HandlerOptions{Level: slog.LevelWarn}))
	}
	cluster, err := watchers.New(config, options)
	if err != nil {
		return nil, err
	}
	return cluster, cluster.Check(ctx)
}

// interruptible lets Ctrl-C end a command whose work cannot be cancelled, such as reading standard input.
func interruptible(ctx context.Context, work func() error) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return errors.New("interrupted")
	}
}

func (a *app) warn(text string) { fmt.Fprintln(a.streams.ErrOut, "Warning:", report.Clean(text)) }
