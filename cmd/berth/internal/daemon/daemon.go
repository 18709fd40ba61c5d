// Package daemon wires `berth run` together: watchers, one loop around the engine, and the executor.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/berth/berth/actions"
	"github.com/berth/berth/cmd/berth/internal/metrics"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/replay"
	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers"
)

const (
	firstRetry = time.Second
	lastRetry  = 30 * time.Second
)

// Options configures the daemon.
type Options struct {
	Config      *rest.Config
	Settings    model.Settings
	Controllers labels.Selector
	// BudgetOwner names the ClusterRole that owns berth's budgets, if one does.
	BudgetOwner string
	// Listen is the address of the probes and metrics; "" serves none.
	Listen  string
	Webhook Webhook
	// Lease is nil for a daemon that writes without an election.
	Lease *Lease
	// EventLog has an empty path for none.
	EventLog replay.RecorderOptions
	// Sidecar makes the daemon wait out errors: its exit would make the manager's pod unready.
	Sidecar bool
	Version string
	Log     *slog.Logger
}

// Run repairs until ctx ends, and then returns nil. Only a standalone daemon that cannot start returns an error.
func Run(ctx context.Context, o Options) error {
	o.Settings.Mover = actions.NewMoverName("berth run")
	meter := metrics.New(o.Version)
	watch, err := watchers.New(o.Config, watchers.Options{
		Controllers: o.Controllers, Logger: o.Log, OnWatchError: meter.WatchError, ForDaemon: true,
		NoDrains: func() bool { return o.Settings.OnDrain == store.DrainOff && !mayRemoveBudgets(ctx, o.Config) },
	})
	if err != nil {
		return err
	}
	executor, err := actions.New(o.Config, watch, o.Log)
	if err != nil {
		return err
	}
	client, err := kubernetes.NewForConfig(o.Config)
	if err != nil {
		return err
	}
	if err := o.persist(ctx, func() error { return o.findBudgetOwner(ctx, client) }); err != nil || ctx.Err() != nil {
		return err
	}
	o.EventLog.Settings = o.Settings
	c := newController(o, watch, executor, meter)

	stopServing, err := serve(o.Listen, c.ready.Load, meter.Handler(), o.Log)
	if err = o.doWithout("probes and metrics", err); err != nil {
		return err
	}
	defer stopServing()
	if err := o.persist(ctx, func() error { return preflight(ctx, o, watch, client) }); err != nil || ctx.Err() != nil {
		return err
	}
	if o.EventLog.Path != "" {
		if err := o.doWithout("the event log", c.record(o.EventLog)); err != nil {
			return err
		}
	}

	stopAdmitting, err := c.serveAdmission(ctx, o, watch)
	if err = o.doWithout("admission", err); err != nil {
		c.closeLog()
		return err
	}

	o.Log.Info("starting", "version", o.Version, "dryRun", o.Settings.DryRun,
		"disabled", o.Settings.Disabled, "namespaces", o.Settings.Namespaces)
	var running sync.WaitGroup
	running.Go(func() {
		if err := watch.Run(ctx, c.Change); err != nil && ctx.Err() == nil {
			o.Log.Error("the informers stopped", "error", err)
		}
	})
	running.Go(func() { executor.Run(ctx, c.Result) })
	if o.Listen != "" {
		go c.watchFleet(ctx, o.Settings) // it only reads, so the exit need not wait for it
	}
	if o.Lease == nil {
		c.lead(ctx)
	} else {
		running.Go(func() { o.Lease.campaign(ctx, client, c.synced, c.lead, executor.Quiesce, o.Log) })
	}
	c.Run(ctx, watch.SyncChanged())
	stopAdmitting()
	c.FlushReviews()
	c.closeLog()
	running.Wait()
	o.Log.Info("stopped")
	return nil
}

func (o *Options) findBudgetOwner(ctx context.Context, client kubernetes.Interface) error {
	if o.BudgetOwner == "" {
		return nil
	}
	role, err := client.RbacV1().ClusterRoles().Get(ctx, o.BudgetOwner, metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("--budget-owner: %w", err)
	}
	o.Settings.BudgetOwner = &store.Owner{Kind: "ClusterRole", Name: role.Name, UID: role.UID}
	return nil
}

// doWithout lets a sidecar go on without a part that repairs do not need.
func (o Options) doWithout(part string, err error) error {
	if err != nil && o.Sidecar {
		o.Log.Error("going on without "+part, "error", err)
		return nil
	}
	return err
}

// persist has a sidecar try until it succeeds or ctx ends, and say each new error once.
func (o Options) persist(ctx context.Context, try func() error) error {
	said := ""
	for pause := firstRetry; ; pause = min(2*pause, lastRetry) {
		err := try()
		switch {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // Being told to stop is no failure, whatever it cut short.
		case err == nil || !o.Sidecar:
			return err
		case err.Error() != said:
			said = err.Error()
			o.Log.Error("cannot start yet, and will keep trying", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

// preflight names what would otherwise show as a flood of failing watches, or as a repair that fails halfway.
func preflight(ctx context.Context, o Options, watch *watchers.Watchers, client kubernetes.Interface) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	reachErr := watch.Check(ctx)
	if reachErr != nil && !errors.Is(reachErr, watchers.ErrNoKubeBlocks) {
		return reachErr
	}
	if err := checkRights(ctx, o, client); err != nil {
		return err
	}
	if reachErr != nil {
		o.Log.Warn("no KubeBlocks CRD is served; berth will start on them as soon as they are installed")
	}
	return nil
}
