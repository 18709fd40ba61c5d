package admission

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/rebuild"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// pinReplacement ties the new pod of an unfinished rebuild to its target. With no rebuild in its cluster, a database
// pod costs one look at the snapshot and no read.
func (r *reviewer) pinReplacement() {
	for _, request := range store.OfCluster[*store.Request](r.snap, r.Pod.Namespace, r.Pod.Cluster()) {
		if request.Ended() || len(request.Rebuilds) == 0 {
			continue
		}
		// It may have ended, or have named a scale-out's pod, since the informer last heard of it.
		r.readObjects(store.KeyOf(request))
		for _, item := range request.Rebuilds {
			awaited := request.Phase == kubeblocks.Running && kubeblocks.Unfinished(request, item)
			if awaited && item.Target != "" && kubeblocks.ReplacementName(item) == r.Pod.Name {
				r.pinFor(request, item)
				return
			}
		}
	}
}

func (r *reviewer) pinFor(request *store.Request, item store.RebuildItem) {
	v := r.view(model.ID{Key: store.KeyOf(request), Part: item.Instance}, r.Pod)
	scope, p := rebuild.PinAtCreation(v, request, item, r.Pod)
	op := operation{id: v.ID, machine: model.Rebuild, scope: scope}
	// The informer may still show the old claims. In place the new ones were filled on the target, and cannot overturn a yes.
	unpinned := p.Found() || r.Pod.Spec.NodeSelector[corev1.LabelHostname] == ""
	if unpinned && (!item.InPlace || !p.Repairs()) {
		r.readClaims(r.Pod.Namespace, r.Pod.Claims...)
	}
	if !r.permitted(v, op, p) {
		return
	}
	r.readProof(p.Next, r.Pod)
	reason, mutation := model.PodPinned, model.Mutation{Hostname: p.Next.Node}
	if p.Reason == model.HostnameMismatch {
		reason = model.HostnameCorrected
	}
	r.mutate(op, reason, mutation, p.Cause, wording.PodMutated(mutation))
}

// readProof asks for all that the daemon would read live before a write, but for the objects that are not stored yet.
func (r *reviewer) readProof(write *model.Write, pod *store.Pod) {
	for _, read := range write.Reads() {
		if read.Key != store.KeyOf(pod) {
			r.read(read)
		}
	}
}
