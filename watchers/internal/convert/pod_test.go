package convert

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth/berth/store"
)

func podWith(t *testing.T, metadata, spec, status string) *store.Pod {
	t.Helper()
	return convert[*store.Pod](t, fmt.Sprintf("apiVersion: v1\nkind: Pod\nmetadata: {name: p, %s}\nspec: {%s}\nstatus: {%s}",
		metadata, spec, status))
}

func TestOnlyPodsOfInterestKeepTheirDetail(t *testing.T) {
	owned := func(kind string) string { return "ownerReferences: [{kind: " + kind + ", name: o, uid: u}]" }
	const controller = "labels: {app.kubernetes.io/name: kubeblocks}"
	const release = "labels: {app.kubernetes.io/instance: kb-addon-csi}"
	for name, test := range map[string]struct {
		metadata, node, phase string
		detailed, controller  bool
	}{
		"a bystander":            {metadata: owned("ReplicaSet"), node: "n1", phase: "Running"},
		"unbound":                {phase: "Pending", detailed: true},
		"of a Job":               {metadata: owned("Job"), node: "n1", detailed: true},
		"of a request":           {metadata: owned("OpsRequest"), node: "n1", detailed: true},
		"of an InstanceSet":      {metadata: owned("InstanceSet"), node: "n1", detailed: true},
		"managed by KubeBlocks":  {metadata: "labels: {app.kubernetes.io/managed-by: kubeblocks-dataprotection}", node: "n1", detailed: true},
		"a controller":           {metadata: controller, node: "n1", detailed: true, controller: true},
		"a Job with its labels":  {metadata: controller + ", " + owned("Job"), node: "n1", detailed: true},
		"of an addon, starting":  {metadata: release, node: "n1", phase: "Pending", detailed: true},
		"of an addon, not Ready": {metadata: release, node: "n1", phase: "Running", detailed: true},
		"of an addon, and Ready": {metadata: release, node: "n1", phase: `Running, conditions: [{type: Ready, status: "True"}]`},
	} {
		t.Run(name, func(t *testing.T) {
			pod := podWith(t, test.metadata, fmt.Sprintf("nodeName: %q, tolerations: [{operator: Exists}]", test.node), "phase: "+test.phase)
			assert.Equal(t, test.detailed, pod.Status != nil)
			assert.Equal(t, test.detailed, pod.Spec.Tolerations != nil)
			assert.Equal(t, test.controller, pod.Controller)
		})
	}
}

func TestTheDaemonKeepsOnlyTheClaimsOfAnUnrelatedPodWithNoNode(t *testing.T) {
	converter := New(nil)
	converter.ForDaemon = true
	waiting := func(change func(*corev1.Pod)) *store.Pod {
		data := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: "p", Labels: map[string]string{"app": "web"}},
			Spec:       corev1.PodSpec{NodeSelector: map[string]string{"a": "b"}, Volumes: []corev1.Volume{{VolumeSource: data}}},
		}
		change(pod)
		return converter.pod(pod)
	}
	assert.Equal(t, &store.Pod{Meta: store.Meta{Name: "p"}, Claims: []string{"data"}, Spec: &store.PodSpec{}}, waiting(func(*corev1.Pod) {}))
	assert.Equal(t, store.Labels("app=web"), waiting(func(p *corev1.Pod) { p.Spec.NodeName = "n1" }).Labels)

	for name, change := range map[string]func(*corev1.Pod){
		"nominated":     func(p *corev1.Pod) { p.Status.NominatedNodeName = "n1" },
		"of a Job":      func(p *corev1.Pod) { p.OwnerReferences = []metav1.OwnerReference{{Kind: "Job"}} },
		"of a repo":     func(p *corev1.Pod) { p.OwnerReferences = []metav1.OwnerReference{{Kind: "BackupRepo"}} },
		"of KubeBlocks": func(p *corev1.Pod) { p.Labels[store.LabelManagedBy] = "kubeblocks" },
		"of an addon":   func(p *corev1.Pod) { p.Labels[store.LabelAddon] = "csi" },
		"of its chart":  func(p *corev1.Pod) { p.Labels["release"] = "kb-addon-csi" },
	} {
		assert.NotEmpty(t, waiting(change).Spec.NodeSelector, name)
	}
}

