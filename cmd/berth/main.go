// Command berth repairs stuck KubeBlocks operations where it can prove that safe, and explains the rest.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/berth/berth/cmd/berth/internal/report"
	"github.com/berth/berth/internal/version"
)

const (
	exitFound = 1
	exitError = 2

	// kubectl looks for a plugin and for its completion under these names.
	pluginName     = "kubectl-berth"
	completionName = "kubectl_complete-berth"
)

// errFound ends a command that has already reported what it found: a blocked operation, or decisions that differ.
var errFound = errors.New("found")

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal kills at once.
	context.AfterFunc(ctx, stop)
	args := os.Args[1:]
	if filepath.Base(os.Args[0]) == completionName {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	os.Exit(execute(ctx, args, genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}))
}

// execute runs one command line and returns its exit code.
func execute(ctx context.Context, args []string, streams genericiooptions.IOStreams) int {
	root := newRootCommand(&app{kube: genericclioptions.NewConfigFlags(true), streams: streams})
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errFound):
		return exitFound
	case namesSidecar(args):
		log, _ := newLogger(streams.ErrOut, "json", "info") // the flags that choose another may be what is wrong
		idle(ctx, log, err)
		return 0
	}
	for line := range strings.Lines("berth: " + err.Error()) {
		fmt.Fprintln(streams.ErrOut, report.Clean(strings.TrimSuffix(line, "\n")))
	}
	return exitError
}

// app is what all commands share.
type app struct {
	kube    *genericclioptions.ConfigFlags
	streams genericiooptions.IOStreams
}

func newRootCommand(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:           "berth",
		Short:         "Repair stuck KubeBlocks restores, rebuilds and addon installs, and explain the rest",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	if filepath.Base(os.Args[0]) == pluginName {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl berth"}
	}
	root.SetIn(a.streams.In)
	root.SetOut(a.streams.Out)
	root.SetErr(a.streams.ErrOut)
	a.kube.CacheDir = nil // berth keeps no discovery cache
	a.kube.AddFlags(root.PersistentFlags())
	root.AddCommand(newRunCommand(a), newExplainCommand(a), newStatusCommand(a), newReplayCommand(a))
	root.AddCommand(newDumpCommand(a), newCheckCommand(a), newWaitCommand(a), newMoveCommand(a))
	root.AddCommand(&cobra.Command{
		Use:   "version",
		Short: "Print berth's version",
		Args:  cobra.NoArgs,
		Run:   func(*cobra.Command, []string) { fmt.Fprintln(a.streams.Out, "berth", version.String()) },
	})
	return root
}

// restConfig follows kubectl's rules, which end with the pod's own service account.
func (a *app) restConfig() (*rest.Config, error) {
	config, err := a.kube.ToRESTConfig()
	if err != nil {
		return nil, fmt.Errorf("cannot load the kubeconfig: %w", err)
	}
	// With no cluster at all, client-go falls back to a port on this machine that has nothing to do with one.
	if config.Host == clientcmd.ClusterDefaults.Server && a.namesNoCluster() {
		return nil, errors.New("no cluster is configured: give --kubeconfig or --context, set KUBECONFIG, or run in a pod")
	}
	config.UserAgent = "berth/" + version.String()
	// A few workers and the cap on repairs bound the requests, and a pause between proof and write would only age the proof.
	config.QPS = -1
	config.WarningHandler = rest.NoWarnings{}
	return config, nil
}

func (a *app) namesNoCluster() bool {
	raw, err := a.kube.ToRawKubeConfigLoader().RawConfig()
	if err != nil || *a.kube.APIServer != "" {
		return false
	}
	return len(raw.Clusters) == 0 || raw.CurrentContext+*a.kube.Context+*a.kube.ClusterName == ""
}
