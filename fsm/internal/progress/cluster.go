package progress

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// ofCluster never fails: KubeBlocks goes on trying whatever a Cluster's phase, and a failed restore is a diagnosis.
func ofCluster(v *view.View, cluster *store.Cluster) Progress {
	busy := lists.Find(store.OfCluster[*store.Request](v.Snap, cluster.Namespace, cluster.Name), func(request *store.Request) bool {
		return !request.Ended() && request.Type != "Backup"
	})
	if busy != nil {
		return unfinished(cluster, wording.WaitsForRequestToEnd{Request: busy})
	}
	return ofWholeCluster(v, cluster, cluster)
}

// ofWholeCluster speaks of subject, which is the Cluster or the request that restores it.
func ofWholeCluster(v *view.View, subject store.Fact, cluster *store.Cluster) Progress {
	wanted := kubeblocks.Running
	if cluster.Stopped {
		wanted = "Stopped"
	}
	components := store.OfCluster[*store.Component](v.Snap, cluster.Namespace, cluster.Name)
	switch load := unfinishedRestore(v, cluster); {
	case cluster.Deleting:
		return failed(subject, wording.WillNotFinish{Cluster: cluster})
	case cluster.Unobserved || slices.ContainsFunc(components, func(c *store.Component) bool { return c.Unobserved }):
		return notObserved(subject)
	case load != nil:
		return unfinished(subject, wording.WaitsFor{What: load})
	case cluster.Phase != wanted:
		return unfinished(subject, wording.WaitsForPhase{Phase: cluster.Phase, Wanted: wanted})
	}
	return ofParts(v, subject, cluster.Name, nil)
}

// unfinishedRestore names what a restore still has to do. A database can be Running before its data is loaded.
func unfinishedRestore(v *view.View, cluster *store.Cluster) model.Phrase {
	restored := kubeblocks.GatherRestore(v.Snap, cluster.Namespace, cluster.Name)
	if restored == nil {
		return nil
	}
	for _, run := range slices.Concat(restored.Runs, restored.PostReady) {
		if run.Phase != kubeblocks.Completed {
			return wording.RestoreToComplete{Name: run.Name}
		}
	}
	if restored.UnderWay() || cluster.RestoreUnreadable || cluster.Populated == "False" {
		return wording.DataToBeRestored
	}
	return nil
}

// ofParts judges the pods of some components or shardings, or with none named of all.
func ofParts(v *view.View, subject store.Fact, cluster string, parts []string) Progress {
	namespace := subject.Metadata().Namespace
	concerned := func(labels store.Labels) bool {
		return len(parts) == 0 || slices.Contains(parts, kubeblocks.PartOf(labels))
	}
	workloads := lists.Filter(store.OfCluster[*store.Workload](v.Snap, namespace, cluster), func(w *store.Workload) bool {
		return concerned(w.Labels)
	})
	if len(workloads) > 0 {
		return ofWorkloads(v, subject, workloads...)
	}
	// KubeBlocks 0.8 has no InstanceSets.
	pods := lists.Filter(databasePods(v, namespace, cluster), func(pod *store.Pod) bool { return concerned(pod.Labels) })
	if owner := store.Get[*store.Cluster](v.Snap, namespace, cluster); len(pods) == 0 && (owner == nil || owner.Phase != "Stopped") {
		return unfinished(subject, wording.NoDatabasePodSeen)
	}
	return ofPods(v, subject, pods)
}

func ofWorkloads(v *view.View, subject store.Fact, workloads ...*store.Workload) Progress {
	var pods []*store.Pod
	for _, workload := range workloads {
		own := lists.Filter(databasePods(v, workload.Namespace, workload.Labels.Get(store.LabelCluster)), func(pod *store.Pod) bool {
			return pod.Owner.Name == workload.Name
		})
		outdated := lists.Find(own, func(pod *store.Pod) bool { return isOutdated(workload, pod) })
		switch {
		case workload.Paused:
		case len(own) != int(workload.Replicas):
			return unfinished(subject, wording.WaitsForPodCount{Workload: workload, Has: len(own)})
		case outdated != nil:
			return unfinished(subject, wording.WaitsForUpdate{Pod: outdated})
		}
		pods = append(pods, own...)
	}
	return ofPods(v, subject, pods)
}

func isOutdated(workload *store.Workload, pod *store.Pod) bool {
	wanted, has := workload.Revisions[pod.Name], pod.Labels.Get(store.LabelRevision)
	return !workload.Held && wanted != "" && has != "" && wanted != has
}

func databasePods(v *view.View, namespace, cluster string) []*store.Pod {
	return lists.Filter(store.OfCluster[*store.Pod](v.Snap, namespace, cluster), kubeblocks.IsDatabasePod)
}

func ofPods(v *view.View, subject store.Fact, pods []*store.Pod) Progress {
	if down := lists.Find(pods, func(pod *store.Pod) bool { return !serves(v, pod) }); down != nil {
		return unfinished(subject, wording.WaitsFor{What: awaited(v, down)})
	}
	outcome := wording.IsAsSpecAsks
	if subject.Kind() == store.KindRequest {
		outcome = wording.HasSucceeded
	}
	p := succeeded(subject, model.Phrases{outcome, wording.WhereTheyRun{Pods: pods}})
	p.Pods = pods
	return p
}

// serves distrusts a pod on a node that has been deleted or has stopped answering, whose status is the last that was heard.
func serves(v *view.View, pod *store.Pod) bool {
	ready := pod.Ready || pod.Status == nil && !kubeblocks.IsDatabasePod(pod) // other pods' readiness is not kept
	return pod.Node != "" && pod.Phase == corev1.PodRunning && ready && !pod.Deleting && !diagnose.NodeAway(v, pod)
}

func awaited(v *view.View, pod *store.Pod) model.Phrase {
	switch {
	case diagnose.NodeDeleted(v, pod.Node):
		return wording.PodToBeReplaced{Pod: pod}
	case diagnose.NodeAway(v, pod):
		return wording.NodeToBeReady{Node: pod.Node, Pod: pod.Name}
	}
	return kubeblocks.WaitOf(pod).For
}
