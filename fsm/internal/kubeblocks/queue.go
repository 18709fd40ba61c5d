package kubeblocks

import (
	"cmp"
	"slices"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/store"
)

// Begun reports whether KubeBlocks has accepted a request and made its first change.
func Begun(request *store.Request) bool { return !waiting(request) && request.Phase != Creating }

func waiting(request *store.Request) bool { return request.Phase == "" || request.Phase == "Pending" }

// WaitsBehind reports whether KubeBlocks holds a request back while another runs. An expansion or an Expose waits only
// for one of its own type, and the types that change no pod are not queued.
func WaitsBehind(request, other *store.Request) bool {
	ownQueue, noQueue := []string{"VolumeExpansion", "Expose"}, []string{"Backup", "Restore", "Custom"}
	switch {
	case slices.Contains(noQueue, request.Type), slices.Contains(noQueue, other.Type):
		return false
	case slices.Contains(ownQueue, request.Type), slices.Contains(ownQueue, other.Type):
		return request.Type == other.Type
	}
	return true
}

// RequestAhead returns the oldest request that this one waits behind and that has begun. If none has, it is the first
// in the Cluster's queue, which may itself be waiting for the Cluster to be Running.
func RequestAhead(v *view.View, request *store.Request) *store.Request {
	if request.Phase == Creating {
		return nil
	}
	var queue []string
	if cluster := store.Get[*store.Cluster](v.Snap, request.Namespace, request.Cluster); cluster != nil {
		queue = cluster.Queue
	}
	others := lists.Filter(store.OfCluster[*store.Request](v.Snap, request.Namespace, request.Cluster), func(other *store.Request) bool {
		listed := len(queue) == 0 || slices.Contains(queue, other.Name)
		return other != request && !other.Ended() && listed && WaitsBehind(request, other)
	})
	running := lists.Filter(others, func(other *store.Request) bool { return !waiting(other) })
	if len(running) > 0 {
		return slices.MinFunc(running, func(a, b *store.Request) int { return cmp.Compare(a.Created, b.Created) })
	}
	for _, name := range queue[:max(0, slices.Index(queue, request.Name))] {
		if first := lists.Find(others, func(other *store.Request) bool { return other.Name == name }); first != nil {
			return first
		}
	}
	return nil
}

// RebuildsQueuedBehind returns the rebuilds that KubeBlocks may start once a request has ended.
func RebuildsQueuedBehind(v *view.View, request *store.Request) []Rebuild {
	var rebuilds []Rebuild
	for _, other := range store.OfCluster[*store.Request](v.Snap, request.Namespace, request.Cluster) {
		if !waiting(other) || other.Deleting || !WaitsBehind(other, request) {
			continue
		}
		// A request that is itself waiting holds the others back only at the head of the queue.
		if !waiting(request) || RequestAhead(v, other) == request {
			rebuilds = append(rebuilds, VolumesAtStake(v, other)...)
		}
	}
	return rebuilds
}
