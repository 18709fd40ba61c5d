package diagnose

import (
	"fmt"
	"slices"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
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
		return fmt.Sprintf("%s not available", Are(down))
	}
	return "no other replica is the primary"
}

// Are lists names with the verb that agrees with them, as in "a and b are".
func Are(names []string) string {
	if len(names) == 1 {
		return names[0] + " is"
	}
	return model.List(names) + " are"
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

// AdviseRebuild adds the request that rebuilds a replica on a node that is proven to take it, or else says why there
// is none. The caller has seen that another replica holds a copy.
func AdviseRebuild(v *view.View, p model.Plan, r kubeblocks.Replicas) model.Plan {
	pod, primary := r.Pod, r.Copy()
	busy := lists.Find(store.OfCluster[*store.Request](v.Snap, pod.Namespace, pod.Cluster()), func(request *store.Request) bool {
		return !request.Ended()
	})
	if busy != nil {
		return p.Also("OpsRequest %s must end first; berth then prints the request.", busy.Name)
	}
	target, whyNot := RebuildTarget(v, r)
	if target == nil {
		return p.Also("%s So berth has no request to offer.", whyNot)
	}
	component := store.Get[*store.Component](v.Snap, pod.Namespace, pod.Owner.Name)
	return p.Also("The request below discards its volumes and makes empty ones on %s, where it fits. "+
		"The engine must then copy the data from %s, the %s.", target.Name, primary.Name, kubeblocks.Role(primary)).
		Run(kubeblocks.RequestRebuild(component, pod, target))
}

// RebuildTarget returns the roomiest node that is proven to take a replica's rebuild in place, or a sentence on why none does.
func RebuildTarget(v *view.View, r kubeblocks.Replicas) (target *store.Node, whyNot string) {
	pod := r.Pod
	if !r.ProvenByEngine() {
		return nil, Unproven
	}
	if store.Get[*store.Component](v.Snap, pod.Namespace, pod.Owner.Name) == nil || r.Workload == nil || r.Workload.InstanceAPI {
		return nil, "This release or workload cannot rebuild onto a chosen node."
	}
	successor, world := kubeblocks.Successor(v, v.World().Without(pod).With(kubeblocks.ComingReplacements(v)...), pod, nil)
	targets := lists.Filter(v.Fits(world, successor).Fitting().BestFirst(successor), func(fit placement.Fit) bool {
		return fit.Node.Hostname() != "" && fit.Node.Name != pod.Node &&
			!slices.ContainsFunc(r.Peers, func(peer *store.Pod) bool { return peer.Node == fit.Node.Name })
	})
	best := lists.Find(targets, func(fit placement.Fit) bool { return takesRebuild(v, pod, successor, world, fit.Node) })
	if best.Node == nil {
		return nil, "No node without another of its replicas could take it at present."
	}
	return best.Node, ""
}

// takesRebuild reports whether a pin can single out a node, and whether the rebuild's helper pod can run there too.
// The helper has the old pod's rules, and runs while that pod is still there.
func takesRebuild(v *view.View, old, successor *store.Pod, world placement.World, node *store.Node) bool {
	helper := view.WithSpec(successor, func(spec *store.PodSpec) { spec.Affinity, spec.Spread = old.Spec.Affinity, old.Spec.Spread })
	helper.Name, helper.Labels = "the helper of "+old.Name, ""
	return len(v.NodesLabelled(node.Hostname())) == 1 && v.Check(world.With(old), helper, node.Name).OK()
}

// Unproven is why berth gives up no volume and hands over no role.
const Unproven = "Ready and a role label do not show that another replica holds the data, and berth has not asked the engine."
