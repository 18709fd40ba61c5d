package sim

import (
	"cmp"
	"log/slog"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
)

// AnnotationPromote has a pod take over as the primary, once for each new value.
const AnnotationPromote = "lab/promote"

// replication plays the engines that have roles. One Ready replica is the primary, and another takes over when it fails.
// A pod reports its role as kbagent does, so KubeBlocks writes the label. A pod that is not Ready reports nothing.
type replication struct {
	pods   *kube.Table[corev1.Pod]
	events *kube.Table[corev1.Event]

	primaries map[types.UID]types.UID // From InstanceSet to pod.
	reported  map[types.UID]string
	promoted  map[types.UID]string
}

// StartReplication gives roles to the pods of every InstanceSet that has any.
func StartReplication(config *rest.Config, log *slog.Logger) (stop func()) {
	loop := kube.NewLoop(config, log)
	sets := kube.Watch(loop, kb.InstanceSets)
	r := &replication{
		pods:      kube.Watch(loop, kube.Pods),
		events:    kube.Watch(loop, kube.Events),
		primaries: map[types.UID]types.UID{},
		reported:  map[types.UID]string{},
		promoted:  map[types.UID]string{},
	}
	loop.Start(func() {
		for _, set := range sets.Where(func(set *kb.InstanceSet) bool { return len(set.Spec.Roles) > 0 }) {
			r.assignRoles(set)
		}
	})
	return loop.Stop
}

func (r *replication) assignRoles(set *kb.InstanceSet) {
	ready := slices.DeleteFunc(r.pods.OwnedBy(set), func(pod *corev1.Pod) bool { return !kube.Ready(pod) })
	if len(ready) == 0 {
		return
	}
	for _, pod := range ready {
		if asked := pod.Annotations[AnnotationPromote]; asked != r.promoted[pod.UID] {
			r.primaries[set.UID], r.promoted[pod.UID] = pod.UID, asked
		}
	}
	isPrimary := func(pod *corev1.Pod) bool { return pod.UID == r.primaries[set.UID] }
	if !slices.ContainsFunc(ready, isPrimary) {
		r.primaries[set.UID] = ready[0].UID
	}
	ranked := slices.SortedStableFunc(slices.Values(set.Spec.Roles), func(a, b kb.Role) int {
		return cmp.Compare(b.UpdatePriority, a.UpdatePriority)
	})
	primary, secondary := ranked[0], ranked[min(1, len(ranked)-1)]
	for _, pod := range ready {
		if isPrimary(pod) {
			r.report(pod, primary.Name)
		} else {
			r.report(pod, secondary.Name)
		}
	}
}

func (r *replication) report(pod *corev1.Pod, role string) {
	if r.reported[pod.UID] != role && r.events.Ensure(kb.RoleEvent(pod, role)) != nil {
		r.reported[pod.UID] = role
	}
}
