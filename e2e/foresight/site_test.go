package foresight_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/fsm"
)

// play makes a cluster, restores its Backup twice, and then changes it until that ends badly. Each step is one case.
func (s *site) play() {
	for range 3 {
		source := s.newCluster()
		if s.tryCluster("new Cluster", source) == endedWell {
			s.restores(source)
			s.requests(source)
			s.Clusters.Delete(lab.Key(source))
			return
		}
		s.remove(source.Name)
	}
}

func (s *site) restores(source *kb.Cluster) {
	repo := pick(s, lab.Repo, lab.Repo, localRepo)
	var backup *kb.Backup
	if s.engine != nil {
		backup = s.RunEngineBackupTo(repo, "nightly", source, s.engine.BackupMethod)
	} else {
		if len(source.Spec.Shardings) > 0 {
			repo = lab.Repo // the shards could not all write to one node's disk
		}
		backup = s.Backups.WaitPhase(lab.Key(s.StartBackupTo(repo, "nightly", source, lab.BackupBeside)), kb.Completed)
	}
	for range 2 {
		if s.oneIn(3) {
			name := s.newName("r")
			request := lab.RestoreRequest(s.namespace+"/"+name, name, backup)
			request.Spec.Restore.VolumeRestorePolicy = pick(s, kb.Parallel, kb.Serial)
			s.tryRequest(kb.OpsRestore, name, request.Spec, func() outcome { return s.spread(name, source) })
			s.remove(name)
			continue
		}
		cluster := s.restoredCluster(backup)
		s.tryCluster("restored Cluster", cluster)
		s.remove(cluster.Name)
	}
}

// remove waits until a Cluster, if there is one, has given back its nodes.
func (s *site) remove(name string) {
	if s.Clusters.Find(s.namespace+"/"+name) != nil {
		s.Clusters.Delete(s.namespace + "/" + name)
	}
	s.Eventually("Cluster "+name+" is gone", func() bool {
		return s.observer.clusters.Get(s.namespace, name) == nil && !slices.ContainsFunc(s.observer.podsIn(s.namespace),
			func(pod *corev1.Pod) bool { return pod.Labels[kb.LabelInstance] == name && !kube.Finished(pod) })
	})
}

func (s *site) tryCluster(what string, cluster *kb.Cluster) outcome {
	manifest := manifestOf(kb.Clusters, cluster.Namespace, cluster.Name, cluster.Annotations, cluster.Spec)
	return s.try(what, manifest, func() { s.Clusters.Create(cluster) }, func() outcome {
		if !s.observer.running(s.namespace, cluster.Name) {
			return ""
		}
		return s.spread(cluster.Name, cluster)
	})
}

// tryRequest takes a spec of any type. placed says how a request that has succeeded ended, or "" if it is too soon to tell.
func (s *site) tryRequest(what, name string, spec any, placed func() outcome) outcome {
	manifest := manifestOf(kb.OpsRequests, s.namespace, name, nil, spec)
	return s.try(what, manifest, func() { s.Apply(manifest) }, func() outcome {
		switch request := s.observer.requests.Get(s.namespace, name); {
		case request == nil || !request.Ended():
			return ""
		case request.Status.Phase != kb.Succeed:
			return failed
		}
		return placed()
	})
}

func manifestOf[T any](kind kube.Kind[T], namespace, name string, annotations map[string]string, spec any) string {
	text, _ := json.Marshal(map[string]any{
		"apiVersion": kind.Resource.GroupVersion().String(), "kind": kind.Name, "spec": spec,
		"metadata": map[string]any{"namespace": namespace, "name": name, "annotations": annotations},
	})
	return string(text)
}

// spread says whether the pods of a running Cluster are as far apart as the rules of another were meant to keep them.
func (s *site) spread(name string, like *kb.Cluster) outcome {
	if !s.observer.running(s.namespace, name) {
		return ""
	}
	pods := s.observer.databasePods(s.namespace, name)
	for _, pod := range pods {
		policy := policyOf(like, pod)
		peers := slices.DeleteFunc(slices.Clone(pods), func(other *corev1.Pod) bool {
			selectors := policy.Selectors()
			return other == pod || len(selectors) == 0 ||
				selectors[0].MatchLabels[kb.LabelComponent] != "" && other.Labels[kb.LabelComponent] != pod.Labels[kb.LabelComponent]
		})
		if rules := policy.Affinity.PodAntiAffinity; rules != nil {
			key := rules.RequiredDuringSchedulingIgnoredDuringExecution[0].TopologyKey
			domain := func(p *corev1.Pod) string { return s.Nodes.Get(p.Spec.NodeName).Labels[key] }
			if slices.ContainsFunc(peers, func(other *corev1.Pod) bool { return domain(other) == domain(pod) }) {
				return endedTogether
			}
		}
	}
	return endedWell
}

