package restore

import (
	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// misfit returns why a Backup cannot give what the Cluster asks of it, as long as no Job has been made for it; or nil.
func (o observation) misfit(v *view.View) *kubeblocks.Objection {
	if !o.UnderWay() || len(o.RestorePods())+len(o.Databases) > 0 {
		return nil
	}
	for _, part := range o.Cluster.Parts {
		backup, exists := v.Snap.Get(o.Cluster.Restoring[part.Name]).(*store.Backup)
		if !exists {
			continue
		}
		found := kubeblocks.TooFewShards(backup, part)
		// A dump of an earlier release lacks the point in time.
		if at := o.Cluster.RestoringTo[part.Name]; found == nil && len(o.Runs) == 0 && at != 0 {
			found = kubeblocks.Misfit(v.Snap, backup, at)
		}
		if found != nil && v.Elapsed(o.Cluster.Created, diagnose.FailingFor) {
			return found
		}
	}
	return nil
}

// withMisfit says why KubeBlocks refused a Restore before it ran any Job, if the Backups still show that.
func withMisfit(v *view.View, p model.Plan, run *kubeblocks.Run) model.Plan {
	backup, exists := v.Snap.Get(run.Backup).(*store.Backup)
	if !exists || len(run.Jobs)+len(run.FailedJobs) > 0 || backup.Continuous && !kubeblocks.CoversKnownTime(backup) {
		return p
	}
	found := kubeblocks.Misfit(v.Snap, backup, run.PointInTime)
	if found == nil {
		return p
	}
	return p.Because(p.Reason, model.Phrases{p.Cause, found.Cause}).Also(found.Advice).Run(append(p.Commands, found.Next)...)
}

// held reports whether the component machine tells what keeps KubeBlocks from the Cluster.
func (o observation) held(v *view.View) bool {
	for _, component := range o.Components {
		if diagnose.HoldOnComponent(v, o.Cluster, component).Found() {
			return true
		}
	}
	return diagnose.HoldOnCluster(v, o.Cluster).Found()
}
