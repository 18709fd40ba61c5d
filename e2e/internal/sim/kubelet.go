package sim

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/component-helpers/storage/volume"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
)

const (
	helperRunTime   = 150 * time.Millisecond
	terminatingTime = 200 * time.Millisecond
)

// life is what a kubelet remembers of a pod that it admitted.
type life struct {
	mounted, started, deleted time.Time
	workDone                  bool
	reported                  stage
}

// since starts a stopwatch at its first use.
func since(mark *time.Time) time.Time {
	if mark.IsZero() {
		*mark = time.Now()
	}
	return *mark
}

func (m *Machines) runPods() {
	for _, pod := range m.pods.All() {
		node := m.nodes.Get("", pod.Spec.NodeName)
		if node == nil || !alive(node) {
			continue
		}
		if pod.DeletionTimestamp != nil {
			m.terminate(pod)
			continue
		}
		if kube.Finished(pod) || !m.admit(pod, node) {
			continue
		}
		life := m.admitted[pod.UID]
		next := m.stageOf(pod, node, life)
		if next != life.reported && m.pods.EditStatus(pod, func(p *corev1.Pod) { next.describe(p, m.address()) }) {
			life.reported = next
		}
	}
}

func alive(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

func (m *Machines) terminate(pod *corev1.Pod) {
	if life := m.admitted[pod.UID]; life != nil && !kube.Finished(pod) {
		if m.told(keepTerminating, pod) || !m.loop.Elapsed(since(&life.deleted), terminatingTime) {
			return
		}
	}
	// With no grace left, only finalizers hold the pod.
	if grace := pod.DeletionGracePeriodSeconds; grace != nil && *grace > 0 {
		m.pods.DeleteNow(pod)
	}
}

// admit fails a pod that does not fit its node, as a kubelet does.
func (m *Machines) admit(pod *corev1.Pod, node *corev1.Node) bool {
	if m.admitted[pod.UID] != nil {
		return true
	}
	reason := m.misfit(pod, node)
	if reason == "" {
		m.admitted[pod.UID] = &life{}
		return true
	}
	if m.pods.EditStatus(pod, func(p *corev1.Pod) { p.Status.Phase, p.Status.Reason = corev1.PodFailed, reason }) {
		m.change(func() { m.rejected = append(m.rejected, fmt.Sprintf("%s on %s: %s", pod.Name, node.Name, reason)) })
	}
	return false
}

func (m *Machines) misfit(pod *corev1.Pod, node *corev1.Node) (reason string) {
	if matches, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node); !matches {
		return "NodeAffinity"
	}
	neighbours := m.pods.Where(func(p *corev1.Pod) bool {
		return p.Spec.NodeName == node.Name && m.admitted[p.UID] != nil && !kube.Finished(p)
	})
	for name, needed := range requests(pod) {
		if needed.IsZero() {
			continue
		}
		for _, neighbour := range neighbours {
			needed.Add(requests(neighbour)[name])
		}
		if needed.Cmp(node.Status.Allocatable[name]) > 0 {
			return "OutOf" + string(name)
		}
	}
	return ""
}

func requests(pod *corev1.Pod) corev1.ResourceList {
	list := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	list[corev1.ResourcePods] = resource.MustParse("1")
	return list
}

func (m *Machines) stageOf(pod *corev1.Pod, node *corev1.Node, life *life) stage {
	if life.started.IsZero() {
		if m.told(hold, pod) || !m.canMount(pod, node) || !m.loop.Elapsed(since(&life.mounted), m.startDelay(pod)) {
			return creating
		}
		life.started = time.Now()
	}
	isHelper := pod.Spec.RestartPolicy != corev1.RestartPolicyAlways
	switch {
	case !life.workDone && m.told(fail, pod):
		return failed
	case !isHelper && m.told(unready, pod):
		return runningUnready
	case !isHelper, m.told(keepRunning, pod), !m.loop.Elapsed(life.started, helperRunTime):
		return running
	}
	if !life.workDone {
		life.workDone = true
		m.markRestored(pod)
	}
	hasSidecar := slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == kb.RestoreSidecar })
	if hasSidecar && pod.Annotations[kb.AnnotationStopSidecar] != "true" {
		return heldOpen
	}
	return succeeded
}

func (m *Machines) startDelay(pod *corev1.Pod) time.Duration {
	if owner := kube.OwnerKind(pod); owner == "" || owner == "Job" || owner == kb.OpsRequests.Name {
		return 0
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.attachDelay
}

// canMount wants every claim bound to a volume that the node can reach.
func (m *Machines) canMount(pod *corev1.Pod, node *corev1.Node) bool {
	return !slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		if v.PersistentVolumeClaim == nil {
			return false
		}
		pv := m.volumeOf(pod, v)
		return pv == nil || volume.CheckNodeAffinity(pv, node.Labels) != nil
	})
}

func (m *Machines) volumeOf(pod *corev1.Pod, v corev1.Volume) *corev1.PersistentVolume {
	if v.PersistentVolumeClaim == nil {
		return nil
	}
	claim := m.claims.Get(pod.Namespace, v.PersistentVolumeClaim.ClaimName)
	if claim == nil || claim.Status.Phase != corev1.ClaimBound {
		return nil
	}
	return m.volumes.Get("", claim.Spec.VolumeName)
}

// markRestored does a restore container's work: it notes the Backup on each volume that the pod fills.
func (m *Machines) markRestored(pod *corev1.Pod) {
	main := pod.Spec.Containers[0]
	i := slices.IndexFunc(main.Env, func(e corev1.EnvVar) bool { return e.Name == kb.EnvBackupName })
	if main.Name != kb.RestoreContainer || i < 0 {
		return
	}
	for _, v := range pod.Spec.Volumes {
		if pv := m.volumeOf(pod, v); pv != nil && strings.HasPrefix(v.Name, kb.RestoreVolumePrefix) {
			m.change(func() { m.restored[pv.Name] = append(m.restored[pv.Name], main.Env[i].Value) })
		}
	}
}
