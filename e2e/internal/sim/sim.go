// Package sim plays the parts that need machines: a kubelet for every Node, and a volume provisioner.
// No container runs and no byte is stored.
package sim

import (
	"log/slog"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/berth/berth/e2e/internal/kube"
)

// DefaultAttachDelay is how long a database pod stays bound and Pending. Cloud disks take longer.
const DefaultAttachDelay = 2 * time.Second

// Machines is the kubelets and the provisioner.
type Machines struct {
	loop    *kube.Loop
	nodes   *kube.Table[corev1.Node]
	pods    *kube.Table[corev1.Pod]
	claims  *kube.Table[corev1.PersistentVolumeClaim]
	volumes *kube.Table[corev1.PersistentVolume]
	classes *kube.Table[storagev1.StorageClass]

	admitted map[types.UID]*life // Only the loop touches it.

	mu          sync.Mutex
	attachDelay time.Duration
	podIP       string
	rules       []*rule
	restored    map[string][]string
	rejected    []string
}

// Start runs the simulation until Stop.
func Start(config *rest.Config, log *slog.Logger) *Machines {
	loop := kube.NewLoop(config, log)
	m := &Machines{
		loop:        loop,
		nodes:       kube.Watch(loop, kube.Nodes),
		pods:        kube.Watch(loop, kube.Pods),
		claims:      kube.Watch(loop, kube.Claims),
		volumes:     kube.Watch(loop, kube.Volumes),
		classes:     kube.Watch(loop, kube.StorageClasses),
		admitted:    map[types.UID]*life{},
		attachDelay: DefaultAttachDelay,
		podIP:       "127.0.0.1",
		restored:    map[string][]string{},
	}
	loop.Start(func() {
		m.provision()
		m.runPods()
	})
	return m
}

func (m *Machines) Stop() { m.loop.Stop() }

// Node is a Ready node with 8 CPUs and 32 GiB.
func Node(name, zone string) *corev1.Node {
	size := corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse("8"),
		corev1.ResourceMemory: resource.MustParse("32Gi"),
		corev1.ResourcePods:   resource.MustParse("110"),
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name, corev1.LabelTopologyZone: zone}},
		Status: corev1.NodeStatus{
			Capacity:    size,
			Allocatable: size.DeepCopy(),
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
}

// Match picks pods.
type Match func(*corev1.Pod) bool

// Named matches every pod of that name, present and future.
func Named(name string) Match { return func(pod *corev1.Pod) bool { return pod.Name == name } }

// Only matches this very pod, and not its replacement.
func Only(only *corev1.Pod) Match { return func(pod *corev1.Pod) bool { return pod.UID == only.UID } }

// Labelled matches pods with a label.
func Labelled(key, value string) Match {
	return func(pod *corev1.Pod) bool { return pod.Labels[key] == value }
}

type effect int

const (
	hold effect = iota
	keepRunning
	keepTerminating
	unready
	fail
)

type rule struct {
	effect effect
	match  Match
}

// Hold keeps bound pods Pending, with no container started.
func (m *Machines) Hold(match Match) (undo func()) { return m.add(hold, match) }

// KeepRunning keeps helper pods from finishing.
func (m *Machines) KeepRunning(match Match) (undo func()) { return m.add(keepRunning, match) }

// KeepTerminating keeps deleted pods from going away.
func (m *Machines) KeepTerminating(match Match) (undo func()) { return m.add(keepTerminating, match) }

// MakeUnready fails the readiness probe of running pods.
func (m *Machines) MakeUnready(match Match) (undo func()) { return m.add(unready, match) }

// Fail makes pods exit with an error once they have started.
func (m *Machines) Fail(match Match) (undo func()) { return m.add(fail, match) }

func (m *Machines) add(effect effect, match Match) (undo func()) {
	added := &rule{effect, match}
	m.change(func() { m.rules = append(m.rules, added) })
	return func() {
		m.change(func() { m.rules = slices.DeleteFunc(m.rules, func(r *rule) bool { return r == added }) })
	}
}

// SetAttachDelay replaces DefaultAttachDelay.
func (m *Machines) SetAttachDelay(delay time.Duration) { m.change(func() { m.attachDelay = delay }) }

func (m *Machines) change(do func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	do()
	m.loop.Wake()
}

func (m *Machines) told(effect effect, pod *corev1.Pod) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.ContainsFunc(m.rules, func(r *rule) bool { return r.effect == effect && r.match(pod) })
}

// RestoredOn names the Backups written onto a PersistentVolume, one entry for each restore pod that did so.
// For a volume made from a VolumeSnapshot, it names that first.
func (m *Machines) RestoredOn(volume string) []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.restored[volume])
}

// Rejected describes each pod that was bound to a node that it did not fit.
func (m *Machines) Rejected() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.rejected)
}
