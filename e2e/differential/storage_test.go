package differential

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	volumehelper "k8s.io/component-helpers/storage/volume"
)

const (
	// diskDriver has attach limits, and localDriver publishes its capacity.
	diskDriver  = "disk.example.com"
	localDriver = "local.example.com"

	diskClass      = "disk"
	zonalClass     = "zonal"
	localClass     = "local"
	immediateClass = "immediate"
	// Neither has a provisioner. staticClass has no volumes, and stockedClass has Available ones.
	staticClass  = "static"
	stockedClass = "stocked"

	// holdFinalizer marks a claim that is to be terminating.
	holdFinalizer = "example.com/hold"
)

func (c *cluster) addClasses() {
	add := func(name, provisioner string, mode storagev1.VolumeBindingMode, allowed ...corev1.TopologySelectorTerm) {
		c.classes = append(c.classes, &storagev1.StorageClass{
			ObjectMeta: metav1.ObjectMeta{Name: name}, Provisioner: provisioner, VolumeBindingMode: &mode, AllowedTopologies: allowed,
		})
	}
	type allowed = []corev1.TopologySelectorLabelRequirement
	const waiting = storagev1.VolumeBindingWaitForFirstConsumer
	add(diskClass, diskDriver, waiting)
	add(localClass, localDriver, waiting)
	add(immediateClass, diskDriver, storagev1.VolumeBindingImmediate)
	add(staticClass, volumehelper.NotSupportedProvisioner, waiting)
	add(stockedClass, volumehelper.NotSupportedProvisioner, waiting)
	add(zonalClass, diskDriver, waiting,
		corev1.TopologySelectorTerm{MatchLabelExpressions: allowed{{Key: zone, Values: []string{pick(c, zones...)}}}},
		corev1.TopologySelectorTerm{MatchLabelExpressions: allowed{{Key: zone, Values: some(c, zones...)}, {Key: rack, Values: []string{"1"}}}})

	c.drivers = []*storagev1.CSIDriver{
		{ObjectMeta: metav1.ObjectMeta{Name: diskDriver}},
		{ObjectMeta: metav1.ObjectMeta{Name: localDriver}, Spec: storagev1.CSIDriverSpec{StorageCapacity: new(true)}},
	}
	for _, node := range c.nodes {
		here := &metav1.LabelSelector{MatchLabels: map[string]string{host: node.Labels[host]}}
		capacity := &storagev1.CSIStorageCapacity{
			ObjectMeta:       metav1.ObjectMeta{Namespace: "blue", Name: node.Name},
			StorageClassName: pick(c, localClass, localClass, localClass, diskClass),
			NodeTopology:     pick(c, here, here, here, here, nil, where(zone, metav1.LabelSelectorOpIn, pick(c, zones...))),
			Capacity:         new(c.amount("1Gi", "2Gi", "4Gi")),
		}
		if c.chance(25) {
			capacity.MaximumVolumeSize = new(c.amount("1Gi", "2Gi"))
		}
		c.capacities = append(c.capacities, capacity)
		if c.chance(35) {
			c.attach(c.addVolume(), node.Name)
		}
		for range c.IntN(4) {
			c.addOffer(node)
		}
	}
}

// addOffer adds an Available volume, most often on one node.
func (c *cluster) addOffer(node *corev1.Node) {
	volume := c.addVolume()
	volume.Labels, volume.Status.Phase, volume.Spec.StorageClassName = nil, corev1.VolumeAvailable, stockedClass
	volume.Spec.PersistentVolumeSource = corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: "/" + volume.Name}}
	volume.Spec.Capacity[corev1.ResourceStorage] = c.amount("1Gi", "2Gi", "3Gi", "4Gi")
	hosts := []string{node.Labels[host]}
	switch c.IntN(10) {
	case 0:
		hosts = append(hosts, c.anyNode().Labels[host])
	case 1:
		volume.Spec.VolumeMode = new(corev1.PersistentVolumeBlock)
	case 2:
		volume.Spec.ClaimRef = &corev1.ObjectReference{Namespace: "blue", Name: "another"}
	case 3:
		volume.Status.Phase = corev1.VolumeReleased
	case 4, 5:
		volume.Spec.AccessModes = append(volume.Spec.AccessModes, corev1.ReadWriteMany)
	}
	volume.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchExpressions: []corev1.NodeSelectorRequirement{{Key: host, Operator: corev1.NodeSelectorOpIn, Values: hosts}},
	}}}}
}

// mountStockedClaims gives a pod's claims different sizes, since the scheduler takes equal ones in no fixed order.
func (c *cluster) mountStockedClaims(pod *corev1.Pod) {
	c.matched[pod.Name] = true
	for _, size := range pick(c, []string{"1Gi"}, []string{"3Gi"}, []string{"2Gi", "1Gi"}) {
		claim := c.mountNewClaim(pod, stockedClass)
		claim.Spec.Resources.Requests[corev1.ResourceStorage] = c.amount(size)
		claim.Spec.AccessModes[0] = pick(c, corev1.ReadWriteOnce, corev1.ReadWriteOnce, corev1.ReadWriteOnce, corev1.ReadWriteMany)
	}
}

func (c *cluster) attach(volume *corev1.PersistentVolume, node string) {
	c.attachments = append(c.attachments, &storagev1.VolumeAttachment{
		ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("attachment-", len(c.attachments))},
		Spec: storagev1.VolumeAttachmentSpec{
			Attacher: volume.Spec.CSI.Driver, NodeName: node, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &volume.Name},
		},
	})
}

