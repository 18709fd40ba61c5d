package progress

import (
	"slices"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// ofNode says how a drain stands. A node has no end to wait for.
func ofNode(v *view.View, node *store.Node) Progress {
	pods := lists.Filter(slices.Collect(store.All[*store.Pod](v.Snap)), func(pod *store.Pod) bool {
		return pod.Node == node.Name && kubeblocks.IsDatabasePod(pod)
	})
	state := v.Leaving(node)
	if state == nil {
		state = model.Textf("is not being drained")
	}
	return unfinished(node, "%s, and runs %s. `berth check node/%s` says what a drain would do.",
		state, model.Count(len(pods), "database pod"), node.Name)
}
