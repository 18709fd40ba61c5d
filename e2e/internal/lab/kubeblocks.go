package lab

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/e2e/internal/controlplane"
	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/process"
	"github.com/berth/berth/e2e/internal/sim"
	"github.com/berth/berth/e2e/internal/standin"
)

const (
	envBin  = "KUBEBLOCKS_BIN"
	envCRDs = "KUBEBLOCKS_CRDS"
)

// releasedCRDs are megabytes of YAML, so all labs share them.
var releasedCRDs = sync.OnceValues(func() ([]*unstructured.Unstructured, error) {
	crds, err := controlplane.ReadManifests(os.Getenv(envCRDs))
	for _, crd := range crds {
		dropDescriptions(crd.Object)
	}
	return crds, err
})

// dropDescriptions spares the API server most of a CRD's bulk. A property of that name is a map, and stays.
func dropDescriptions(value any) {
	switch value := value.(type) {
	case map[string]any:
		if _, isText := value["description"].(string); isText {
			delete(value, "description")
		}
		for _, field := range value {
			dropDescriptions(field)
		}
	case []any:
		for _, item := range value {
			dropDescriptions(item)
		}
	}
}

func (l *Lab) loadCRDs() []*unstructured.Unstructured {
	l.t.Helper()
	folder := os.Getenv(envCRDs)
	if l.Real != (folder != "") {
		l.t.Fatalf("set both %s and %s to run the real KubeBlocks, or neither for the stand-in", envBin, envCRDs)
	}
	if !l.Real {
		return standin.CRDs()
	}
	crds, err := releasedCRDs()
	l.must(err)
	return append(slices.Clip(crds), snapshotCRDs()...)
}

// snapshotCRDs stand for those of the CSI snapshot controller. The dataprotection controller does not start without them.
func snapshotCRDs() []*unstructured.Unstructured {
	version := sim.VolumeSnapshots.Resource.GroupVersion()
	crds := []*unstructured.Unstructured{
		standin.OpenCRD(sim.VolumeSnapshots.Resource, sim.VolumeSnapshots.Name),
		standin.OpenClusterCRD(version.WithResource("volumesnapshotclasses"), "VolumeSnapshotClass"),
	}
	for _, crd := range crds {
		crd.SetAnnotations(map[string]string{"api-approved.kubernetes.io": "unapproved, for tests"})
	}
	return crds
}

// StartKubeBlocks starts the controllers again after StopKubeBlocks.
func (l *Lab) StartKubeBlocks() {
	l.t.Helper()
	if !l.Real {
		l.stopKB = standin.Start(l.Config, l.opts.Controllers, l.log).Stop
		return
	}
	env := append([]string{
		"KUBECONFIG=" + l.Kubeconfig,
		"CM_NAMESPACE=" + kb.Namespace,
		"DP_ENCRYPTION_KEY=lab",
		"DATASAFED_IMAGE=datasafed",
		"ENABLE_RBAC_MANAGER=false",
	}, l.Line.Env...)
	own := l.opts.Controllers
	inherited := map[string]any{"CM_AFFINITY": own.Affinity, "CM_TOLERATIONS": own.Tolerations, "CM_NODE_SELECTOR": own.NodeSelector}
	for name, value := range inherited {
		if data, _ := json.Marshal(value); string(data) != "null" {
			env = append(env, name+"="+string(data))
		}
	}
	for _, program := range []string{"manager", "dataprotection"} {
		p, err := process.Start(filepath.Join(l.Dir, program+".log"), env, filepath.Join(os.Getenv(envBin), program),
			"--health-probe-bind-address="+l.FreeAddress(), "--metrics-bind-address="+l.FreeAddress())
		l.must(err)
		l.managers = append(l.managers, p)
	}
}

// StopKubeBlocks freezes every operation where it is.
func (l *Lab) StopKubeBlocks() {
	if l.stopKB != nil {
		l.stopKB()
	}
	for _, p := range l.managers {
		p.Kill()
	}
	l.stopKB, l.managers = nil, nil
}

// FreeAddress is an unused port on loopback.
func (l *Lab) FreeAddress() string {
	l.t.Helper()
	port, err := process.FreePort()
	l.must(err)
	return process.Loopback(port)
}

func controllerLabels() map[string]string {
	return map[string]string{kb.LabelInstance: "kubeblocks", kb.LabelAppComponent: "apps"}
}

// OneControllerPerNode is the usual way to spread the manager's replicas, and the cause of stuck helper Jobs.
func OneControllerPerNode() kb.SchedulingPolicy { return *Repel(controllerLabels()) }

// AddControllerPod puts a pod on a node that stands for a replica of the manager.
func (l *Lab) AddControllerPod(node string) {
	l.t.Helper()
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: kb.Namespace, Name: "kubeblocks-" + node, Labels: controllerLabels()},
		Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "manager", Image: "kubeblocks"}}},
	}
	pod.Labels[kb.LabelName] = "kubeblocks"
	l.opts.Controllers.ApplyTo(&pod.Spec)
	l.Pods.Create(pod)
}
