package diagnose

import (
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/relocate"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// OnlyCopy says why a replica's volume may hold the only copy of the data, and which Backup there is.
func OnlyCopy(v *view.View, r kubeblocks.Replicas) model.Phrase {
	return wording.OnlyCopy{Pod: r.Pod, Why: whyNoCopy(r), Backup: NewestBackup(v, r.Pod)}
}

func whyNoCopy(r kubeblocks.Replicas) model.Phrase {
	wiped := lists.Filter(r.Peers, func(peer *store.Pod) bool { return r.RebuildOf(peer) != nil })
	switch down := r.Unavailable(); {
	case r.Sole():
		return wording.OnlyReplica
	case r.Survivor() != nil:
		return wording.EngineHasNoPrimary
	case len(wiped) > 0:
		request := r.RebuildOf(wiped[0])
		wiped = lists.Filter(wiped, func(peer *store.Pod) bool { return r.RebuildOf(peer) == request })
		return wording.PeersRebuilt{Request: request, Pods: wiped}
	case len(down) > 0:
		return wording.NotAvailable{Down: down}
	}
	return wording.NoOtherPrimary
}

// NewestBackup says which Backup there is of a pod's data.
func NewestBackup(v *view.View, pod *store.Pod) wording.NewestBackup {
	backup := kubeblocks.NewestBackup(v.Snap, pod)
	if backup == nil {
		return wording.NewestBackup{}
	}
	return wording.NewestBackup{Backup: backup, Age: v.Now.Sub(kubeblocks.BackupTime(backup).Time())}
}

// WhyItStays explains a refusal of the planner.
func WhyItStays(v *view.View, pod *store.Pod, refusal *relocate.Refusal) model.Phrase {
	switch {
	case refusal.Why == nil:
		return OnlyCopy(v, kubeblocks.ReplicasOf(v, pod))
	case len(refusal.Fits) > 0:
		return wording.Obstructed{What: refusal.Why, By: Obstacles(pod.Namespace, refusal.Fits)}
	}
	return refusal.Why
}

// AdviseMove adds the command that moves a replica off the node of its disk, or else says why there is none.
// It names no target: that is chosen when the command is run, so two pieces of advice cannot count on the same room.
func AdviseMove(v *view.View, p model.Plan, pod *store.Pod, from string) model.Plan {
	plan, refusal := relocate.New(v).Plan(relocate.Wish{Pod: pod, From: from, Follows: pod.Ready && !relocate.OnOwnDisk(v, pod)})
	if refusal != nil {
		return p.Also(wording.CannotMove).Also(WhyItStays(v, pod, refusal))
	}
	return p.Also(plan.Account()).Also(plan.Risk).Run(relocate.Command(pod, ""))
}
