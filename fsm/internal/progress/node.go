package progress

import (
	"slices"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/store"
)

// ofNode says how a drain stands. A node has no end to wait for.
func ofNode(v *view.View, node *store.Node) Progress {
	pods := lists.Filter(slices.Collect(store.All[*store.Pod](v.Snap)), func(pod *store.Pod) bool {
		return pod.Node == node.Name && kubeblocks.IsDatabasePod(pod)
	})
	return unfinished(node, wording.DrainStands{Node: node, Leaving: v.Leaving(node), Pods: len(pods)})
}
