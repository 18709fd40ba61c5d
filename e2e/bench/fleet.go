package main

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/sim"
)

const (
	podsPerNode      = 30
	podsPerApp       = 10
	podsPerNamespace = 3000
)

var epoch = metav1.NewTime(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))

// fleet is nodes full of pods that are nothing to do with KubeBlocks. Every tenth app has anti-affinity and claims.
type fleet struct {
	nodes, pods int
	shape       podShape
	// apps holds what the replicas of each app share.
	apps map[int]*corev1.Pod
}

// podShape is how a fleet's pods differ from running replicas. Those of every other shape stay Pending, and have one bare
// container and a claim. Such a pod costs KubeBlocks's manager least, and berth no less than any other.
type podShape string

const (
	running podShape = ""
	bound   podShape = "bound"
	unbound podShape = "with no node"
	refused podShape = "turned down by the scheduler"
	ofJobs  podShape = "bound and of a Job"
)

func newFleet(pods int) *fleet {
	return &fleet{nodes: (pods + podsPerNode - 1) / podsPerNode, pods: pods, apps: map[int]*corev1.Pod{}}
}

// digest stands in for the random parts of names, which decide the shape of an index.
func digest(parts ...any) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendln(nil, parts...)))
}

func uidOf(parts ...any) types.UID {
	d := digest(parts...)
	return types.UID(strings.Join([]string{d[:8], d[8:12], d[12:16], d[16:20], d[20:32]}, "-"))
}

func nodeName(i int) string { return fmt.Sprintf("ip-10-0-%d-%d.compute.internal", i/250, i%250) }

func namespaceOf(pod int) string { return fmt.Sprintf("team-%02d", pod/podsPerNamespace) }

func amounts(cpu, memory string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
}

func newNode(name, pool string, zone int) *corev1.Node {
	node := sim.Node(name, fmt.Sprint("zone-", zone%3))
	node.UID, node.CreationTimestamp = uidOf(name), epoch
	node.Status.Allocatable[corev1.ResourceCPU] = resource.MustParse("16")
	for key, value := range map[string]string{
		"pool": pool, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64", corev1.LabelTopologyRegion: "region-1",
		corev1.LabelInstanceTypeStable: "general-16", "capacity-type": "on-demand", "image": "2026.01",
	} {
		node.Labels[key] = value
	}
	return node
}

func (f *fleet) node(i int) *corev1.Node { return newNode(nodeName(i), "general", i) }

// pod returns a running pod. Each generation is a replacement under another name.
func (f *fleet) pod(i, generation int) *corev1.Pod {
	app := i / podsPerApp
	if f.apps[app] == nil {
		f.apps[app] = replicaOf(app)
	}
	pod := *f.apps[app]
	pod.Namespace, pod.UID = namespaceOf(i), uidOf(i, generation)
	pod.Name = pod.GenerateName + string(pod.UID[:4]) + fmt.Sprint(i%podsPerApp)
	pod.Spec.NodeName = nodeName(i % f.nodes)
	switch f.shape {
	case unbound, refused:
		pod.Spec.NodeName = ""
	case ofJobs:
		pod.OwnerReferences = kube.Jobs.Owner(&batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: "job-" + pod.Name, UID: uidOf(pod.Name)}})
		pod.Labels = map[string]string{batchv1.JobNameLabel: "job-" + pod.Name, batchv1.ControllerUidLabel: string(uidOf(pod.Name))}
	case running, bound:
	}
	if f.shape != running {
		pod.Annotations, pod.Status = nil, corev1.PodStatus{Phase: corev1.PodPending}
		pod.Spec = corev1.PodSpec{NodeName: pod.Spec.NodeName, Containers: []corev1.Container{{Name: "app", Image: "app"}}}
	}
	if f.shape == refused {
		pod.Status.Conditions = []corev1.PodCondition{
			{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, LastTransitionTime: metav1.Now()},
		}
	}
	if pod.Spec.Affinity != nil || f.shape != running {
		pod.Spec.Volumes = append([]corev1.Volume{kube.ClaimVolume("data", "data-"+pod.Name)}, pod.Spec.Volumes...)
	}
	return &pod
}

