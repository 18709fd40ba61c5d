package database

import (
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/repair"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// blameScaling names the scaling request that asked for the pod, and gives the way back if that works.
func blameScaling(v *view.View, p model.Plan, u diagnose.Unschedulable, of owners) model.Plan {
	part := kubeblocks.PartNamed(of.cluster, of.component.Part())
	request := lastScaling(v, of.cluster, part.Name)
	if request == nil || request.Phase == kubeblocks.Succeed || u.Pod.Created < request.Created {
		return p
	}
	was := request.Previous[part.Name]
	steps := append(fewerReplicas(v, u.Pod, part, request), smallerRequests(v, u, of, part, was)...)
	if len(steps) == 0 {
		return p
	}
	p = p.From(wording.AskedForByScaling{Request: request})
	switch {
	case request.Ended():
		return p.Also(wording.PatchToScaleBack{Request: request}).Run(kubectl.Patch(of.cluster, steps...))
	case request.Phase == kubeblocks.Running && kubeblocks.Cancellable(request) && !request.Cancel:
		return repair.Stop(v, p.Also(wording.CancelToScaleBack{Request: request}), request)
	}
	return p
}

func lastScaling(v *view.View, cluster *store.Cluster, part string) *store.Request {
	var last *store.Request
	for _, request := range store.OfCluster[*store.Request](v.Snap, cluster.Namespace, cluster.Name) {
		if _, scaled := request.Previous[part]; scaled && (last == nil || request.Created > last.Created) {
			last = request
		}
	}
	return last
}

// fewerReplicas goes back to the count before a request, unless that would scale in a pod that has a node. A pod without
// one may still have data, so a volume is given up only while the request that made it runs, and another copy is seen.
func fewerReplicas(v *view.View, pod *store.Pod, part store.Part, request *store.Request) []kubectl.PatchStep {
	was := request.Previous[part.Name]
	if was.Replicas == nil || *was.Replicas >= part.Replicas || part.Shards > 0 {
		return nil
	}
	// KubeBlocks removes the highest ordinals, and deletes their volumes.
	surplus := lists.Filter(store.OwnedBy[*store.Pod](v.Snap, pod.Owner.UID), func(p *store.Pod) bool {
		return kubeblocks.Ordinal(p.Name) >= int(*was.Replicas)
	})
	if len(surplus) == 0 || lists.Find(surplus, view.Bound) != nil {
		return nil
	}
	hasVolume := func(p *store.Pod) bool {
		return slices.ContainsFunc(v.ClaimsOf(p), func(claim *store.Claim) bool { return claim.Bound && kubeblocks.OwnsClaim(p, claim.Name) })
	}
	if slices.ContainsFunc(surplus, hasVolume) && (request.Ended() || kubeblocks.ReplicasOf(v, pod).Copy() == nil) {
		return nil
	}
	return kubectl.Replace(part.Path+"/replicas", part.Replicas, was.Replicas)
}

// smallerRequests goes back to the earlier requests, if the pod then fits.
func smallerRequests(v *view.View, u diagnose.Unschedulable, of owners, part store.Part, was store.Scale) []kubectl.PatchStep {
	if was.Requests == nil || u.Nearest().Reason != placement.Insufficient || reflect.DeepEqual(*was.Requests, of.component.Requests) {
		return nil
	}
	reverted := view.WithSpec(u.Pod, func(spec *store.PodSpec) {
		spec.Requests = spec.Requests.Plus(of.component.Requests, -1).Plus(*was.Requests, 1)
	})
	if !v.Fits(v.World(), reverted).Any() {
		return nil
	}
	return []kubectl.PatchStep{kubectl.Add(part.Path+"/resources/requests", corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(was.Requests.CPU, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(was.Requests.Memory, resource.BinarySI),
	})}
}
