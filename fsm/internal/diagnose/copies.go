package diagnose

import (
	"fmt"
	"strings"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/relocate"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// OnlyCopy says why a replica's volume may hold the only copy of the data, and which Backup there is.
func OnlyCopy(v *view.View, r kubeblocks.Replicas) string {
	return fmt.Sprintf("The volume of %s may hold the only copy of the data: %s. %s", r.Pod.Name, whyNoCopy(r), NewestBackup(v, r.Pod))
}

func whyNoCopy(r kubeblocks.Replicas) string {
	wiped := lists.Filter(r.Peers, func(peer *store.Pod) bool { return r.RebuildOf(peer) != nil })
	switch down := r.Unavailable(); {
	case r.Sole():
		return "it is the only replica"
	case r.Survivor() != nil:
		return "this engine has no primary, so berth cannot tell whether the other replicas hold the same data"
	case len(wiped) > 0:
		return fmt.Sprintf("OpsRequest %s also rebuilds %s", r.RebuildOf(wiped[0]).Name, model.ListPods(r.Pod.Namespace, wiped))
	case len(down) > 0:
		return fmt.Sprintf("%s not available", model.Are(down))
	}
	return "no other replica is the primary"
}

// NewestBackup says, in a sentence, which Backup there is of a pod's data.
func NewestBackup(v *view.View, pod *store.Pod) string {
	backup := kubeblocks.NewestBackup(v.Snap, pod)
	if backup == nil {
		return "berth sees no Completed Backup of it."
	}
	age := v.Now.Sub(kubeblocks.BackupTime(backup).Time())
	return fmt.Sprintf("The newest Completed Backup is %s, which is %s old.", backup.Name, model.Span(age))
}

// WhyItStays words a refusal of the planner.
func WhyItStays(v *view.View, pod *store.Pod, refusal *relocate.Refusal) string {
	switch {
	case refusal.Text == "":
		return OnlyCopy(v, kubeblocks.ReplicasOf(v, pod))
	case len(refusal.Fits) > 0:
		return fmt.Sprintf("%s: %s.", refusal.Text, Obstacles(pod.Namespace, refusal.Fits))
	}
	return refusal.Text
}

// AdviseMove adds the command that moves a replica off the node of its disk, or else says why there is none.
// It names no target: that is chosen when the command is run, so two pieces of advice cannot count on the same room.
func AdviseMove(v *view.View, p model.Plan, pod *store.Pod, from string) model.Plan {
	plan, refusal := relocate.New(v).Plan(relocate.Wish{Pod: pod, From: from, Follows: pod.Ready && !relocate.OnOwnDisk(v, pod)})
	if refusal != nil {
		return p.Also(model.Textf("berth cannot move it as things stand. %s", WhyItStays(v, pod, refusal)))
	}
	return p.Also(model.Textf("%s", strings.TrimSpace(plan.Account()+" "+plan.Risk))).Run(relocate.Command(pod, ""))
}
