package differential

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const deviceClaim = "device"

var apps = []string{"db", "web", "cache"}

func (c *cluster) newPod(name string) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: pick(c, "red", "red", "red", "green", "blue"),
			Name:      name,
			Labels:    map[string]string{"app": pick(c, apps...)},
		},
		Spec: corev1.PodSpec{
			Containers: []corev1.Container{{Name: "main", Image: "none"}},
			Affinity:   new(corev1.Affinity),
		},
	}
	if c.chance(60) {
		pod.Labels["tier"] = pick(c, "1", "2")
	}
	if c.chance(80) {
		pod.Labels["rev"] = pick(c, "1", "2")
	}
	return pod
}

// sometimes gives a pod each constraint with some chance.
func (c *cluster) sometimes(pod *corev1.Pod, percent int, constraints ...func(*corev1.Pod)) {
	for _, add := range constraints {
		if c.chance(percent) {
			add(pod)
		}
	}
}

func (c *cluster) addResident(name string) {
	pod := c.newPod(name)
	pod.Spec.NodeName = c.anyNode().Name
	if c.chance(4) {
		pod.Spec.NodeName = goneNode
	} else {
		c.sometimes(pod, 45, c.mountSoundClaim)
	}
	c.sometimes(pod, 35, c.request, c.takePort)
	c.sometimes(pod, 14, c.repel)
	if c.chance(8) {
		pod.Status.Phase = pick(c, corev1.PodSucceeded, corev1.PodFailed)
	}
	c.residents = append(c.residents, resident{Pod: pod, terminating: pod.Status.Phase == "" && c.chance(12), relabelled: c.chance(25)})
}

// addNominee gives it no anti-affinity. berth always heeds a nominated pod's; the scheduler does only if some other
// inter-pod rule concerns the pod that it is placing.
func (c *cluster) addNominee(name string) {
	pod := c.newPod(name)
	c.sometimes(pod, 50, c.request, c.takePort, c.mountSoundClaim)
	pod.Status.NominatedNodeName = c.anyNode().Name
	c.nominees = append(c.nominees, pod)
}

// addProbe takes the constraints in turn, so that each is tried in every cluster, and mixes in a few others.
func (c *cluster) addProbe(name string, turn int) {
	pod := c.newPod(name)
	common := []func(*corev1.Pod){c.chooseNodes, c.request, c.takePort, c.attract, c.repel, c.spread, c.mountSoundClaim, c.shareClaim}
	turns := slices.Concat(common, common, common,
		[]func(*corev1.Pod){c.attract, c.repel, c.spread, c.spread, c.spread, c.spread, c.askForDevice})
	turns = slices.Concat(turns, c.waitingClaims(), c.brokenClaims())
	turns[turn%len(turns)](pod)
	c.sometimes(pod, 6, common...)
	c.sometimes(pod, 55, c.tolerate)
	c.probes = append(c.probes, pod)
}

func (c *cluster) chooseNodes(pod *corev1.Pod) {
	if c.chance(35) {
		pod.Spec.NodeSelector = pick(c, map[string]string{zone: pick(c, zones...)}, map[string]string{rack: pick(c, "1", "2")})
	}
	if pod.Spec.NodeSelector == nil || c.chance(20) {
		pod.Spec.Affinity.NodeAffinity = &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: c.nodeSelector()}
	}
}

func (c *cluster) tolerate(pod *corev1.Pod) {
	pod.Spec.Tolerations = some(c, []corev1.Toleration{
		{Operator: corev1.TolerationOpExists},
		{Operator: corev1.TolerationOpExists, Effect: c.taintEffect()},
		{Operator: corev1.TolerationOpExists, Key: pick(c, "pool", "spot", corev1.TaintNodeUnschedulable)},
		{Key: pick(c, "pool", "spot"), Value: pick(c, "db", "web"), Effect: pick(c, "", c.taintEffect())},
	}...)
}

func (c *cluster) resources() corev1.ResourceRequirements {
	asked := corev1.ResourceRequirements{Requests: corev1.ResourceList{}}
	names := []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage, gpu}
	for _, name := range some(c, names...) {
		switch name {
		case corev1.ResourceCPU:
			asked.Requests[name] = c.amount("500m", "1", "2")
		case gpu:
			asked.Requests[name] = c.amount("1")
			asked.Limits = corev1.ResourceList{name: asked.Requests[name]}
		default:
			asked.Requests[name] = c.amount("1Gi", "2Gi")
		}
	}
	return asked
}

