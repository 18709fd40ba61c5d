package relocate_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/fsm/internal/check"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const (
	gibibyte = int64(1) << 30
	diskName = "disk"
)

// site is a cluster whose databases keep 20Gi each on their nodes' own disks. A test edits its facts in place.
type site struct {
	facts    map[store.Key]store.Fact
	class    *store.StorageClass
	settings model.Settings
}

func siteMeta(namespace, name string) store.Meta {
	return store.Meta{Namespace: namespace, Name: name, UID: types.UID("uid-" + name)}
}

// newSite puts each node in the zone of its first letter.
func newSite(nodes ...string) *site {
	s := &site{facts: map[store.Key]store.Fact{}, settings: model.DefaultSettings()}
	s.class = &store.StorageClass{Meta: siteMeta("", diskName), Provisioner: "disks.example.com", WaitsForPod: true}
	s.add(s.class, &store.ComponentDefinition{Meta: siteMeta("", "engine"), Service: store.Service{ReadyHoldsData: true}})
	for _, name := range nodes {
		s.add(&store.Node{
			Meta: siteMeta("", name), Labels: map[string]string{corev1.LabelHostname: name, corev1.LabelTopologyZone: name[:1]},
			Ready: true, MaxPods: 110, Allocatable: store.Resources{CPU: 32000, Memory: 64 * gibibyte},
		})
	}
	return s
}

func (s *site) add(facts ...store.Fact) {
	for _, f := range facts {
		s.facts[store.KeyOf(f)] = f
	}
}

func inSite[F store.Fact](s *site, name string) F {
	var none F
	return cmp.Or(s.facts[store.Key{Kind: none.Kind(), Name: name}], s.facts[store.Key{Kind: none.Kind(), Namespace: "shop", Name: name}]).(F)
}

func (s *site) volume(name string, nodes ...string) *store.Volume {
	on := corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: nodes}
	volume := &store.Volume{Meta: siteMeta("", name), Class: diskName, Affinity: &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{on}}},
	}}
	s.add(volume)
	return volume
}

// offer makes the class static, and adds an Available volume.
func (s *site) offer(node string, size int64) *store.Volume {
	s.class.Provisioner = "kubernetes.io/no-provisioner"
	volume := s.volume(fmt.Sprint("free-", len(s.facts)), node)
	volume.Offer = &store.Offer{Bytes: size * gibibyte}
	return volume
}

// publish has the class's driver say how much is free on a node.
func (s *site) publish(node string, size int64) {
	s.add(&store.CSIDriver{Meta: siteMeta("", s.class.Provisioner), PublishesCapacity: true}, &store.Capacity{
		Meta: siteMeta("storage", node), Class: diskName, Bytes: size * gibibyte,
		Topology: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelHostname: node}},
	})
}

// database adds a Cluster with a replica on each node, kept apart by a label of nodes. The first is the primary.
func (s *site) database(name, apartBy string, nodes ...string) *store.Component {
	term := corev1.PodAffinityTerm{
		TopologyKey: apartBy, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{store.LabelCluster: name}},
	}
	policy := store.Policy{Affinity: &corev1.Affinity{
		PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{term}},
	}}
	labels := store.LabelsOf(map[string]string{store.LabelCluster: name, store.LabelComponent: "db", store.LabelManagedBy: "kubeblocks"})
	replicas, size := int32(len(nodes)), store.ClaimSpec{Class: diskName, Bytes: 20 * gibibyte}
	spec := &store.PodSpec{Policy: policy, Requests: store.Resources{CPU: 1000}}
	workload := &store.Workload{
		Meta: siteMeta("shop", name+"-db"), Labels: labels, Replicas: replicas, Pod: spec,
		Roles: []string{"primary", "secondary"}, PrimaryRoles: []string{"primary"},
	}
	component := &store.Component{
		Meta: siteMeta("shop", name+"-db"), Labels: labels, Replicas: replicas, Policy: policy,
		Claims: []store.ClaimTemplate{{Name: "data", ClaimSpec: size}}, Runtime: store.Runtime{Definition: "engine"},
	}
	s.add(workload, component)
	s.add(&store.Cluster{Meta: siteMeta("shop", name), Phase: "Running", Parts: []store.Part{{Name: "db", Replicas: replicas}}})
	for i, node := range nodes {
		pod := &store.Pod{Meta: siteMeta("shop", fmt.Sprintf("%s-db-%d", name, i)), Node: node, Phase: corev1.PodRunning, Ready: true, Spec: spec}
		pod.Labels, pod.Claims = labels.With(store.LabelRole, workload.Roles[min(i, 1)]), []string{"data-" + pod.Name}
		pod.Owner = &store.Owner{Kind: store.KindWorkload, Name: workload.Name, UID: workload.UID}
		s.add(pod, &store.Claim{
			Meta: siteMeta("shop", pod.Claims[0]), ClaimSpec: size, Bound: true, Volume: s.volume("pv-"+pod.Name, node).Name, Capacity: size.Bytes,
		})
	}
	return component
}

func (s *site) snapshot() *store.Snapshot {
	return store.New(slices.Collect(maps.Values(s.facts))...).Snapshot()
}

func (s *site) planOn(t testing.TB, snap *store.Snapshot, nodes []string) check.NodeForecast {
	t.Helper()
	v := view.New(snap, time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC))
	v.Settings = s.settings
	plan, err := check.New(v, check.Gaps{}).Plan(check.Selection{Nodes: nodes})
	require.NoError(t, err)
	return plan
}

// clear returns the moves off some nodes, as in "Replace x-db-2 a4", and all that is said of them and of what stays.
func (s *site) clear(t *testing.T, nodes ...string) (moves []string, said string) {
	t.Helper()
	plan := s.planOn(t, s.snapshot(), nodes)
	for _, move := range plan.Moves {
		moves, said = append(moves, fmt.Sprint(move.Kind, " ", move.Object.Name, " ", move.To)), said+move.Why
	}
	for _, replica := range plan.Replicas {
		said += replica.Unmoved
	}
	return moves, said
}
