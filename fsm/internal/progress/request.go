package progress

import (
	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

func ofRequest(v *view.View, request *store.Request) Progress {
	switch {
	case request.Phase == kubeblocks.Failed:
		return failed(request, "has failed. %s", model.Say(diagnose.LastWord(request, request.LastWord)))
	case request.Ended() && request.Phase != kubeblocks.Succeed:
		return failed(request, "was %s before it finished. %s", request.Phase, model.Say(diagnose.LastWord(request, request.LastWord)))
	case !request.Ended():
		return unfinished(request, "is %s.", phaseOrNew(request.Phase))
	case len(request.Rebuilds) > 0:
		return ofRebuilds(v, request)
	case request.Type == "Backup" || request.Type == "Expose":
		return succeeded(request, "has succeeded.")
	}
	switch cluster := store.Get[*store.Cluster](v.Snap, request.Namespace, request.Cluster); {
	case cluster == nil:
		return unfinished(request, "has the phase Succeed, but berth sees no Cluster %s.", request.Cluster)
	case request.Type == "Restore":
		return ofWholeCluster(v, request, cluster)
	}
	return ofParts(v, request, request.Cluster, request.Parts)
}

// ofRebuilds checks what KubeBlocks never does: that each new pod is on its target.
func ofRebuilds(v *view.View, request *store.Request) Progress {
	var pods []*store.Pod
	for _, item := range request.Rebuilds {
		// The request's success stands for each instance's, whose own progress may be in words that berth does not know.
		item.Stage = store.StageSucceeded
		r := kubeblocks.GatherRebuild(v, request, item)
		switch pod := r.Replacement; {
		case pod == nil:
			return unfinished(request, "has the phase Succeed, but berth sees no pod that replaces %s.", item.Instance)
		case pod.Node != "" && !r.OnTarget():
			p := failed(request, "has the phase Succeed, but pod %s is on node %s, and its target was %s.", pod.Name, pod.Node, item.Target)
			p.Failed, p.Pods = pod.Started && !v.Settings.MoveStarted, []*store.Pod{pod} // otherwise berth may yet move it
			return p
		}
		pods = append(pods, r.Replacement)
	}
	return ofPods(v, request, pods)
}
