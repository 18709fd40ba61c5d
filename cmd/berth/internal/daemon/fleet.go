package daemon

import (
	"context"
	"runtime/debug"
	"time"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
)

const (
	checkFleetEvery = time.Minute
	// restPerWork keeps the checks of a large fleet to a fiftieth of a core.
	restPerWork = 50
)

// watchFleet checks the clusters for the metrics. It works on a snapshot of its own, so no event waits for it.
func (c *controller) watchFleet(ctx context.Context, settings model.Settings) {
	select {
	case <-ctx.Done():
		return
	case <-c.synced:
	}
	for {
		began := time.Now()
		c.checkFleet(settings, began)
		select {
		case <-ctx.Done():
			return
		case <-time.After(max(checkFleetEvery, restPerWork*time.Since(began))):
		}
	}
}

// checkFleet leaves the last findings in place while the store is incomplete, or if an odd object makes the check fail.
func (c *controller) checkFleet(settings model.Settings, now time.Time) {
	defer func() {
		if cause := recover(); cause != nil {
			c.log.Error("the check of the clusters failed", "error", cause, "stack", string(debug.Stack()))
		}
	}()
	if moment := c.Latest(); moment != nil {
		c.meter.SetFleet(fsm.NewChecker(moment.Snapshot(), now, settings, fsm.Gaps{}).Fleet(settings.Namespaces, fsm.DefaultMaxAge), now)
	}
}
