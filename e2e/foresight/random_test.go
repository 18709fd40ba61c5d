package foresight_test

import (
	"fmt"
	"math/rand/v2"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/sim"
)

// siteLabel is on a site's nodes. Its pods require it, and so meet no other site's.
const siteLabel = "site"

// site is the namespace and the nodes of one seed.
type site struct {
	*trial
	seed      int
	random    *rand.Rand
	namespace string
	nodes     []string
	// definition names that of the newest source cluster, and engine is set if that is a real one.
	definition string
	engine     *lab.Engine
	made       int
}

func pick[T any](s *site, options ...T) T { return options[s.random.IntN(len(options))] }

func (s *site) oneIn(n int) bool { return s.random.IntN(n) == 0 }

func (s *site) newName(stem string) string {
	s.made++
	return fmt.Sprintf("%s%d-%d", stem, s.seed, s.made)
}

func newSite(run *trial, seed int) *site {
	s := &site{trial: run, seed: seed, random: rand.New(rand.NewPCG(uint64(seed), 13)), namespace: fmt.Sprint("site", seed)}
	count := pick(s, 2, 3, 4, 4, 5, 5)
	if engine, is := map[int]*lab.Engine{3: &lab.PostgreSQL, 7: &lab.Redis}[seed%10]; is && s.engines {
		s.engine, count = engine, pick(s, 3, 4, 5)
	}
	s.CreateNamespace(s.namespace)
	for i := range count {
		node := sim.Node(fmt.Sprintf("s%d-n%d", seed, i+1), s.namespace+pick(s, "-a", "-a", "-b", "-c"))
		node.Labels[siteLabel] = s.namespace
		node.Status.Allocatable[corev1.ResourceCPU] = resource.MustParse(pick(s, "2", "4", "6", "8", "8"))
		node.Spec.Unschedulable = i == 3 && s.oneIn(4)
		s.nodes = append(s.nodes, s.Nodes.Create(node).Name)
	}
	return s
}

func cpu(amount string) corev1.ResourceRequirements {
	return corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(amount)}}
}

func (s *site) class() string { return pick(s, sim.Local, sim.Local, sim.Zonal, sim.Network) }

// policy returns random rules that name a cluster, and the component unless that is "".
func (s *site) policy(cluster, component string) *kb.SchedulingPolicy {
	labels := map[string]string{kb.LabelInstance: cluster}
	if component != "" {
		labels[kb.LabelComponent] = component
	}
	policy := lab.Repel(labels)
	switch pick(s, "node", "node", "node", "node", "zone", "spread", "none") {
	case "zone":
		policy.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0].TopologyKey = corev1.LabelTopologyZone
	case "spread":
		policy.Affinity.PodAntiAffinity = nil
		policy.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
			MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.DoNotSchedule,
			LabelSelector: &metav1.LabelSelector{MatchLabels: labels},
		}}
	case "none":
		policy.Affinity.PodAntiAffinity = nil
	}
	return s.confined(policy)
}

func (s *site) confined(policy *kb.SchedulingPolicy) *kb.SchedulingPolicy {
	here := corev1.NodeSelectorRequirement{Key: siteLabel, Operator: corev1.NodeSelectorOpIn, Values: []string{s.namespace}}
	policy.Affinity.NodeAffinity = &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{here}}},
	}}
	return policy
}

// newCluster returns a random Cluster that restores nothing.
func (s *site) newCluster() *kb.Cluster {
	name := s.newName("c")
	if s.engine != nil {
		cluster := s.engine.Cluster(s.namespace+"/"+name, s.class())
		for i := range cluster.Spec.ComponentSpecs {
			component := &cluster.Spec.ComponentSpecs[i]
			component.Resources, component.SchedulingPolicy = cpu(pick(s, "500m", "1")), s.confined(component.SchedulingPolicy)
		}
		s.definition = s.engine.Name
		return cluster
	}
	cluster := lab.Database(s.namespace+"/"+name, pick[int32](s, 1, 2, 2, 2, 3), s.class(), s.policy(name, lab.Component))
	component := &cluster.Spec.ComponentSpecs[0]
	component.ComponentDef = pick(s, lab.ParallelDatabase, lab.OrderedDatabase, "padded", "ported")
	component.Resources, s.definition = cpu(pick(s, "500m", "1", "1500m", "2")), component.ComponentDef
	switch pick(s, "plain", "plain", "plain", "template", "shards", "topology") {
	case "template":
		component.Replicas = max(component.Replicas, 2)
		component.Instances = []kb.InstanceTemplate{{Name: "t", Replicas: 1, SchedulingPolicy: s.policy(name, lab.Component)}}
		s.definition += " with a template"
	case "shards":
		component.Replicas, component.SchedulingPolicy = pick[int32](s, 1, 2), s.policy(name, "")
		lab.Sharded(cluster, 2)
		s.definition += " in shards"
	case "topology":
		monitor := *component
		monitor.Name, monitor.ComponentDef, monitor.Replicas = "monitor", lab.OrderedDatabase, 1
		monitor.SchedulingPolicy, component.ComponentDef = s.policy(name, "monitor"), "padded"
		cluster.Spec.ComponentSpecs = append(cluster.Spec.ComponentSpecs, monitor)
		cluster.Spec.ClusterDef, cluster.Spec.Topology, s.definition = "staged", "staged", "padded in a topology"
	}
	return cluster
}

// workloads returns each component and sharding template of a Cluster.
func workloads(cluster *kb.Cluster) (all []*kb.ClusterComponent) {
	for i := range cluster.Spec.ComponentSpecs {
		all = append(all, &cluster.Spec.ComponentSpecs[i])
	}
	for i := range cluster.Spec.Shardings {
		all = append(all, &cluster.Spec.Shardings[i].Template)
	}
	return all
}

// restoredCluster returns a copy of a Backup's Cluster, whose rules may or may not have been corrected.
func (s *site) restoredCluster(backup *kb.Backup) *kb.Cluster {
	cluster := s.RestoredCluster(s.namespace+"/"+s.newName("r"), backup, pick(s, kb.Parallel, kb.Parallel, kb.Serial))
	corrected, otherClass, class := s.oneIn(2), s.oneIn(3), s.class()
	if s.oneIn(20) {
		otherClass, class = true, "absent"
	}
	for _, workload := range workloads(cluster) {
		selectors := workload.SchedulingPolicy.Selectors()
		for _, template := range workload.Instances {
			selectors = append(selectors, template.SchedulingPolicy.Selectors()...)
		}
		for _, selector := range selectors {
			if corrected {
				selector.MatchLabels[kb.LabelInstance] = cluster.Name
			}
		}
		if otherClass {
			workload.VolumeClaimTemplates[0].Spec.StorageClassName = &class
		}
	}
	return cluster
}
