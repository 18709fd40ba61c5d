// Package lab is what scenarios run on: an empty control plane, simulated machines,
// KubeBlocks (real or stand-in) and the built berth binary.
//
// Every helper fails the test rather than return an error. An object is named
// "name" in the default namespace, or "namespace/name".
package lab

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/klog/v2"

	"github.com/berth/berth/e2e/internal/controlplane"
	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
	"github.com/berth/berth/e2e/internal/process"
	"github.com/berth/berth/e2e/internal/sim"
)

// T is the part of testing.T that a lab needs; the demo has its own.
type T interface {
	Helper()
	Context() context.Context
	Cleanup(func())
	Logf(format string, args ...any)
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
	Failed() bool
}

// Options shapes a lab. The zero value is three nodes, and controllers that repel nothing.
type Options struct {
	// Nodes replaces n1, n2 and n3, which are in zone-1, zone-2 and zone-3.
	Nodes []*corev1.Node
	// Controllers is the chart's affinity, tolerations and nodeSelector. The controllers' pods
	// carry them, and their helper Jobs inherit them.
	Controllers kb.SchedulingPolicy
	// ControllerNodes are the nodes with a controller pod; nil is all.
	ControllerNodes []string
	APIServerFlags  []string
}

// Lab is one isolated cluster, gone when the test ends.
type Lab struct {
	*controlplane.ControlPlane
	// Machines holds, fails and inspects what runs on the nodes.
	Machines *sim.Machines
	// Line is the KubeBlocks release line, and Real whether its own manager runs.
	Line *Line
	Real bool

	Namespaces     Objects[corev1.Namespace]
	Nodes          Objects[corev1.Node]
	Pods           Objects[corev1.Pod]
	Claims         Objects[corev1.PersistentVolumeClaim]
	Volumes        Objects[corev1.PersistentVolume]
	Jobs           Objects[batchv1.Job]
	StorageClasses Objects[storagev1.StorageClass]
	Clusters       Objects[kb.Cluster]
	Components     Objects[kb.Component]
	InstanceSets   Objects[kb.InstanceSet]
	Ops            Objects[kb.OpsRequest]
	Repos          Objects[kb.BackupRepo]
	Backups        Objects[kb.Backup]
	Restores       Objects[kb.Restore]
	Addons         Objects[kb.Addon]

	t        T
	opts     Options
	log      *slog.Logger
	kinds    []schema.GroupVersionResource
	managers []*process.Process
	stopKB   func()
	berths   []*Berth
	releases map[string]string
}

// Informers complain whenever a test takes the API server away.
var silenceClientGo = sync.OnceFunc(func() { klog.SetSlogLogger(slog.New(slog.DiscardHandler)) })

// New returns a lab with nodes, the storage classes of package sim, and KubeBlocks ready for work.
func New(t T, opts Options) *Lab {
	t.Helper()
	silenceClientGo()
	l := &Lab{t: t, opts: opts, releases: map[string]string{}, Real: os.Getenv(envBin) != ""}
	crds := l.loadCRDs()
	l.Line = l.detectLine(crds)
	l.Line.skipIfLacking(t)

	l.startControlPlane(crds)
	logFile, err := os.Create(filepath.Join(l.Dir, "lab.log"))
	l.must(err)
	t.Cleanup(func() { _ = logFile.Close() })
	l.log = slog.New(slog.NewTextHandler(logFile, nil))

	l.must(l.StartScheduler())
	l.must(l.StartControllerManager())
	l.connect()
	l.Machines = sim.Start(l.Config, l.log)
	t.Cleanup(l.Machines.Stop)
	l.populate()
	t.Cleanup(l.StopKubeBlocks)
	t.Cleanup(l.finish)
	l.StartKubeBlocks()
	l.Line.Prepare(l)
	return l
}

// pool is nil outside Main, where nothing would close it.
var pool *controlplane.Pool

func (l *Lab) startControlPlane(crds []*unstructured.Unstructured) {
	l.t.Helper()
	shared := pool != nil && l.opts.APIServerFlags == nil
	var err error
	if shared {
		l.ControlPlane, err = pool.Take(l.t.Context(), crds)
	} else {
		l.ControlPlane, err = controlplane.Start(l.t.Context(), controlplane.Options{APIServerFlags: l.opts.APIServerFlags})
	}
	l.must(err)
	l.t.Cleanup(func() {
		switch {
		case l.t.Failed():
			l.t.Logf("the logs and a dump of the cluster are in %s", l.Dir)
			l.StopAndKeepLogs()
		case !shared:
			l.Stop()
		default:
			if err := pool.Return(l.ctx(), l.ControlPlane); err != nil {
				l.t.Logf("the control plane is not used again: %v", err)
			}
		}
	})
	if !shared {
		l.must(l.CreateCRDs(l.t.Context(), crds))
	}
}

func (l *Lab) connect() {
	const namespaced, global = metav1.NamespaceDefault, ""
	l.Namespaces = track(l, kube.Namespaces, global)
	l.Nodes = track(l, kube.Nodes, global)
	l.StorageClasses = track(l, kube.StorageClasses, global)
	l.Volumes = track(l, kube.Volumes, global)
	l.Claims = track(l, kube.Claims, namespaced)
	l.Pods = track(l, kube.Pods, namespaced)
	l.Jobs = track(l, kube.Jobs, namespaced)
	l.Clusters = track(l, kb.Clusters, namespaced)
	l.Components = track(l, kb.Components, namespaced)
	l.InstanceSets = track(l, kb.InstanceSets, namespaced)
	l.Ops = track(l, kb.OpsRequests, namespaced)
	l.Repos = track(l, kb.BackupRepos, global)
	l.Backups = track(l, kb.Backups, namespaced)
	l.Restores = track(l, kb.Restores, namespaced)
	l.Addons = track(l, kb.Addons, global)
}

func (l *Lab) populate() {
	l.CreateNamespace(kb.Namespace)
	for _, class := range []string{sim.Local, sim.Zonal, sim.Network} {
		l.StorageClasses.Create(sim.StorageClass(class))
	}
	nodes := l.opts.Nodes
	if nodes == nil {
		nodes = Nodes(3)
	}
	for _, node := range nodes {
		l.Nodes.Create(node)
		if l.opts.ControllerNodes == nil {
			l.AddControllerPod(node.Name)
		}
	}
	for _, node := range l.opts.ControllerNodes {
		l.AddControllerPod(node)
	}
}

// Nodes is n1, n2, … in three zones, to edit before a lab starts.
func Nodes(count int) []*corev1.Node {
	nodes := make([]*corev1.Node, count)
	for i := range nodes {
		nodes[i] = sim.Node(fmt.Sprint("n", i+1), fmt.Sprint("zone-", i%3+1))
	}
	return nodes
}

func (l *Lab) CreateNamespace(name string) {
	l.t.Helper()
	l.Namespaces.Create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
}

// finish runs while the cluster is still up.
func (l *Lab) finish() {
	for _, rejection := range l.Machines.Rejected() {
		l.t.Errorf("a kubelet rejected pod %s", rejection)
	}
	if l.t.Failed() {
		l.report()
	}
}

func (l *Lab) must(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatalf("%v", err)
	}
}

// ctx outlasts the test's context, which is cancelled before cleanups run.
func (l *Lab) ctx() context.Context { return context.WithoutCancel(l.t.Context()) }
