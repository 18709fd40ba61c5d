package lab

import (
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
	"github.com/berth/berth/e2e/internal/sim"
)

// What DefineReplicated installs.
const (
	// ReplicatedDatabase is a component definition with two roles, whose pods start together.
	ReplicatedDatabase = "replicated"
	// SwitchingDatabase is the same with a switchover action.
	SwitchingDatabase = "switching"
	Primary           = "primary"
	Secondary         = "secondary"
	// MinReadySeconds is how long its replicas must be Ready to be available.
	MinReadySeconds = 2
	// Monitor is a component with no roles. In a Monitored cluster it must be Running before the database is made.
	Monitor = "monitor"
)

// The definitions with roles exist in the form of 1.0 alone, so the other lines lack these scenarios.
const (
	rolesScenarios = "^Test(KubeBlocks)?(Roles|Engine)"
	rolesUnwritten = "has no fixture with roles"
)

const twoRoles = `
  minReadySeconds: %[1]d
  roles:
  - {name: primary, updatePriority: 2}
  - {name: secondary, updatePriority: 1}
  lifecycleActions:
    roleProbe: {exec: {command: [role]}}
`

const switchoverAction = `    switchover: {exec: {command: [switch]}}
`

const replicatedDefinitions = `
apiVersion: apps.kubeblocks.io/v1
kind: ClusterDefinition
metadata:
  name: monitored
  annotations: {kubeblocks.io/crd-api-version: apps.kubeblocks.io/v1}
spec:
  topologies:
  - name: monitored
    components: [{name: db, compDef: replicated}, {name: monitor, compDef: db}]
    orders: {provision: [monitor, db]}
---
apiVersion: dataprotection.kubeblocks.io/v1alpha1
kind: ActionSet
metadata: {name: logical}
spec:
  backupType: Full
  backup:
    backupData: {image: tool, command: [dump]}
  restore:
    postReady: [{job: {image: tool, command: [load]}}]
`

// DefineReplicated installs what Replicated, Monitored and BackupLogical refer to, and lets the pods take roles.
func (l *Lab) DefineReplicated() {
	l.t.Helper()
	l.playEngines()
	version, roles := kb.ComponentDefinitions.Resource.GroupVersion(), fmt.Sprintf(twoRoles, MinReadySeconds)
	l.Apply(fmt.Sprintf(componentDefinition, version, ReplicatedDatabase, "Parallel") + roles)
	l.Apply(fmt.Sprintf(componentDefinition, version, SwitchingDatabase, "Parallel") + roles + switchoverAction)
	l.Apply(replicatedDefinitions)
	for _, name := range []string{ReplicatedDatabase, SwitchingDatabase} {
		Of(l, kb.ComponentDefinitions, metav1.NamespaceNone).WaitPhase(name, kb.Available)
	}
	Of(l, kb.ClusterDefinitions, metav1.NamespaceNone).WaitPhase("monitored", kb.Available)
}

// playEngines simulates what runs in a database pod. Only the real manager calls kbagent.
func (l *Lab) playEngines() {
	l.t.Helper()
	l.t.Cleanup(sim.StartReplication(l.Config, l.log))
	if l.Real {
		stop, err := l.Machines.ServeAgent(l.promote)
		l.must(err)
		l.t.Cleanup(stop)
	}
}

// promote runs outside the test's goroutine. If it fails, the switchover never ends, which fails the test.
func (l *Lab) promote(namespace, name string) {
	if pod, _ := l.Pods.client.Get(l.ctx(), namespace, name); pod != nil {
		_, _ = l.Pods.client.Edit(l.ctx(), pod, func(p *corev1.Pod) {
			metav1.SetMetaDataAnnotation(&p.ObjectMeta, sim.AnnotationPromote, p.ResourceVersion)
		})
	}
}

// Replicated gives a Database roles. The lab needs DefineReplicated.
func Replicated(cluster *kb.Cluster) *kb.Cluster {
	cluster.Spec.ComponentSpecs[0].ComponentDef = ReplicatedDatabase
	return cluster
}

// Switching is Replicated for an engine whose primary KubeBlocks can ask to hand over.
func Switching(cluster *kb.Cluster) *kb.Cluster {
	cluster.Spec.ComponentSpecs[0].ComponentDef = SwitchingDatabase
	return cluster
}

// Vouch gives or takes back the word of a definition's owner that a Ready replica holds the data.
func (l *Lab) Vouch(definition string, holdsData bool) {
	l.t.Helper()
	Of(l, kb.ComponentDefinitions, metav1.NamespaceNone).Annotate(definition, ReadyHoldsData, strconv.FormatBool(holdsData))
}

// Monitored is Replicated with one replica of Monitor, as Redis has its sentinels.
func Monitored(cluster *kb.Cluster) *kb.Cluster {
	monitor := kb.ClusterComponent{Name: Monitor, ComponentDef: ParallelDatabase, Workload: kb.Workload{Replicas: 1}}
	monitor.VolumeClaimTemplates = cluster.Spec.ComponentSpecs[0].VolumeClaimTemplates
	cluster = Replicated(cluster)
	cluster.Spec.ComponentSpecs = append(cluster.Spec.ComponentSpecs, monitor)
	cluster.Spec.ClusterDef, cluster.Spec.Topology = "monitored", "monitored"
	return cluster
}

// WaitRole returns a Ready pod of a Cluster that has a role.
func (l *Lab) WaitRole(cluster, role string) (holder *corev1.Pod) {
	l.t.Helper()
	l.Eventually(fmt.Sprintf("Cluster %s has a Ready %s", cluster, role), func() bool {
		pods := l.DatabasePods(cluster)
		if i := slices.IndexFunc(pods, func(p *corev1.Pod) bool { return kube.Ready(p) && p.Labels[kb.LabelRole] == role }); i >= 0 {
			holder = pods[i]
		}
		return holder != nil
	})
	return holder
}

// Crash makes these very pods unready, one after another, until recovery is called. They keep their role labels.
// It returns once KubeBlocks has noticed, and so accepts a rebuild that is not forced.
func (l *Lab) Crash(pods ...*corev1.Pod) (recovery func()) {
	l.t.Helper()
	var undos []func()
	for _, pod := range pods {
		undos = append(undos, l.Machines.MakeUnready(sim.Only(pod)))
		l.Pods.Wait(Key(pod), "is not Ready", func(p *corev1.Pod) bool { return !kube.Ready(p) })
		l.WaitUnwell(pod.Namespace + "/" + pod.Labels[kb.LabelInstance])
	}
	return func() {
		for _, undo := range undos {
			undo()
		}
	}
}

// WaitUnwell waits until a Cluster is no longer Running.
func (l *Lab) WaitUnwell(cluster string) {
	l.t.Helper()
	l.Clusters.Wait(cluster, "is unwell", func(c *kb.Cluster) bool { return c.Status.Phase != kb.Running })
}
