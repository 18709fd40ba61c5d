package check_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/fsm/internal/check"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const (
	home     = "shop"
	hostname = corev1.LabelHostname
	zone     = corev1.LabelTopologyZone
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// world is the facts of a test, which edits them in place before it asks.
type world struct {
	facts    map[store.Key]store.Fact
	settings model.Settings
	gaps     check.Gaps
}

func meta(namespace, name string) store.Meta {
	return store.Meta{Namespace: namespace, Name: name, UID: types.UID("uid-" + name), Created: store.Seconds(noon.Unix() - 86400)}
}

// newWorld has nodes n1, n2 and so on, each with four cores, in zones a and b by turns; the classes local, zonal and
// network; and the definition engine, whose pods have a sidecar of half a core.
func newWorld(nodes int) *world {
	w := &world{facts: map[store.Key]store.Fact{}, settings: model.DefaultSettings()}
	for i := range nodes {
		name := fmt.Sprint("n", i+1)
		w.add(&store.Node{Meta: meta("", name), Labels: map[string]string{hostname: name, zone: "ab"[i%2 : i%2+1]}, Ready: true, MaxPods: 110,
			Allocatable: store.Resources{CPU: 4000, Memory: 8 << 30}})
	}
	for _, class := range []string{"local", "zonal", "network"} {
		w.add(&store.StorageClass{Meta: meta("", class), Provisioner: "lab/" + class, WaitsForPod: true}, w.volume("sample-"+class, class, "n1"))
	}
	w.add(&store.Namespace{Meta: meta("", home)}, &store.BackupRepo{Meta: meta("", "repo"), Phase: "Ready"},
		&store.ActionSet{Meta: meta("", "files"), PreparesData: true},
		&store.ComponentDefinition{Meta: meta("", "engine"), Others: store.Containers{Requests: store.Resources{CPU: 500}}, MinReplicas: 1,
			MaxReplicas: 9, Service: store.Service{ServiceKind: "postgresql"}})
	return w
}

func (w *world) add(facts ...store.Fact) {
	for _, f := range facts {
		w.facts[store.KeyOf(f)] = f
	}
}

func get[F store.Fact](w *world, name string) F {
	var none F
	if f, found := w.facts[store.Key{Kind: none.Kind(), Name: name}]; found {
		return f.(F)
	}
	return w.facts[store.Key{Kind: none.Kind(), Namespace: home, Name: name}].(F)
}

func remove[F store.Fact](w *world, name string) { delete(w.facts, store.KeyOf(get[F](w, name))) }

func (w *world) volume(name, class, node string) *store.Volume {
	volume := &store.Volume{Meta: meta("", name), Class: class}
	if key := map[string]string{"local": hostname, "zonal": zone}[class]; key != "" {
		is := corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{get[*store.Node](w, node).Labels[key]}}
		term := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{is}}
		volume.Affinity = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}}
	}
	return volume
}

// untie makes each volume of the class local a hostPath volume with no node affinity.
func (w *world) untie(provisioner string) {
	const class = "local"
	get[*store.StorageClass](w, class).Provisioner = provisioner
	for _, f := range w.facts {
		if volume, is := f.(*store.Volume); is && volume.Class == class {
			volume.HostPath, volume.Affinity = true, nil
		}
	}
}

func claimSpec(class string) store.ClaimSpec {
	return store.ClaimSpec{Class: class, Bytes: 1 << 30, AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}}
}

func (w *world) claim(name, class, node string) *store.Claim {
	claim := &store.Claim{Meta: meta(home, name), ClaimSpec: claimSpec(class), Bound: true, Volume: "pv-" + name, Capacity: 1 << 30}
	w.add(claim, w.volume(claim.Volume, class, node))
	return claim
}

// hog takes some of a node's CPU.
func (w *world) hog(node string, cpu int64) {
	w.add(&store.Pod{Meta: meta("other", "hog-"+node), Node: node, Spec: &store.PodSpec{Requests: store.Resources{CPU: cpu}}})
}

// apartFrom is the usual rule of a database: no two pods of a cluster on a node.
func apartFrom(cluster string) store.Policy {
	term := corev1.PodAffinityTerm{TopologyKey: hostname,
		LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{store.LabelCluster: cluster}}}
	rules := &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{term}}
	return store.Policy{Affinity: &corev1.Affinity{PodAntiAffinity: rules}}
}

// manifest is a Cluster with the one component db, whose main container asks for one core.
func manifest(name string, replicas int32, class string, policy store.Policy) *store.Cluster {
	spec := &store.PartSpec{
		Requests: store.Resources{CPU: 1000}, Claims: []store.ClaimTemplate{{Name: "data", ClaimSpec: claimSpec(class)}},
		Runtime: store.Runtime{Definition: "engine"},
	}
	return &store.Cluster{
		Meta:     store.Meta{Namespace: home, Name: name},
		Parts:    []store.Part{{Name: "db", Path: "/spec/componentSpecs/0", Replicas: replicas, Spec: spec}},
		Policies: []store.PlacedPolicy{{Place: store.Place{Part: "db"}, Path: "/spec/componentSpecs/0/schedulingPolicy", Policy: policy}},
	}
}

