package foresight_test

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
	"github.com/berth/berth/e2e/internal/lab"
)

// fields is a request's spec, for the types that the stand-in lacks.
type fields = map[string]any

// requests changes a running cluster a few times, as long as that ends well.
func (s *site) requests(source *kb.Cluster) {
	for range 3 {
		changes := []func(*kb.Cluster) outcome{s.rebuild, s.rebuild, s.scaleOut, s.edit}
		if s.Real {
			changes = append(changes, s.rebuild, s.resize, s.resize, s.start, s.expand)
		}
		if len(source.Spec.Shardings) > 0 && !s.Real {
			changes = changes[:1]
		}
		s.Eventually("Cluster "+source.Name+" is Running", func() bool { return s.observer.running(s.namespace, source.Name) })
		// A case that does not apply to this cluster gives "".
		if happened := pick(s, changes...)(source); !slices.Contains([]outcome{"", endedWell, repaired, failed}, happened) {
			return
		}
	}
}

func (s *site) change(what string, spec any) outcome {
	return s.tryRequest(what, s.newName("ops"), spec, func() outcome { return endedWell })
}

func (s *site) rebuild(source *kb.Cluster) outcome {
	part, all := workloads(source)[0].Name, s.observer.databasePods(s.namespace, source.Name)
	pods := slices.DeleteFunc(slices.Clone(all), func(pod *corev1.Pod) bool {
		hasPeer := slices.ContainsFunc(all, func(other *corev1.Pod) bool {
			return other != pod && other.Labels[kb.LabelComponent] == pod.Labels[kb.LabelComponent]
		})
		ofPart := pod.Labels[kb.LabelComponent] == part || pod.Labels[kb.LabelSharding] == part
		return !hasPeer || !ofPart || pod.Labels[kb.LabelRole] == lab.Primary
	})
	if len(pods) == 0 {
		return ""
	}
	pod, target := pick(s, pods...).Name, pick(s, slices.Concat(s.nodes, s.nodes, []string{"", "absent"})...)
	spec, what := lab.InPlace("", source.Name, pod, target).Spec, "rebuild in place"
	spec.RebuildFrom[0].ComponentName, spec.Force = part, !s.oneIn(15)
	if s.oneIn(2) && len(workloads(source)[0].Instances) == 0 {
		spec.RebuildFrom[0].InPlace, what = false, "rebuild by scale-out"
	}
	return s.tryRequest(what, s.newName("ops"), spec, func() outcome {
		if !s.observer.running(s.namespace, source.Name) {
			return ""
		}
		successors := slices.DeleteFunc(s.observer.databasePods(s.namespace, source.Name), func(now *corev1.Pod) bool {
			return slices.ContainsFunc(all, func(before *corev1.Pod) bool { return before.UID == now.UID })
		})
		if len(successors) != 1 {
			return ""
		}
		if target != "" && successors[0].Spec.NodeName != target {
			return misplaced
		}
		return endedWell
	})
}

func (s *site) scaleOut(source *kb.Cluster) outcome {
	scaling := kb.Scaling{ComponentName: workloads(source)[0].Name, ScaleOut: kb.ScaleOut{ReplicaChanges: 1}}
	return s.change(kb.OpsScale, kb.OpsSpec{Type: kb.OpsScale, ClusterName: source.Name, Scaling: []kb.Scaling{scaling}})
}

func (s *site) edit(source *kb.Cluster) outcome {
	grow := func(cluster *kb.Cluster) { workloads(cluster)[0].Replicas++ }
	cluster := s.Clusters.Get(lab.Key(source))
	grow(cluster)
	var generation int64
	manifest := manifestOf(kb.Clusters, s.namespace, source.Name, nil, cluster.Spec)
	return s.try("edited Cluster", manifest, func() { generation = s.Clusters.Edit(lab.Key(source), grow).Generation }, func() outcome {
		if s.observer.clusters.Get(s.namespace, source.Name).Generation < generation {
			return ""
		}
		return s.spread(source.Name, source)
	})
}

func (s *site) resize(source *kb.Cluster) outcome {
	scaling := fields{"componentName": workloads(source)[0].Name, "requests": fields{"cpu": pick(s, "1200m", "1900m", "3100m", "5")}}
	return s.change("VerticalScaling", fields{"type": "VerticalScaling", "clusterName": source.Name,
		"verticalScaling": []fields{scaling}})
}

// expand is always refused: no class of the lab allows it, since nothing there would grow a volume.
func (s *site) expand(source *kb.Cluster) outcome {
	expansion := fields{"componentName": workloads(source)[0].Name, "volumeClaimTemplates": []fields{{"name": "data", "storage": "2Gi"}}}
	return s.change("VolumeExpansion", fields{"type": "VolumeExpansion", "clusterName": source.Name,
		"volumeExpansion": []fields{expansion}})
}

// start stops a cluster, gives most of a node to another pod meanwhile, and tries to start it again.
func (s *site) start(source *kb.Cluster) outcome {
	s.RunOps(&kb.OpsRequest{ObjectMeta: lab.Meta(s.namespace + "/" + s.newName("ops")),
		Spec: kb.OpsSpec{Type: "Stop", ClusterName: source.Name}})
	s.Clusters.WaitPhase(lab.Key(source), "Stopped")
	node := s.Nodes.Get(pick(s, s.nodes...))
	if name := s.namespace + "/tenant-" + node.Name; s.Pods.Find(name) == nil {
		amount := node.Status.Allocatable.Cpu()
		amount.SetMilli(amount.MilliValue() - 1000)
		s.Pods.Create(&corev1.Pod{ObjectMeta: lab.Meta(name), Spec: corev1.PodSpec{
			NodeName: node.Name, Containers: []corev1.Container{{Name: "tenant", Image: "tenant", Resources: cpu(amount.String())}},
		}})
		s.Pods.Wait(name, "is Ready", kube.Ready)
	}
	return s.change("Start", kb.OpsSpec{Type: "Start", ClusterName: source.Name})
}
