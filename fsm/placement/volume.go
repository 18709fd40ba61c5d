package placement

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/berth/berth/store"
)

// mount is one of the pod's claims, with its volume if it is bound and its class if it is not. Any may be missing.
type mount struct {
	key    store.Key
	claim  *store.Claim
	volume *store.Volume
	class  *store.StorageClass
}

func (m mount) waitsForPod() bool {
	return m.class != nil && m.class.WaitsForPod && m.claim.Volume == ""
}

func (m mount) provisionsForPod() bool { return m.waitsForPod() && m.class.Dynamic() }

func (p *probe) filterVolumes() {
	var mounts []mount
	for _, claim := range slices.Compact(slices.Sorted(slices.Values(p.pod.Claims))) {
		m := mount{key: store.Key{Kind: store.KindClaim, Namespace: p.pod.Namespace, Name: claim}, claim: p.Claim(p.pod.Namespace, claim)}
		switch {
		case m.claim == nil:
		case m.claim.Bound:
			m.volume = p.volumeIn(p.snap, m.claim.Volume)
		case m.claim.Class != "":
			m.class = store.Get[*store.StorageClass](p.snap, "", m.claim.Class)
		}
		mounts = append(mounts, m)
	}
	each := func(checks ...func(mount)) {
		for _, check := range checks {
			for _, m := range mounts {
				check(m)
			}
		}
	}
	each(p.claimExists, p.classExists, p.claimBinds, p.classProvisions)
	each(p.volumeReaches, p.claimNotSelectedElsewhere, p.classAllows)
	p.filterSupplies(mounts)
	p.filterAttachLimits(mounts)
	each(p.claimNotInUse, p.claimNotAttachedElsewhere)
}

func (p *probe) blockOnClaim(reason Reason, m mount, because string, applies func(*store.Node) bool) {
	p.block(Blocker{Reason: reason, Summary: "cannot mount the claim " + m.key.Name + ", " + because, Object: m.key}, applies)
}

func (p *probe) claimExists(m mount) {
	switch {
	case m.claim == nil:
		p.blockOnClaim(ClaimMissing, m, "which does not exist", everywhere)
	case m.claim.Deleting:
		p.blockOnClaim(ClaimMissing, m, "which is being deleted", everywhere)
	case m.claim.Lost:
		p.blockOnClaim(ClaimMissing, m, "which has lost its volume "+m.claim.Volume, everywhere)
	case m.claim.Bound && m.volume == nil:
		p.blockOnClaim(ClaimMissing, m, "whose volume "+m.claim.Volume+" does not exist", everywhere)
	}
}

func (m mount) lacksClass() bool {
	return m.claim != nil && !m.claim.Bound && m.claim.Volume == "" && m.claim.Class != "" && m.class == nil
}

func (p *probe) classExists(m mount) {
	if m.lacksClass() {
		p.block(Blocker{
			Reason: ClassMissing, Object: store.Key{Kind: store.KindStorageClass, Name: m.claim.Class},
			Summary: "cannot mount the claim " + m.key.Name + ", whose StorageClass " + m.claim.Class + " does not exist",
		}, everywhere)
	}
}

func (p *probe) claimBinds(m mount) {
	if m.claim != nil && !m.claim.Bound && !m.claim.Lost && !m.lacksClass() && !m.waitsForPod() {
		p.blockOnClaim(ClaimUnbound, m, "which should have bound without waiting for a pod", everywhere)
	}
}

func (p *probe) classProvisions(m mount) {
	if m.waitsForPod() && p.lacksAnyVolume(m) {
		p.block(Blocker{
			Reason: StaticVolume, Object: m.key,
			Summary: "is not proven to have a volume for the claim " + m.key.Name +
				", which needs an existing one of the StorageClass " + m.class.Name,
		}, everywhere)
	}
}

// volumeReaches also holds a node to an affinity on metadata.name, which the scheduler overlooks.
func (p *probe) volumeReaches(m mount) {
	if m.volume == nil {
		return
	}
	elsewhere := func(where string) Blocker {
		return Blocker{
			Reason: VolumeElsewhere, Object: store.KeyOf(m.volume),
			Summary: "cannot reach the volume " + m.volume.Name + " of the claim " + m.key.Name + ", which needs " + where,
		}
	}
	if affinity := m.volume.Affinity; affinity != nil {
		if selector, err := nodeaffinity.NewNodeSelector(affinity); err != nil {
			p.cannotCheck("the invalid node affinity of the volume " + m.volume.Name)
		} else {
			p.block(elsewhere(describeNodes(affinity)), func(node *store.Node) bool { return !selector.Match(p.asAPINode(node)) })
		}
	}
	for key, list := range m.volume.Zones.All() {
		zones := strings.Split(list, zoneSeparator)
		if slices.Contains(zones, "") {
			continue // as the scheduler does
		}
		p.block(elsewhere(describeRequirement(key, string(metav1.LabelSelectorOpIn), zones)), func(node *store.Node) bool {
			_, zone, labelled := topologyLabel(node, key)
			return (!labelled || !slices.Contains(zones, zone)) && inAnyZone(node)
		})
	}
}

// MayReach is false only if a volume's node affinity rules a node out.
func MayReach(node *store.Node, volume *store.Volume) bool {
	if volume.Affinity == nil {
		return true
	}
	selector, err := nodeaffinity.NewNodeSelector(volume.Affinity)
	return err != nil || selector.Match(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: node.Labels}})
}