func replicaOf(app int) *corev1.Pod {
	name := fmt.Sprintf("service-%05d", app)
	set := name + "-" + digest(name)[:10]
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			GenerateName:      set + "-",
			CreationTimestamp: epoch,
			Labels: map[string]string{
				kb.LabelName:         name,
				kb.LabelAppComponent: "backend",
				"pod-template-hash":  digest(name)[:10],
				"version":            "1.4.2",
			},
			Annotations:     map[string]string{"checksum/config": digest(name, "config"), "prometheus.io/scrape": "true"},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: set, UID: uidOf(set), Controller: new(true)}},
		},
		Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyAlways, DNSPolicy: corev1.DNSClusterFirst, SchedulerName: corev1.DefaultSchedulerName,
			Volumes: []corev1.Volume{{Name: "config", VolumeSource: corev1.VolumeSource{
				ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}},
			}}},
		},
		Status: corev1.PodStatus{
			Phase:     corev1.PodRunning,
			HostIP:    "10.0.0.1",
			PodIP:     "10.64.0.1",
			StartTime: &epoch,
			QOSClass:  corev1.PodQOSBurstable,
		},
	}
	for _, taint := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		pod.Spec.Tolerations = append(
			pod.Spec.Tolerations,
			corev1.Toleration{
				Key:               taint,
				Operator:          corev1.TolerationOpExists,
				Effect:            corev1.TaintEffectNoExecute,
				TolerationSeconds: new(int64(300)),
			},
		)
	}
	if app%10 == 0 {
		pod.Spec.Affinity = lab.Repel(map[string]string{kb.LabelName: name}).Affinity
	}
	for _, role := range []string{"app", "proxy"} {
		container := containerOf(name, role, amounts(fmt.Sprint(50+app%20*10, "m"), fmt.Sprint(128+app%7*32, "Mi")))
		pod.Spec.Containers = append(pod.Spec.Containers, container)
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{
			Name: role, Ready: true, Started: new(true), State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: epoch}},
			Image: container.Image, ImageID: container.Image + "@sha256:" + digest(role), ContainerID: "containerd://" + digest(name, role),
			AllocatedResources: container.Resources.Requests, Resources: &container.Resources,
		})
	}
	for _, condition := range []corev1.PodConditionType{
		corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.PodReady, corev1.ContainersReady, corev1.PodScheduled,
	} {
		pod.Status.Conditions = append(
			pod.Status.Conditions,
			corev1.PodCondition{Type: condition, Status: corev1.ConditionTrue, LastTransitionTime: epoch},
		)
	}
	pod.ManagedFields = managedFields
	return pod
}

func containerOf(app, role string, requests corev1.ResourceList) corev1.Container {
	probe := &corev1.Probe{
		ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/healthz", Port: intstr.FromString("http")}},
	}
	container := corev1.Container{
		Name: role, Image: "example.com/" + app + "/" + role + ":1.4.2", Args: []string{"--config=/etc/app/config.yaml", "--log-format=json"},
		Ports:         []corev1.ContainerPort{{Name: "http", ContainerPort: int32(8080 + len(role))}},
		Resources:     corev1.ResourceRequirements{Requests: requests, Limits: amounts("2", "2Gi")},
		VolumeMounts:  []corev1.VolumeMount{{Name: "config", MountPath: "/etc/app", ReadOnly: true}},
		LivenessProbe: probe, ReadinessProbe: probe,
	}
	for i := range 16 {
		container.Env = append(container.Env, corev1.EnvVar{Name: fmt.Sprint("SERVICE_SETTING_", i), Value: digest(role, i)[:52]})
	}
	return container
}

// managedFields are as long as those that the API server writes for such a pod. A client keeps them as bytes.
var managedFields = []metav1.ManagedFieldsEntry{fieldsOf("kube-controller-manager", 3900), fieldsOf("kubelet", 900)}

func fieldsOf(manager string, length int) metav1.ManagedFieldsEntry {
	return metav1.ManagedFieldsEntry{
		Manager: manager, Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: "v1", Time: &epoch, FieldsType: "FieldsV1",
		FieldsV1: metav1.NewFieldsV1(`{"f:` + strings.Repeat("x", length) + `":{}}`),
	}
}