func TestAnEmptySelectorMarksNoController(t *testing.T) {
	for _, selector := range []labels.Selector{nil, labels.Everything()} {
		assert.False(t, New(selector).pod(&corev1.Pod{}).Controller)
	}
}

func TestABystanderKeepsWhatCanBlockAnotherPod(t *testing.T) {
	pod := podWith(t, "labels: {app: web}, ownerReferences: [{kind: ReplicaSet, name: o, uid: u}]", `nodeName: n1, nodeSelector: {a: b},
  affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: a}]},
    podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: b, labelSelector: {}}],
      preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, podAffinityTerm: {topologyKey: c}}]}},
  volumes: [{name: a, persistentVolumeClaim: {claimName: data}}, {name: scratch, ephemeral: {}}],
  initContainers: [{name: once, ports: [{hostPort: 1}]},
  {name: sidecar, restartPolicy: Always, ports: [{hostPort: 2, hostIP: 10.0.0.1, protocol: UDP}]}],
  containers: [{name: c, command: [`+secret+`], env: [{name: A, value: `+secret+`}],
  ports: [{containerPort: 9}, {hostPort: 3, hostIP: 0.0.0.0}]}]`,
		`phase: Running, conditions: [{type: Ready, status: "True"}]`)

	assert.Equal(t, &store.Pod{
		Meta: store.Meta{Name: "p"}, Labels: "app=web", Node: "n1", Phase: corev1.PodRunning, Claims: []string{"data", "p-scratch"},
		Spec: &store.PodSpec{
			Policy: store.Policy{Affinity: &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
				RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: "b", LabelSelector: &metav1.LabelSelector{}}},
			}}},
			HostPorts: []store.HostPort{{IP: "10.0.0.1", Protocol: "UDP", Port: 2}, {Protocol: "TCP", Port: 3}},
		},
	}, pod)
}

func TestAStuckRestorePod(t *testing.T) {
	const verdict = `nominatedNodeName: n2, conditions: [{type: PodScheduled, status: "False", reason: %s}]`
	pod := podWith(t, "", "containers: [{name: restore}, {name: restore-manager}]", fmt.Sprintf(verdict, "Unschedulable"))
	assert.True(t, pod.Stuck())
	assert.True(t, pod.HeldOpen)
	assert.Equal(t, "n2", pod.Nominated)
	assert.False(t, podWith(t, "", "", fmt.Sprintf(verdict, "SchedulingGated")).Stuck())
}

func TestADatabasePodKeepsItsTimesAndContainers(t *testing.T) {
	const spec = `initContainers: [{name: once}, {name: proxy, restartPolicy: Always}],
  containers: [{name: backup-schedule, resources: {requests: {cpu: 1}}}]`
	const status = `conditions: [{type: Ready, status: "True", lastTransitionTime: "1970-01-01T00:01:00Z"}]`
	const deleted = `deletionTimestamp: "1970-01-01T00:02:00Z", deletionGracePeriodSeconds: 30`
	replica := podWith(t, deleted+", ownerReferences: [{kind: InstanceSet}]", spec, status)
	assert.Equal(t, map[string]store.Resources{"proxy": {}, "backup-schedule": {CPU: 1000}}, replica.Spec.Containers)
	assert.Equal(t, []store.Seconds{60, 90}, []store.Seconds{replica.ReadySince, replica.DeletedAt})
	assert.False(t, replica.StartsBackups)

	ofJob := podWith(t, "ownerReferences: [{kind: Job}]", spec, "")
	assert.Nil(t, ofJob.Spec.Containers)
	assert.True(t, ofJob.StartsBackups)
}

func TestStarted(t *testing.T) {
	for status, want := range map[string]bool{
		"": false,
		"phase: Pending, containerStatuses: [{state: {waiting: {reason: ContainerCreating}}, started: false}]": false,
		"phase: Pending, initContainerStatuses: [{state: {running: {}}}]":                                      true,
		"phase: Pending, initContainerStatuses: [{state: {terminated: {}}}]":                                   true,
		"phase: Pending, containerStatuses: [{state: {waiting: {}}, lastState: {terminated: {}}}]":             true,
		"phase: Pending, containerStatuses: [{restartCount: 1}]":                                               true,
		"phase: Pending, ephemeralContainerStatuses: [{state: {running: {}}}]":                                 true,
		"phase: Running": true,
		"phase: Unknown": true,
	} {
		assert.Equal(t, want, podWith(t, "", "", status).Started, status)
	}
}