func policyOf(cluster *kb.Cluster, pod *corev1.Pod) *kb.SchedulingPolicy {
	for _, workload := range workloads(cluster) {
		switch {
		case len(cluster.Spec.Shardings) == 0 && workload.Name != pod.Labels[kb.LabelComponent]:
		case len(workload.Instances) > 0 && slices.Contains([]string{"-t-0", "-t-1"}, pod.Name[len(pod.Name)-4:]):
			return workload.Instances[0].SchedulingPolicy
		default:
			return workload.SchedulingPolicy
		}
	}
	return nil
}

func (s *site) check(manifest string) forecast {
	path := filepath.Join(s.Dir, s.newName("manifest")+".json")
	require.NoError(s.t, os.WriteFile(path, []byte(manifest), 0o600))
	result := s.Command("check", "-f", path, "-o", "json")
	var output struct{ Objects []forecast }
	require.NoError(s.t, json.Unmarshal([]byte(result.Stdout), &output), result.Stderr)
	f := output.Objects[0]
	require.Equal(s.t, f.Ending != fsm.EndsWell, result.ExitCode == 1)
	return f
}

// try is one case. ended returns "" until the object has come to an end.
func (s *site) try(what, manifest string, submit func(), ended func() outcome) outcome {
	f := s.check(manifest)
	steering := s.steer(f)
	submit()
	happened := s.await(f, func() outcome {
		steering.step()
		return ended()
	})
	if !steering.followed() {
		happened = outcome(fmt.Sprint("did not follow the example, at ", steering.rest))
	}
	steering.stop()
	if happened == stuck && f.Ending == fsm.NeedsDaemon {
		stop := s.startDaemon()
		if s.await(forecast{Ending: fsm.EndsWell}, ended) == endedWell {
			happened = repaired
		}
		stop()
	}
	// Without a rule against it, replicas on one node are a bad end only where the forecast says that they had no choice.
	if happened == endedWell && f.Ending == fsm.EndsTogether && s.gathered(manifest) {
		happened = endedTogether
	}
	s.record(s, what, f, happened)
	return happened
}

// gathered reports whether two replicas of the restored cluster that a manifest makes are on one node, whatever its rules.
func (s *site) gathered(manifest string) bool {
	var object kb.Cluster
	_ = json.Unmarshal([]byte(manifest), &object) // a request to restore has the name of its Cluster
	var nodes []string
	for _, pod := range s.observer.databasePods(s.namespace, object.Name) {
		nodes = append(nodes, pod.Spec.NodeName)
	}
	return len(slices.Compact(slices.Sorted(slices.Values(nodes)))) < len(nodes)
}

// patience is how long a case that should end gets for that.
const patience = 10 * time.Minute

// await gives what was forecast to end well all of its patience, since a slow manager must not pass for a stuck one.
func (s *site) await(f forecast, ended func() outcome) outcome {
	// For these reasons KubeBlocks waits without making any pod.
	needsPod := len(f.Findings) == 0 || !slices.Contains([]string{"InstanceMissing", "PinMisnamed"}, f.Findings[0].Reason)
	standstill := s.observer.standstill(s.namespace, needsPod)
	for range patience / lookEvery {
		if happened := ended(); happened != "" {
			return happened
		}
		if f.Ending != fsm.EndsWell && standstill() {
			return stuck
		}
		time.Sleep(lookEvery)
	}
	return "came to no end"
}

// startDaemon runs berth for this site's namespace alone.
func (s *site) startDaemon() (stop func()) {
	ctx, cancel := context.WithCancel(s.t.Context())
	var running sync.WaitGroup
	running.Go(func() { _, _ = lab.Run(ctx, s.Kubeconfig, "run", "--listen=", "--namespaces="+s.namespace) })
	return func() {
		cancel()
		running.Wait()
	}
}