// zoneSeparator joins the zones of a volume that spans several.
const zoneSeparator = "__"

// inAnyZone is false in a cluster without zones, where the scheduler ignores those of volumes.
func inAnyZone(node *store.Node) bool {
	for _, key := range [...]string{
		corev1.LabelTopologyZone, corev1.LabelTopologyRegion, corev1.LabelFailureDomainBetaZone, corev1.LabelFailureDomainBetaRegion,
	} {
		if _, labelled := node.Labels[key]; labelled {
			return true
		}
	}
	return false
}

// topologyLabel looks up a node's label, under its present name if the node lacks the deprecated one.
func topologyLabel(node *store.Node, key string) (foundKey, value string, labelled bool) {
	if _, labelled = node.Labels[key]; !labelled {
		switch key {
		case corev1.LabelFailureDomainBetaZone:
			key = corev1.LabelTopologyZone
		case corev1.LabelFailureDomainBetaRegion:
			key = corev1.LabelTopologyRegion
		}
	}
	value, labelled = node.Labels[key]
	return key, value, labelled
}

func (p *probe) claimNotSelectedElsewhere(m mount) {
	if m.waitsForPod() && m.claim.SelectedNode != "" {
		p.blockOnClaim(ClaimSelected, m, "whose volume is being made for the node "+m.claim.SelectedNode,
			func(node *store.Node) bool { return node.Name != m.claim.SelectedNode })
	}
}

func (p *probe) classAllows(m mount) {
	if !m.provisionsForPod() || len(m.class.AllowedTopologies) == 0 {
		return
	}
	allowed := allowedNodes(m.class)
	selector, err := nodeaffinity.NewNodeSelector(allowed)
	if err != nil {
		p.cannotCheck("the invalid allowedTopologies of the StorageClass " + m.class.Name)
		return
	}
	p.block(Blocker{
		Reason: ClassTopology, Object: store.KeyOf(m.class),
		Summary: "cannot get a volume for the claim " + m.key.Name + " from the StorageClass " + m.class.Name +
			", which allows only " + describeNodes(allowed),
	}, func(node *store.Node) bool { return !selector.Match(p.asAPINode(node)) })
}

func allowedNodes(class *store.StorageClass) *corev1.NodeSelector {
	allowed := &corev1.NodeSelector{NodeSelectorTerms: make([]corev1.NodeSelectorTerm, len(class.AllowedTopologies))}
	for i, topology := range class.AllowedTopologies {
		term := &allowed.NodeSelectorTerms[i]
		for _, r := range topology.MatchLabelExpressions {
			requirement := corev1.NodeSelectorRequirement{Key: r.Key, Operator: corev1.NodeSelectorOpIn, Values: r.Values}
			term.MatchExpressions = append(term.MatchExpressions, requirement)
		}
	}
	return allowed
}

// users returns the other pods that mount a claim and occupy a node. The scheduler counts no nominated pod here.
func (p *probe) users(m mount) []*store.Pod {
	var users []*store.Pod
	for other := range p.snap.PodsMounting(m.key.Namespace, m.key.Name) {
		if !p.replaced(other) {
			users = append(users, other)
		}
	}
	for other := range p.added(p.settled.mounting[name{m.key.Namespace, m.key.Name}]) {
		if other.Namespace == m.key.Namespace && slices.Contains(other.Claims, m.key.Name) {
			users = append(users, other)
		}
	}
	return sortPods(slices.DeleteFunc(users, func(other *store.Pod) bool { return !other.Occupies() }))
}

// blockOnUsers adds a blocker that names those of a claim's users that are in the way on a node.
func (p *probe) blockOnUsers(reason Reason, m mount, because string, inTheWay func(user *store.Pod, node *store.Node) bool) {
	users := p.users(m)
	if len(users) == 0 {
		return
	}
	summary := "cannot mount the claim " + m.key.Name + ", " + because
	p.filters = append(p.filters, func(node *store.Node, found []Blocker) []Blocker {
		pods, harmless := users, func(user *store.Pod) bool { return !inTheWay(user, node) }
		if slices.ContainsFunc(users, harmless) {
			pods = slices.DeleteFunc(slices.Clone(users), harmless)
		}
		if len(pods) == 0 {
			return found
		}
		return append(found, Blocker{Reason: reason, Summary: summary, Object: m.key, Pods: pods})
	})
}

func (m mount) has(mode corev1.PersistentVolumeAccessMode) bool {
	return m.claim != nil && slices.Contains(m.claim.AccessModes, mode)
}

func (p *probe) claimNotInUse(m mount) {
	if m.has(corev1.ReadWriteOncePod) {
		p.blockOnUsers(ClaimInUse, m, "which is ReadWriteOncePod and in use",
			func(*store.Pod, *store.Node) bool { return true })
	}
}

func (p *probe) claimNotAttachedElsewhere(m mount) {
	if m.has(corev1.ReadWriteOnce) && !m.has(corev1.ReadWriteMany) && !m.has(corev1.ReadOnlyMany) {
		p.blockOnUsers(AttachedElsewhere, m, "which is ReadWriteOnce and in use on another node",
			func(user *store.Pod, node *store.Node) bool { return user.Node != node.Name })
	}
}
