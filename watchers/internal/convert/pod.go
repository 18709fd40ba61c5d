package convert

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/component-helpers/storage/ephemeral"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/store"
)

const (
	// restoreSidecar keeps a restore pod running until all its siblings have finished.
	restoreSidecar = "restore-manager"
	// scheduleContainer creates the Backups of a BackupSchedule.
	scheduleContainer = "backup-schedule"
	// AddonReleasePrefix begins the name of each Helm release that KubeBlocks installs for an Addon.
	AddonReleasePrefix = "kb-addon-"
)

// noFootprint is the spec of a bystander that is in no pod's way.
var noFootprint = new(store.PodSpec)

func (c *Converter) pod(pod *corev1.Pod) *store.Pod {
	fact := &store.Pod{
		Meta:   metaOf(&pod.ObjectMeta),
		Node:   c.shareName(pod.Spec.NodeName),
		Phase:  corev1.PodPhase(c.shareName(string(pod.Status.Phase))),
		Claims: claimsOf(pod),
	}
	fact.Namespace = c.shareName(fact.Namespace)
	packNames(fact)
	owner := ownerOf(&pod.ObjectMeta)
	fact.Controller = c.controllers.Matches(labels.Set(pod.Labels)) && !ownedBy(owner, store.KindJob)
	unrelated := !fact.Controller && isUnrelated(pod, owner)
	if unrelated && c.ForDaemon && fact.Node == "" && pod.Status.NominatedNodeName == "" {
		fact.Spec = noFootprint // its claims stay, since they show that a lost node's disk is still wanted
		return fact
	}
	fact.Labels = store.Labels(c.shareText(string(store.LabelsOf(pod.Labels))))
	if unrelated && fact.Node != "" {
		fact.Spec = c.shareSpec(footprintOf(pod))
		return fact
	}
	spec := specOf(pod)
	if ownedBy(owner, store.KindWorkload, "StatefulSet") {
		spec.Containers = containerRequestsOf(&pod.Spec)
	}
	fact.Spec = c.shareSpec(spec)
	fact.DeletedAt = deletedAt(pod)
	fact.Owner = c.shareOwner(owner, fact)
	fact.Started = hasStarted(&pod.Status)
	fact.HeldOpen = hasContainer(&pod.Spec, restoreSidecar)
	fact.StartsBackups = ownedBy(owner, store.KindJob) && hasContainer(&pod.Spec, scheduleContainer)
	for _, condition := range pod.Status.Conditions {
		switch condition.Type {
		case corev1.PodReady:
			fact.Ready = condition.Status == corev1.ConditionTrue
			if fact.Ready {
				fact.ReadySince = secondsOf(condition.LastTransitionTime)
			}
		case corev1.PodScheduled:
			refused := condition.Status == corev1.ConditionFalse && condition.Reason == corev1.PodReasonUnschedulable
			fact.Unschedulable = fact.Node == "" && refused
		}
	}
	fact.Status = c.shareStatus(c.podStatus(pod, fact.Ready))
	if fact.Node == "" {
		fact.Nominated = pod.Status.NominatedNodeName
	}
	return fact
}

func hasContainer(spec *corev1.PodSpec, name string) bool {
	return slices.ContainsFunc(spec.Containers, func(c corev1.Container) bool { return c.Name == name })
}

// deletedAt goes back from deletionTimestamp, which is when the grace period ends.
func deletedAt(pod *corev1.Pod) store.Seconds {
	if pod.DeletionTimestamp.IsZero() {
		return 0
	}
	return secondsOf(*pod.DeletionTimestamp) - store.Seconds(ptr.Deref(pod.DeletionGracePeriodSeconds, 0))
}

// lastingContainers returns the containers that run as long as the pod: its native sidecars and its own.
func lastingContainers(spec *corev1.PodSpec) []*corev1.Container {
	containers := make([]*corev1.Container, 0, len(spec.Containers))
	for i := range spec.InitContainers {
		if ptr.Deref(spec.InitContainers[i].RestartPolicy, "") == corev1.ContainerRestartPolicyAlways {
			containers = append(containers, &spec.InitContainers[i])
		}
	}
	for i := range spec.Containers {
		containers = append(containers, &spec.Containers[i])
	}
	return containers
}

func containerRequestsOf(spec *corev1.PodSpec) map[string]store.Resources {
	var requests map[string]store.Resources
	for _, container := range lastingContainers(spec) {
		put(&requests, container.Name, store.ResourcesOf(container.Resources.Requests))
	}
	return requests
}

func ownedBy(owner *store.Owner, kinds ...store.Kind) bool {
	return owner != nil && slices.Contains(kinds, owner.Kind)
}

// isUnrelated errs towards no for the pod of a Job, since not all of KubeBlocks's Jobs label their pods.
func isUnrelated(pod *corev1.Pod, owner *store.Owner) bool {
	return !ownedBy(owner, store.KindJob, store.KindRequest, store.KindWorkload, store.KindBackupRepo) &&
		!strings.HasPrefix(pod.Labels[store.LabelManagedBy], "kubeblocks") && pod.Labels[store.LabelAddon] == "" &&
		!isUnreadyAddonPod(pod)
}

// isUnreadyAddonPod knows both labels by which charts name their release.
func isUnreadyAddonPod(pod *corev1.Pod) bool {
	ofAddon := func(label string) bool { return strings.HasPrefix(pod.Labels[label], AddonReleasePrefix) }
	if !ofAddon(store.LabelCluster) && !ofAddon("release") {
		return false
	}
	ready := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
	return !ready && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
}

