//go:build data

package data

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
)

// requireStuck is a control: it shows that a pod finds no node, and that nothing changes that.
func requireStuck(t *testing.T, namespace, selector string) {
	t.Helper()
	stuck := func() error {
		return unless(slices.ContainsFunc(list(t, kube.Pods, namespace, selector), kube.Unschedulable), "no pod of %s is stuck", selector)
	}
	require.NoError(t, retry(patience, stuck))
	require.Error(t, retry(15*time.Second, func() error { return unless(stuck() != nil, "still stuck") }), "it went on without berth")
}

// Its files stay in the repository, so that the end of a trial does not hang on a Job that deletes them.
const backup = `
apiVersion: dataprotection.kubeblocks.io/v1alpha1
kind: Backup
metadata: {name: nightly}
spec: {backupPolicyName: %s-backup-policy, backupMethod: %s, deletionPolicy: Retain}
`

// restoreAnnotation backs a database up, and returns what asks KubeBlocks to restore that.
func (d *database) restoreAnnotation(t *testing.T) string {
	t.Helper()
	kubectl(t, fmt.Sprintf(backup, d.component(), d.engine().backupMethod()), "-n", d.namespace, "create", "-f", "-")
	t.Cleanup(func() {
		// A restore may still be reading it.
		kubectl(t, "", "-n", d.namespace, "delete", "--all", "--timeout=5m", "clusters.apps.kubeblocks.io")
		// KubeBlocks never lets go of a Backup that is to be retained.
		kubectl(t, "", "-n", d.namespace, "delete", "backups.dataprotection.kubeblocks.io/nightly", "--wait=false")
		kubectl(t, "", "-n", d.namespace, "patch", "backups.dataprotection.kubeblocks.io/nightly", "--type=merge",
			"-p", `{"metadata":{"finalizers":null}}`)
	})
	var made *kb.Backup
	require.NoError(t, retry(patience, func() error {
		made = get(t, kb.Backups, d.namespace, "nightly")
		require.NotEqual(t, kb.Failed, made.Status.Phase, "the Backup")
		return unless(made.Status.Phase == kb.Completed, "the Backup is %s", made.Status.Phase)
	}))
	text, err := toJSON(map[string]map[string]string{
		d.product.name(): {"name": made.Name, "namespace": made.Namespace, "volumeRestorePolicy": "Parallel"},
	})
	require.NoError(t, err)
	return text
}

// The source fills the only two nodes, and the copy's anti-affinity still names the source.
func TestRepairOfARestore(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		source := order(t, shape{product: e, onlyOn: nodes[:2]}).load(t)
		restored := order(t, shape{
			product: e, name: "restored", namespace: source.namespace, onlyOn: nodes[:2], apartFrom: source.name,
			annotations: map[string]string{kb.AnnotationRestore: source.restoreAnnotation(t)},
		})
		restored.tried, restored.written = source.tried, source.acknowledged()
		requireStuck(t, source.namespace, kb.LabelRestore)

		startDaemon(t, "--namespaces="+source.namespace)

		restored.open(t)
		// KubeBlocks cannot delete a Cluster whose restore has yet to end.
		require.NoError(t, retry(settling, func() error {
			return unless(get(t, kb.Clusters, source.namespace, restored.name).Annotations[kb.AnnotationRestore] == "", "the restore has not ended")
		}))
		restored.write(t).stop(t)
		restored.requireRows(t)
		assert.NotEqual(t, restored.primary(t).Spec.NodeName, restored.standby(t).Spec.NodeName)
		source.requireRows(t)
	})
}

// The fault is a race, which a rebuild onto the pod's own node loses about every other time.
const mostRebuilds = 12