// running adds a cluster whose rule keeps its replicas apart, with one on each of the nodes. The first is the primary.
func (w *world) running(name, class string, nodes ...string) *store.Cluster {
	return w.runningUnder(apartFrom(name), name, class, nodes...)
}

func (w *world) runningUnder(policy store.Policy, name, class string, nodes ...string) *store.Cluster {
	cluster := manifest(name, int32(len(nodes)), class, policy)
	cluster.Meta, cluster.Phase = meta(home, name), "Running"
	labels := store.LabelsOf(map[string]string{store.LabelCluster: name, store.LabelComponent: "db", store.LabelManagedBy: "kubeblocks"})
	part, spec := cluster.Parts[0], &store.PodSpec{Policy: policy, Requests: store.Resources{CPU: 1500}}
	workload := &store.Workload{Meta: meta(home, name+"-db"), Labels: labels, Replicas: part.Replicas, Pod: spec,
		Roles: []string{"primary", "secondary"}, PrimaryRoles: []string{"primary"}}
	w.add(cluster, workload, &store.Component{Meta: meta(home, name+"-db"), Labels: labels, Replicas: part.Replicas, Policy: policy,
		Requests: part.Spec.Requests, Claims: part.Spec.Claims, Runtime: part.Spec.Runtime})
	for i, node := range nodes {
		pod := &store.Pod{Meta: meta(home, fmt.Sprintf("%s-db-%d", name, i)), Node: node, Phase: corev1.PodRunning, Ready: true, Spec: spec}
		pod.Labels = labels.With(store.LabelRole, workload.Roles[min(i, 1)])
		pod.Owner = &store.Owner{Kind: store.KindWorkload, Name: workload.Name, UID: workload.UID}
		pod.Claims = []string{w.claim("data-"+pod.Name, class, node).Name}
		w.add(pod)
	}
	return cluster
}

// backUp adds a Backup that ended an hour ago. With a node, its repository is on that node's disk.
func (w *world) backUp(source *store.Cluster, node string) *store.Backup {
	backup := &store.Backup{
		Meta: meta(home, source.Name+"-nightly"), Phase: "Completed", Source: store.KeyOf(source), Completed: store.Seconds(noon.Unix() - 3600),
		HasSnapshot: true, Policies: source.Policies, Cluster: &store.Cluster{Parts: source.Parts}, Component: "db",
		HasVolumes: true, Volumes: []string{"data"}, Repo: "repo", ActionSet: "files",
	}
	if node != "" {
		backup.RepoClaim = w.claim("repo-"+source.Name, "local", node).Name
	}
	w.add(backup)
	return backup
}

// restoreOf is the manifest that a user writes by copying the source's, rules and all.
func restoreOf(backup *store.Backup, class string) *store.Cluster {
	cluster := manifest("copy", backup.Cluster.Parts[0].Replicas, class, backup.Policies[0].Policy)
	cluster.Restoring = map[string]store.Key{"db": store.KeyOf(backup)}
	return cluster
}

func request(kind, cluster string) *store.Request {
	return &store.Request{Meta: store.Meta{Namespace: home, Name: "request"}, Type: kind, Cluster: cluster, Parts: []string{"db"}}
}

func (w *world) checker() *check.Checker { return check.New(w.view(), w.gaps) }

func (w *world) view() *view.View {
	facts := store.New()
	var changes []store.Change
	for _, f := range w.facts {
		changes = append(changes, store.Put(f))
	}
	facts.Apply(changes)
	v := view.New(facts.Snapshot(), noon)
	v.Settings = w.settings
	return v
}

// scenario makes a world's facts what it needs, and returns what is submitted.
type scenario struct {
	nodes  int
	submit func(w *world) store.Fact
	ending check.Ending
	says   []string
}

func run(t *testing.T, scenarios map[string]scenario) {
	for name, s := range scenarios {
		t.Run(name, func(t *testing.T) {
			w := newWorld(s.nodes)
			submitted := s.submit(w)
			expect(t, w.checker().Check(submitted), s.ending, s.says...)
		})
	}
}

func expect(t *testing.T, f check.Forecast, ending check.Ending, says ...string) {
	t.Helper()
	text := strings.Join(append(f.Sentences(), f.Notes...), "\n")
	t.Log(text)
	assert.Equal(t, ending, f.Ending)
	assert.NotContains(t, text, "%!")
	for _, phrase := range says {
		assert.Contains(t, text, phrase)
	}
}