func TestRequestsAreCountedAsTheSchedulerCountsThem(t *testing.T) {
	const one = "containers: [{name: c, resources: {requests: {cpu: 1}}}]"
	for name, test := range map[string]struct {
		spec, status string
		cpu          int64
	}{
		"a larger init container": {spec: one + ", initContainers: [{resources: {requests: {cpu: 3}}}]", cpu: 3000},
		"a sidecar and overhead": {
			spec: one + ", overhead: {cpu: 100m}, initContainers: [{restartPolicy: Always, resources: {requests: {cpu: 2}}}]", cpu: 3100,
		},
		"pod-level requests": {spec: one + ", resources: {requests: {cpu: 5}}", cpu: 5000},
		"shrinking":          {spec: one, status: "containerStatuses: [{name: c, resources: {requests: {cpu: 4}}}]", cpu: 4000},
		"shrinking, allocated": {
			spec: one, status: "containerStatuses: [{name: c, allocatedResources: {cpu: 2}, resources: {requests: {cpu: 1}}}]", cpu: 2000,
		},
		"growing": {spec: one, status: "containerStatuses: [{name: c, resources: {requests: {cpu: 500m}}}]", cpu: 1000},
		"unable to grow": {
			spec: one, cpu: 500,
			status: `containerStatuses: [{name: c, resources: {requests: {cpu: 500m}}}],
  conditions: [{type: PodResizePending, status: "True", reason: Infeasible}]`,
		},
	} {
		assert.Equal(t, test.cpu, podWith(t, "", test.spec, test.status).Spec.Requests.CPU, name)
	}
}

func TestUnmodelled(t *testing.T) {
	for spec, want := range map[string][]string{
		"os: {name: linux}, volumes: [{name: v, csi: {driver: d}}, {name: w, emptyDir: {}}]": nil,
		"resourceClaims: [{name: gpu}], schedulingGates: [{name: g}]":                        {"resourceClaims", "schedulingGates"},
		"schedulingGroup: {}":                         {"schedulingGroup"},
		"volumes: [{name: v, gcePersistentDisk: {}}]": {"inline volumes"},
		"os: {name: windows}":                         {"os"},
		"containers: [{restartPolicyRules: [{}]}]":    {"restartPolicyRules"},
		"hostNetwork: true, hostUsers: false":         {"hostUsers"},
	} {
		assert.Equal(t, want, podWith(t, "", spec, "").Spec.Unmodelled, spec)
	}
}

func TestReplicasShareOneSpec(t *testing.T) {
	converter := newTestConverter()
	specOf := func(name, pool string) *store.PodSpec {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PodSpec{NodeSelector: map[string]string{"pool": pool}}}
		return converter.pod(pod).Spec
	}
	assert.Same(t, specOf("a-0", "a"), specOf("a-1", "a"))
	assert.NotSame(t, specOf("a-0", "a"), specOf("b-0", "b"))
}

func TestWaitingSiblingsShareAnOwnerAndAStatusOnlyIfTheyAreEqual(t *testing.T) {
	converter := newTestConverter()
	waiting := func(name, owner, reason string) *store.Pod {
		return converter.pod(&corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: name, OwnerReferences: []metav1.OwnerReference{{Kind: "Job", Name: owner, UID: "u"}}},
			Status:     corev1.PodStatus{Reason: reason},
		})
	}
	first, sibling, other := waiting("a-0", "a", ""), waiting("a-1", "a", ""), waiting("b-0", "b", "Evicted")
	assert.Same(t, first.Owner, sibling.Owner)
	assert.Same(t, first.Status, sibling.Status)
	assert.Equal(t, &store.Owner{Kind: store.KindJob, Name: "b", UID: "u"}, other.Owner)
	assert.Equal(t, &store.PodStatus{Reason: "Evicted"}, other.Status)
}

func TestTheInternerIsBoundedAndKeepsWhatIsInUse(t *testing.T) {
	var pool interner[*int]
	fresh := func() *int { return new(int) }
	kept := pool.share("in use", fresh)
	for i := range 10 * internLimit {
		pool.share(strconv.Itoa(i), fresh)
		require.Same(t, kept, pool.share("in use", fresh))
	}
	assert.LessOrEqual(t, len(pool.recent)+len(pool.older), 2*internLimit)
}