func pastPending(phase corev1.PodPhase) bool { return phase != "" && phase != corev1.PodPending }

// hasStarted errs towards yes, since a pod that has not started may be deleted.
func hasStarted(status *corev1.PodStatus) bool {
	ran := func(state corev1.ContainerState) bool { return state.Running != nil || state.Terminated != nil }
	started := func(c corev1.ContainerStatus) bool {
		return ran(c.State) || ran(c.LastTerminationState) || c.RestartCount > 0 || c.Ready || (c.Started != nil && *c.Started)
	}
	return pastPending(status.Phase) ||
		slices.ContainsFunc(status.InitContainerStatuses, started) ||
		slices.ContainsFunc(status.ContainerStatuses, started) ||
		slices.ContainsFunc(status.EphemeralContainerStatuses, started)
}

func claimsOf(pod *corev1.Pod) []string {
	var claims []string
	for i := range pod.Spec.Volumes {
		switch volume := &pod.Spec.Volumes[i]; {
		case volume.PersistentVolumeClaim != nil:
			claims = append(claims, volume.PersistentVolumeClaim.ClaimName)
		case volume.Ephemeral != nil:
			claims = append(claims, ephemeral.VolumeClaimName(pod, volume))
		}
	}
	return claims
}

// shareSpec returns a detached copy of a spec, the same one for equal specs.
func (c *Converter) shareSpec(spec *store.PodSpec) *store.PodSpec {
	key, err := json.Marshal(spec)
	utilruntime.Must(err)
	return c.specs.share(string(key), func() *store.PodSpec { return detached(spec, nil) })
}

// footprintOf returns the part of a pod that can stand in another's way.
func footprintOf(pod *corev1.Pod) *store.PodSpec {
	spec := &store.PodSpec{Requests: requestsOf(pod), HostPorts: hostPortsOf(&pod.Spec)}
	if terms := (&store.Policy{Affinity: pod.Spec.Affinity}).Repulsions(); len(terms) > 0 {
		spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms}}
	}
	return spec
}

// specOf leaves out spec.nodeName: on a pod that is where it was put, and not a rule.
func specOf(pod *corev1.Pod) *store.PodSpec {
	return &store.PodSpec{
		Policy: store.Policy{
			SchedulerName: pod.Spec.SchedulerName,
			NodeSelector:  pod.Spec.NodeSelector,
			Affinity:      pod.Spec.Affinity,
			Tolerations:   pod.Spec.Tolerations,
			Spread:        pod.Spec.TopologySpreadConstraints,
		},
		Requests:   requestsOf(pod),
		HostPorts:  hostPortsOf(&pod.Spec),
		Unmodelled: unmodelledOf(&pod.Spec),
	}
}

// requestsOf counts as the scheduler does: during a resize, the larger of what is asked for and what is held.
func requestsOf(pod *corev1.Pod) store.Resources {
	return store.ResourcesOf(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{
		UseStatusResources: true,
		InPlacePodLevelResourcesVerticalScalingEnabled: true,
		UseDRANodeAllocatableResourceClaimStatus:       true,
	}))
}

func hostPortsOf(spec *corev1.PodSpec) []store.HostPort {
	var ports []store.HostPort
	for _, container := range lastingContainers(spec) {
		for _, port := range container.Ports {
			taken := store.HostPort{IP: port.HostIP, Protocol: cmp.Or(port.Protocol, corev1.ProtocolTCP), Port: port.HostPort}
			if spec.HostNetwork {
				taken.Port = cmp.Or(port.HostPort, port.ContainerPort)
			}
			if taken.IP == "0.0.0.0" {
				taken.IP = ""
			}
			if taken.Port > 0 {
				ports = append(ports, taken)
			}
		}
	}
	return ports
}

// unmodelledOf names what the scheduler filters on, or a kubelet rejects for, that no fact holds.
func unmodelledOf(spec *corev1.PodSpec) []string {
	var names []string
	note := func(name string, present bool) {
		if present {
			names = append(names, name)
		}
	}
	hasRestartRules := func(c corev1.Container) bool { return len(c.RestartPolicyRules) > 0 }
	note("resourceClaims", len(spec.ResourceClaims) > 0)
	note("schedulingGates", len(spec.SchedulingGates) > 0)
	note("schedulingGroup", spec.SchedulingGroup != nil)
	note("inline volumes", slices.ContainsFunc(spec.Volumes, isAttachable))
	note("os", spec.OS != nil && spec.OS.Name != corev1.Linux)
	// These two need a feature that the node declares.
	note("restartPolicyRules", slices.ContainsFunc(slices.Concat(spec.InitContainers, spec.Containers), hasRestartRules))
	note("hostUsers", spec.HostNetwork && spec.HostUsers != nil && !*spec.HostUsers)
	return names
}

// isAttachable reports whether an inline volume counts against attach limits or can conflict with another pod's.
func isAttachable(v corev1.Volume) bool {
	return v.AWSElasticBlockStore != nil || v.AzureDisk != nil || v.AzureFile != nil || v.Cinder != nil || v.GCEPersistentDisk != nil ||
		v.ISCSI != nil || v.PortworxVolume != nil || v.RBD != nil || v.VsphereVolume != nil
}
