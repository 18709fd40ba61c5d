package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/klog/v2"

	"github.com/berth/berth/cmd/berth/internal/daemon"
	"github.com/berth/berth/fsm/replay"
	"github.com/berth/berth/internal/version"
)

// minLease is the shortest lease that means anything: the API stores its duration in whole seconds.
const minLease = 2 * time.Second

// runner holds the flags of `berth run`.
type runner struct {
	*app
	controls            *controls
	namespaces          []string
	allNamespaces       bool
	dryRun, sidecar     bool
	listen, budgetOwner string
	webhook             daemon.Webhook
	elect               bool
	lease               daemon.Lease
	eventLog            replay.RecorderOptions
	eventLogSize        resource.QuantityValue
	logFormat, logLevel string
}

func newRunCommand(a *app) *cobra.Command {
	r := &runner{app: a, eventLogSize: resource.QuantityValue{Quantity: resource.MustParse("64Mi")}}
	command := &cobra.Command{
		Use:   "run",
		Short: "Watch a cluster, repair what is provably safe and report the rest as Events",
		Example: `  # See what berth would do; it writes only Events
  berth run --dry-run

  # Repair in two namespaces, and keep a log that replays offline
  berth run --namespaces kb-system,databases --event-log berth.jsonl`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return r.run(command.Context()) },
	}
	flags := command.Flags()
	r.controls = addControlFlags(flags)
	flags.BoolVar(&r.dryRun, "dry-run", false, "write nothing but Events, which say what would have been done")
	flags.StringSliceVar(&r.namespaces, "namespaces", nil,
		"follow only the operations whose pods are in these namespaces; proofs still see every pod")
	flags.BoolVarP(&r.allNamespaces, "all-namespaces", "A", false, "follow every namespace, as is the default")
	flags.StringVar(&r.listen, "listen", ":9707", `address of /healthz, /readyz and /metrics; "" serves none`)
	flags.StringVar(&r.webhook.Listen, "webhook-listen", "", "`address` at which to serve admission over HTTPS (default: none)")
	flags.StringVar(&r.webhook.CertDir, "webhook-cert-dir", "", "`folder` of the webhook's tls.crt and tls.key, which may change")
	flags.StringVar(&r.budgetOwner, "budget-owner", "",
		"`ClusterRole` whose deletion takes the budgets of --on-drain with it (default: each goes with its Cluster)")
	flags.BoolVar(&r.sidecar, "sidecar", false, "wait out errors instead of exiting, so that the manager's pod stays ready")
	flags.BoolVar(&r.elect, "leader-elect", false, "write only while holding a Lease; needed with more than one replica")
	flags.StringVar(&r.lease.Namespace, "leader-elect-namespace", "", "namespace of the Lease (default: the pod's, or the context's)")
	flags.StringVar(&r.lease.Name, "leader-elect-lease", "berth", "name of the Lease")
	flags.DurationVar(&r.lease.Duration, "leader-elect-lease-duration", 15*time.Second, "how long the others wait for a leader that has died")
	flags.StringVar(&r.eventLog.Path, "event-log", "", "record every input and decision in this `file`, for 'berth replay'")
	flags.Var(&r.eventLogSize, "event-log-max-size", "size at which the event log is rotated")
	flags.IntVar(&r.eventLog.Keep, "event-log-keep", 5, "rotated event logs to keep")
	flags.StringVar(&r.logFormat, "log-format", "json", "json or text")
	flags.StringVar(&r.logLevel, "log-level", "info", "debug, info, warn or error")
	command.MarkFlagsMutuallyExclusive("namespaces", "all-namespaces")
	return command
}

func (r *runner) run(ctx context.Context) error {
	log, err := newLogger(r.streams.ErrOut, r.logFormat, r.logLevel)
	if err == nil {
		err = r.start(ctx, log)
	}
	if err != nil && r.sidecar {
		idle(ctx, log, err)
		return nil
	}
	return err
}

