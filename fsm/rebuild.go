package fsm

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/store"
)

var rebuildTable = table[*rebuild]{
	name: Rebuild, first: Requested, writesIn: []State{Requested, Blocked, Placing, Misplaced, Repinned, OnTarget},
	rows: []row[*rebuild]{
		{Requested, "old pod gone", OldPodGone, (*rebuild).oldPodGone},
		{Requested, "pod added", Recreated, (*rebuild).recreated},
		{OldPodGone, "pod recreated", Recreated, (*rebuild).recreated},
		{Recreated, "pod on target", OnTarget, (*rebuild).replacementOnTarget},
		{OnTarget, "pod running", Done, (*rebuild).finished},

		{Requested, "helper or target blocked", Blocked, (*rebuild).blocked},
		{OldPodGone, "workload halted", Blocked, (*rebuild).blocked},
		{Recreated, "pod off target", Misplaced, (*rebuild).offTarget},
		{Recreated, "pod blocked", Blocked, (*rebuild).blocked},
		{Blocked, "no safe repair", Refused, (*rebuild).refused},
		{Blocked, "placing", Placing, (*rebuild).repairBegun},
		{Misplaced, "no safe move", Refused, (*rebuild).refused},
		{Misplaced, "pin set right", Repinned, (*rebuild).pinSetRight},

		{anyState, "owner ended", Closed, (*rebuild).ownerEnded},
	},
}

// rebuild is the situation of one instance of a rebuild request, or of a pin that has outlived its request.
type rebuild struct {
	*scene
	request  *store.Request
	item     store.Rebuild
	workload *store.Workload
	// target is nil if the request names none, or one that does not exist.
	target *store.Node
	// old is the pod to be rebuilt, while it exists; replacement is its successor, once that is proven.
	old, replacement *store.Pod
	// ended is whether nothing more is wanted of the operation.
	ended bool
	// astray is whether the replacement is not, or will not come, where it should; pinRight is whether the next one would.
	astray, pinRight bool
}

func (r *rebuild) oldPodGone() bool { return r.item.InPlace && r.handedOver() && r.old == nil }

func (r *rebuild) recreated() bool { return r.replacement != nil }

// replacementOnTarget is the only evidence that a rebuild went where it should. With no target, any node will do.
func (r *rebuild) replacementOnTarget() bool {
	node := r.replacement.Node
	return node != "" && (r.item.Target == "" || node == r.item.Target || r.target != nil && node == r.target.Name)
}

func (r *rebuild) finished() bool {
	return r.replacement.Phase == corev1.PodRunning && r.plan.Diagnosis == nil && (r.ended || r.item.Stage == store.StageSucceeded)
}

func (r *rebuild) offTarget() bool { return r.astray }

func (r *rebuild) pinSetRight() bool { return r.repairBegun() && r.pinRight }

func (r *rebuild) ownerEnded() bool { return r.ended && r.plan.Diagnosis == nil }

// handedOver is KubeBlocks's word that the instance has its new volumes and that the old pod has been told to go.
func (r *rebuild) handedOver() bool {
	return r.item.Stage == store.StageHandedOver || r.item.Stage == store.StageSucceeded
}

// isReplacement tells the new pod from the old one of the same name. Neither a new UID nor a timestamp proves that:
// the old pod may have been recreated on its old volume. The timestamp only guards against an informer that lags.
func (r *rebuild) isReplacement(pod *store.Pod) bool {
	return pod != nil && !pod.Deleting && pod.Created >= r.request.Created && (r.handedOver() || !r.item.InPlace)
}

func replacementName(item store.Rebuild) string {
	if item.InPlace {
		return item.Instance
	}
	return item.NewPod
}

func unfinished(request *store.Request, item store.Rebuild) bool {
	return !request.Ended() && item.Stage != store.StageSucceeded && item.Stage != store.StageFailed
}

// rebuildOf returns the request that is at work on the pod of a name, old or new.
func (s *scene) rebuildOf(cluster, pod string) *store.Request {
	return find(store.OfCluster[*store.Request](s.snap, s.id.Namespace, cluster), func(request *store.Request) bool {
		return slices.ContainsFunc(request.Rebuilds, func(item store.Rebuild) bool {
			return unfinished(request, item) && (item.Instance == pod || item.NewPod == pod)
		})
	})
}

func followRebuild(s *scene) (*rebuild, interest) {
	r := &rebuild{scene: s, request: store.Get[*store.Request](s.snap, s.id.Namespace, s.id.Name)}
	if r.request == nil {
		return nil, gone
	}
	r.item = find(r.request.Rebuilds, func(item store.Rebuild) bool { return item.Instance == s.id.Part })
	if r.item.Instance == "" {
		return nil, gone
	}
	r.gather()
	r.ended = !unfinished(r.request, r.item)
	switch {
	case !r.ended:
		if s.plan = r.decide(); r.request.Deleting && r.blocked() {
			s.plan = r.orAbort(refuse(s.plan.Diagnosis, RequestDeleted, "The request has been deleted, so berth will not help it on; but KubeBlocks keeps running it until it is aborted."))
		}
	case r.reportedDone():
		s.plan = r.decideAfterwards()
	}
	if landed := r.replacement != nil && r.replacementOnTarget() && r.replacement.Started; r.ended && !landed && !r.passed(r.moveEnds(r.request, replacementName(r.item))) {
		r.ended = false
	}
	return r, followed
}

func (r *rebuild) gather() {
	namespace := r.request.Namespace
	r.link(store.KindRequest, namespace, r.request.Name)
	r.link(store.KindCluster, namespace, r.request.Cluster)
	r.target = r.resolve(r.item.Target)
	r.old = store.Get[*store.Pod](r.snap, namespace, r.item.Instance)
	if pod := store.Get[*store.Pod](r.snap, namespace, replacementName(r.item)); r.isReplacement(pod) {
		if r.replacement = pod; pod == r.old {
			r.old = nil
		}
	}
	r.pod = r.replacement
	for _, workload := range store.OfCluster[*store.Workload](r.snap, namespace, r.request.Cluster) {
		owns := func(pod *store.Pod) bool { return pod != nil && pod.Owner.Is(workload) }
		if owns(r.old) || owns(r.replacement) {
			r.workload = workload
			break
		}
		if strings.HasPrefix(r.item.Instance, workload.Name+"-") {
			r.workload = workload // in name order, the last match is the longest
		}
	}
	r.ledgerOn, r.entry = r.request, store.Entry{Request: r.request.UID}
	if r.workload != nil {
		r.ledgerOn = r.workload
		r.affectsComponent(r.workload.Name)
	}
	r.affects = append(r.affects, store.Key{Kind: store.KindPod, Namespace: namespace, Name: r.item.Instance})
	if r.target != nil {
		r.entry.Pod, r.entry.Node = replacementName(r.item), r.target.Hostname()
	}
}

// resolve finds a target by its name or, as users of the workaround give it, by a hostname label that is unique.
func (s *scene) resolve(target string) *store.Node {
	if target == "" {
		return nil
	}
	if node := s.node(target); node != nil {
		return node
	}
	if labelled := s.nodesLabelled(target); len(labelled) == 1 {
		return labelled[0]
	}
	return nil
}