// addVolume gives it no class, so that no waiting claim can take it.
func (c *cluster) addVolume() *corev1.PersistentVolume {
	name := fmt.Sprint("volume-", len(c.volumes))
	volume := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeSpec{
			Capacity:    corev1.ResourceList{corev1.ResourceStorage: c.amount("4Gi")},
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			PersistentVolumeSource: corev1.PersistentVolumeSource{
				CSI: &corev1.CSIPersistentVolumeSource{Driver: pick(c, diskDriver, diskDriver, localDriver), VolumeHandle: name},
			},
		},
	}
	tie := func(key string, values ...string) {
		volume.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}},
		}}}}
	}
	switch c.IntN(8) {
	case 0:
		tie(host, c.anyNode().Labels[host])
	case 1:
		tie(zone, some(c, zones...)...)
	case 2, 3:
		volume.Labels = map[string]string{pick(c, zone, corev1.LabelFailureDomainBetaZone): pick(c, "a", "b", "a__c", "b__c")}
	}
	c.volumes = append(c.volumes, volume)
	return volume
}

func mount(pod *corev1.Pod, claim string) {
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{
		Name:         fmt.Sprint("mount-", len(pod.Spec.Volumes)),
		VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}},
	})
}

func (c *cluster) mountNewClaim(pod *corev1.Pod, class string) *corev1.PersistentVolumeClaim {
	claim := &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: fmt.Sprint("claim-", len(c.claims)), Annotations: map[string]string{}},
		Spec: corev1.PersistentVolumeClaimSpec{
			StorageClassName: &class,
			AccessModes:      []corev1.PersistentVolumeAccessMode{pick(c, corev1.ReadWriteOnce, corev1.ReadWriteMany, corev1.ReadWriteOncePod)},
			Resources: corev1.VolumeResourceRequirements{
				Requests: corev1.ResourceList{corev1.ResourceStorage: c.amount("1Gi", "2Gi", "3Gi")},
			},
		},
	}
	c.claims = append(c.claims, claim)
	mount(pod, claim.Name)
	return claim
}

func bind(claim *corev1.PersistentVolumeClaim, volume string) {
	claim.Spec.VolumeName, claim.Annotations[volumehelper.AnnBindCompleted] = volume, "yes"
}

func (c *cluster) mountSoundClaim(pod *corev1.Pod) {
	claim := c.mountNewClaim(pod, diskClass)
	if c.chance(20) {
		return
	}
	volume := c.addVolume()
	bind(claim, volume.Name)
	if pod.Spec.NodeName != "" && c.chance(50) {
		c.attach(volume, pod.Spec.NodeName)
	} else if c.chance(30) {
		c.attach(volume, c.anyNode().Name)
	}
}

// shareClaim mounts a claim of a resident or a nominee, from whichever namespace.
func (c *cluster) shareClaim(pod *corev1.Pod) {
	others := slices.Clone(c.nominees)
	for _, r := range c.residents {
		others = append(others, r.Pod)
	}
	others = slices.DeleteFunc(others, func(other *corev1.Pod) bool {
		return len(other.Spec.Volumes) == 0 || len(pod.Spec.Volumes) > 0 && other.Namespace != pod.Namespace
	})
	if len(others) > 0 {
		other := pick(c, others...)
		pod.Namespace = other.Namespace
		mount(pod, other.Spec.Volumes[0].PersistentVolumeClaim.ClaimName)
	}
}

func (c *cluster) waitingClaims() []func(*corev1.Pod) {
	of := func(class string) func(*corev1.Pod) { return func(pod *corev1.Pod) { c.mountNewClaim(pod, class) } }
	selected := func(pod *corev1.Pod) {
		c.mountNewClaim(pod, pick(c, diskClass, localClass, zonalClass)).Annotations[volumehelper.AnnSelectedNode] = c.anyNode().Name
	}
	two := func(pod *corev1.Pod) {
		c.mountNewClaim(pod, pick(c, diskClass, localClass))
		c.mountSoundClaim(pod)
	}
	return []func(*corev1.Pod){
		of(diskClass), of(zonalClass), of(zonalClass), of(localClass), of(localClass), selected, two, two, c.shareClaim,
		c.mountStockedClaims, c.mountStockedClaims,
	}
}

func (c *cluster) brokenClaims() []func(*corev1.Pod) {
	missing := func(pod *corev1.Pod) {
		switch c.IntN(4) {
		case 0:
			mount(pod, "absent")
		case 1:
			bind(c.mountNewClaim(pod, diskClass), "absent")
		case 2:
			c.mountNewClaim(pod, diskClass).Finalizers = []string{holdFinalizer}
		default:
			claim := c.mountNewClaim(pod, diskClass)
			bind(claim, c.addVolume().Name)
			claim.Status.Phase = corev1.ClaimLost
		}
	}
	unbound := func(pod *corev1.Pod) {
		if claim := c.mountNewClaim(pod, pick(c, "", immediateClass, diskClass)); *claim.Spec.StorageClassName == diskClass {
			claim.Spec.VolumeName = c.addVolume().Name
		}
	}
	return []func(*corev1.Pod){
		missing, unbound,
		func(pod *corev1.Pod) { c.mountNewClaim(pod, "absent") },
		func(pod *corev1.Pod) { c.mountNewClaim(pod, staticClass) },
	}
}