// idle is a sidecar's exit. It does not go on without a flag that it cannot read, which may have been --dry-run.
func idle(ctx context.Context, log *slog.Logger, err error) {
	log.Error("berth cannot run, and idles so that its pod stays ready", "error", err)
	<-ctx.Done()
}

// namesSidecar finds the flag in a command line that could not be parsed.
func namesSidecar(args []string) bool {
	return slices.Contains(args, "run") && (slices.Contains(args, "--sidecar") || slices.Contains(args, "--sidecar=true"))
}

func (r *runner) start(ctx context.Context, log *slog.Logger) error {
	klog.SetSlogLogger(log)
	collectGarbageAt(daemonGCPercent)
	o := daemon.Options{Listen: r.listen, Webhook: r.webhook, Sidecar: r.sidecar, Version: version.String(), Log: log}
	var err error
	if o.Settings, o.Controllers, err = r.controls.resolve(); err != nil {
		return err
	}
	if (r.webhook.Listen == "") != (r.webhook.CertDir == "") {
		return errors.New("--webhook-listen and --webhook-cert-dir go together: give both, or neither")
	}
	o.Settings.DryRun, o.BudgetOwner = r.dryRun, r.budgetOwner
	if o.Settings.Namespaces, err = r.scope(); err != nil {
		return err
	}
	o.EventLog = r.eventLog
	o.EventLog.MaxBytes, o.EventLog.Version, o.EventLog.Logger = r.eventLogSize.Value(), o.Version, log
	if o.EventLog.MaxBytes <= 0 || o.EventLog.Keep < 1 {
		return errors.New("--event-log-max-size must be positive, and --event-log-keep at least 1")
	}
	if o.Config, err = r.restConfig(); err != nil {
		return err
	}
	if r.elect {
		if o.Lease, err = r.resolveLease(); err != nil {
			return err
		}
	}
	return daemon.Run(ctx, o)
}

// scope returns the namespaces to follow. That of the kubeconfig's context is not one: only a flag narrows the daemon.
func (r *runner) scope() ([]string, error) {
	var namespaces []string
	if *r.kube.Namespace != "" && !r.allNamespaces {
		namespaces = append(namespaces, *r.kube.Namespace)
	}
	for _, name := range r.namespaces {
		namespaces = append(namespaces, strings.TrimSpace(name))
	}
	for _, name := range namespaces {
		if len(validation.IsDNS1123Label(name)) > 0 {
			return nil, fmt.Errorf("%q is not the name of a namespace", name)
		}
	}
	return namespaces, nil
}

func (r *runner) resolveLease() (*daemon.Lease, error) {
	if r.lease.Duration < minLease {
		return nil, fmt.Errorf("--leader-elect-lease-duration must be at least %s", minLease)
	}
	if len(validation.IsDNS1123Subdomain(r.lease.Name)) > 0 {
		return nil, fmt.Errorf("--leader-elect-lease: %q is not the name of a Lease", r.lease.Name)
	}
	if r.lease.Namespace != "" && len(validation.IsDNS1123Label(r.lease.Namespace)) > 0 {
		return nil, fmt.Errorf("--leader-elect-namespace: %q is not the name of a namespace", r.lease.Namespace)
	}
	own, _, err := r.kube.ToRawKubeConfigLoader().Namespace()
	r.lease.Namespace = cmp.Or(r.lease.Namespace, own)
	return &r.lease, err
}

// newLogger returns a usable logger even with an error, so that a sidecar can say what is wrong.
func newLogger(out io.Writer, format, levelName string) (*slog.Logger, error) {
	var level slog.Level
	var err error
	if level.UnmarshalText([]byte(levelName)) != nil {
		err = fmt.Errorf("--log-level: %q is none of debug, info, warn and error", levelName)
	}
	options := &slog.HandlerOptions{Level: level}
	if format == "text" {
		return slog.New(slog.NewTextHandler(out, options)), err
	}
	if format != "json" {
		err = fmt.Errorf("--log-format: %q is neither json nor text", format)
	}
	return slog.New(slog.NewJSONHandler(out, options)), err
}
