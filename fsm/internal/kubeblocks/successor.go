package kubeblocks

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// Successor returns the pod that a rebuild puts in a replica's place, with no pin, and the world with its claims.
// Those are the ones that a helper is filling, if there are any, and otherwise new ones like the old pod's.
func Successor(v *view.View, world placement.World, old *store.Pod, filled []*store.Claim) (*store.Pod, placement.World) {
	pod := view.Pinned(old, "")
	if workload := WorkloadOf(v.Snap, old); workload != nil {
		// Whether or not the old pod's excess is admission's doing, the proof must allow for it.
		pod = view.WithSpec(Remade(old, workload), func(spec *store.PodSpec) {
			spec.Requests.CPU = max(spec.Requests.CPU, old.Spec.Requests.CPU)
			spec.Requests.Memory = max(spec.Requests.Memory, old.Spec.Requests.Memory)
		})
	}
	pod.UID, pod.Claims = "", nil
	pod.Deleting, pod.Phase = false, corev1.PodPending
	for _, claim := range v.ClaimsOf(old) {
		switch {
		case !OwnsClaim(old, claim.Name):
			pod.Claims = append(pod.Claims, claim.Name)
		case len(filled) == 0:
			// Its class may make volumes at once; only the limits on where count here.
			if class := store.Get[*store.StorageClass](v.Snap, "", claim.Class); class != nil && class.WaitsForPod {
				empty := view.EmptyClaim(claim, "to replace "+claim.Name)
				pod.Claims, world = append(pod.Claims, empty.Name), world.WithClaim(empty)
			}
		}
	}
	for _, claim := range filled {
		pod.Claims = append(pod.Claims, claim.Name)
	}
	return pod, world
}