func (c *cluster) request(pod *corev1.Pod) {
	pod.Spec.Containers[0].Resources, pod.Spec.InitContainers = c.resources(), nil
	if c.chance(15) {
		pod.Spec.InitContainers = append(pod.Spec.InitContainers,
			corev1.Container{Name: "sidecar", Image: "none", Resources: c.resources(), RestartPolicy: new(corev1.ContainerRestartPolicyAlways)})
	}
	if c.chance(15) {
		pod.Spec.InitContainers = append(pod.Spec.InitContainers, corev1.Container{Name: "init", Image: "none", Resources: c.resources()})
	}
}

func (c *cluster) takePort(pod *corev1.Pod) {
	pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{
		ContainerPort: 80, HostPort: pick[int32](c, 80, 80, 80, 81),
		HostIP:   pick(c, "", "0.0.0.0", "192.0.2.1", "192.0.2.2"),
		Protocol: pick(c, "", corev1.ProtocolTCP, corev1.ProtocolUDP),
	}}
}

// askForDevice asks for one that no node has, so the scheduler refuses what berth cannot prove.
func (c *cluster) askForDevice(pod *corev1.Pod) {
	pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "device", ResourceClaimName: new(deviceClaim)}}
}

func where(key string, operator metav1.LabelSelectorOperator, values ...string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: key, Operator: operator, Values: values}}}
}

func (c *cluster) podSelector(pod *corev1.Pod) *metav1.LabelSelector {
	own := map[string]string{"app": pod.Labels["app"]}
	switch {
	case c.chance(3):
		return nil
	case c.chance(5):
		return new(metav1.LabelSelector)
	case c.chance(35):
		return &metav1.LabelSelector{MatchLabels: own}
	}
	return pick(c,
		&metav1.LabelSelector{MatchLabels: map[string]string{"app": pick(c, apps...), "tier": pick(c, "1", "2")}},
		&metav1.LabelSelector{MatchLabels: own, MatchExpressions: where("tier", metav1.LabelSelectorOpExists).MatchExpressions},
		where("app", metav1.LabelSelectorOpIn, some(c, apps...)...),
		where("tier", metav1.LabelSelectorOpNotIn, "1"),
		where("tier", metav1.LabelSelectorOpDoesNotExist))
}

func (c *cluster) terms(pod *corev1.Pod) []corev1.PodAffinityTerm {
	terms := make([]corev1.PodAffinityTerm, pick(c, 1, 1, 1, 2))
	for i := range terms {
		term := &terms[i]
		term.LabelSelector, term.TopologyKey = c.podSelector(pod), pick(c, host, host, zone, rack)
		if c.chance(20) {
			term.Namespaces = some(c, "red", "green", "blue")
		}
		if c.chance(25) {
			term.NamespaceSelector = pick(c,
				new(metav1.LabelSelector),
				&metav1.LabelSelector{MatchLabels: map[string]string{"env": pick(c, "live", "test")}},
				where("env", metav1.LabelSelectorOpNotIn, "test"),
				where(corev1.LabelMetadataName, metav1.LabelSelectorOpIn, some(c, "red", "green", "blue")...))
		}
		switch {
		case term.LabelSelector == nil:
		case c.chance(25):
			term.MatchLabelKeys = []string{"rev"}
		case c.chance(20):
			term.MismatchLabelKeys = []string{"rev"}
		}
	}
	return terms
}

func (c *cluster) attract(pod *corev1.Pod) {
	pod.Spec.Affinity.PodAffinity = &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: c.terms(pod)}
}

func (c *cluster) repel(pod *corev1.Pod) {
	pod.Spec.Affinity.PodAntiAffinity = &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: c.terms(pod)}
}

func (c *cluster) spread(pod *corev1.Pod) {
	policy := func() *corev1.NodeInclusionPolicy {
		return pick(c, nil, new(corev1.NodeInclusionPolicyHonor), new(corev1.NodeInclusionPolicyIgnore))
	}
	pod.Spec.TopologySpreadConstraints = nil
	for _, key := range some(c, host, zone, zone, rack) {
		rule := corev1.TopologySpreadConstraint{
			MaxSkew: pick[int32](c, 1, 1, 1, 2), TopologyKey: key, LabelSelector: c.podSelector(pod), WhenUnsatisfiable: corev1.DoNotSchedule,
			NodeAffinityPolicy: policy(), NodeTaintsPolicy: policy(),
		}
		if c.chance(10) {
			rule.WhenUnsatisfiable = corev1.ScheduleAnyway
		} else if c.chance(25) {
			rule.MinDomains = new(pick[int32](c, 2, 3, 4))
		}
		if rule.LabelSelector != nil && c.chance(25) {
			rule.MatchLabelKeys = []string{"rev"}
		}
		pod.Spec.TopologySpreadConstraints = append(pod.Spec.TopologySpreadConstraints, rule)
	}
	c.sometimes(pod, 25, c.chooseNodes)
}