func TestRepairOfARebuild(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		s := newSeries(t, shape{product: e, class: setting("NETWORK_CLASS", "cloud"), mayShare: true})
		s.run("goes-astray-without-berth", func(t *testing.T, d *database) {
			for run := 1; run <= mostRebuilds; run++ {
				pod := d.standby(t)
				rebuilt := d.rebuild(t, pod, pod.Spec.NodeName)
				d.requireRows(t)
				d.waitRunning(t)
				if rebuilt.Spec.NodeName != pod.Spec.NodeName {
					t.Logf("rebuild %d succeeded on %s, and had named %s", run, rebuilt.Spec.NodeName, pod.Spec.NodeName)
					return
				}
			}
			t.Fatalf("none of %d rebuilds went astray", mostRebuilds)
		})
		s.run("stays-with-berth", func(t *testing.T, d *database) {
			var made sync.Map
			follow(t, kube.Pods, d.namespace, func(pod *corev1.Pod) { made.Store(pod.UID, pod.Name) })
			count := func(name string) (pods int) {
				for _, other := range made.Range {
					if other == name {
						pods++
					}
				}
				return pods
			}
			startDaemon(t, "--namespaces="+d.namespace)
			for run := 1; run <= mostRebuilds; run++ {
				pod, w := d.standby(t), d.write(t)
				earlier := count(pod.Name)
				require.Equal(t, pod.Spec.NodeName, d.rebuild(t, pod, pod.Spec.NodeName).Spec.NodeName)
				w.stop(t)
				d.requireRows(t)
				d.waitRunning(t)
				if count(pod.Name) > earlier+1 {
					t.Logf("in rebuild %d, berth replaced a pod that had lost its pin", run)
					return
				}
			}
			t.Fatalf("none of %d rebuilds needed berth", mostRebuilds)
		})
	})
}

// The Addon's chart does not exist. What is tried is whether its pod gets a node and starts.
const addon = `
apiVersion: extensions.kubeblocks.io/v1alpha1
kind: Addon
metadata: {name: berth-data}
spec:
  type: Helm
  helm: {chartLocationURL: "file:///berth-data.tgz", chartsImage: %q}
  defaultInstallValues: [{enabled: true}]
  install: {enabled: true}
`

// TestNodeForAnAddonsInstall restarts KubeBlocks's manager twice, to give it an anti-affinity and to take that away.
func TestNodeForAnAddonsInstall(t *testing.T) {
	deployments := kube.NewKind[appsv1.Deployment](appsv1.SchemeGroupVersion, "Deployment", "deployments")
	selector := controllers + "," + kb.LabelAppComponent + "=apps"
	managers := list(t, kube.Pods, "", selector)
	require.NotEmpty(t, managers)
	namespace := managers[0].Namespace
	var crowded []string
	for _, pod := range managers {
		crowded = append(crowded, pod.Spec.NodeName)
	}
	found := list(t, deployments, namespace, selector)
	require.Len(t, found, 1)
	roll := func(spec appsv1.DeploymentSpec) {
		patch, err := toJSON([]map[string]any{{"op": "replace", "path": "/spec", "value": spec}})
		require.NoError(t, err)
		kubectl(t, "", "-n", namespace, "patch", "deployment", found[0].Name, "--type=json", "-p", patch)
		kubectl(t, "", "-n", namespace, "rollout", "status", "deployment", found[0].Name, "--timeout=5m")
	}

	// This is what the Helm value affinity does.
	spec := *found[0].Spec.DeepCopy()
	spec.Strategy = appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
	spec.Template.Spec.Affinity = apart(crowded, map[string]string{kb.LabelName: "kubeblocks", kb.LabelAppComponent: "apps"})
	affinity, err := toJSON(spec.Template.Spec.Affinity)
	require.NoError(t, err)
	manager := &spec.Template.Spec.Containers[0]
	manager.Env = slices.DeleteFunc(manager.Env, func(v corev1.EnvVar) bool { return v.Name == "CM_AFFINITY" })
	manager.Env = append(manager.Env, corev1.EnvVar{Name: "CM_AFFINITY", Value: affinity})
	tools := slices.IndexFunc(manager.Env, func(v corev1.EnvVar) bool { return v.Name == "KUBEBLOCKS_TOOLS_IMAGE" })
	require.NotEqual(t, -1, tools)
	t.Cleanup(func() {
		// Until the old pod has gone its rule repels a new one, which the scheduler then leaves for five minutes.
		stopped := spec
		stopped.Replicas = new(int32(0))
		roll(stopped)
		kubectl(t, "", "-n", namespace, "wait", "--for=delete", "pod", "-l", selector, "--timeout=2m")
		roll(found[0].Spec)
	})
	roll(spec)

	create(t, fmt.Sprintf(addon, manager.Env[tools].Value))
	requireStuck(t, namespace, kb.LabelAddon+"=berth-data")

	startDaemon(t, "--namespaces="+namespace)

	require.NoError(t, retry(settling, func() error {
		for _, pod := range list(t, kube.Pods, namespace, kb.LabelAddon+"=berth-data") {
			for _, status := range pod.Status.InitContainerStatuses {
				if status.ContainerID != "" && slices.Contains(crowded, pod.Spec.NodeName) {
					return nil
				}
			}
		}
		return errors.New("no pod of the install has started")
	}))
}
