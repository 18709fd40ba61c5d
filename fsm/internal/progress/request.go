package progress

import (
	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/store"
)

func ofRequest(v *view.View, request *store.Request) Progress {
	switch {
	case request.Phase == kubeblocks.Failed:
		return failed(request, wording.EndedBadly{LastWord: diagnose.LastWord(request, request.LastWord)})
	case request.Ended() && request.Phase != kubeblocks.Succeed:
		return failed(request, wording.EndedBadly{Phase: request.Phase, LastWord: diagnose.LastWord(request, request.LastWord)})
	case !request.Ended():
		return unfinished(request, wording.InPhase{Phase: request.Phase})
	case len(request.Rebuilds) > 0:
		return ofRebuilds(v, request)
	case request.Type == "Backup" || request.Type == "Expose":
		return succeeded(request, wording.HasSucceeded)
	}
	switch cluster := store.Get[*store.Cluster](v.Snap, request.Namespace, request.Cluster); {
	case cluster == nil:
		return unfinished(request, wording.SucceededWithoutCluster{Cluster: request.Cluster})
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
			return unfinished(request, wording.SucceededWithoutPod{Instance: item.Instance})
		case pod.Node != "" && !r.OnTarget():
			p := failed(request, wording.SucceededOffTarget{Pod: pod, Target: item.Target})
			p.Failed, p.Pods = pod.Started && !v.Settings.MoveStarted, []*store.Pod{pod} // otherwise berth may yet move it
			return p
		}
		pods = append(pods, r.Replacement)
	}
	return ofPods(v, request, pods)
}
