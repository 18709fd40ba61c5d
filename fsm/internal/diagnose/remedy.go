package diagnose

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// maxRemediesTried bounds the sets of nodes on which a remedy is tried.
const maxRemediesTried = 8

// Remedy is all that a person must do for a pod to fit one node. It has been applied to the snapshot, and the pod fitted.
type Remedy struct {
	Node *store.Node
	// Steps are imperative clauses, and Commands carry out some of them.
	Steps    []model.Phrase
	Commands []model.Command
	// Tolerations are those that the pod must be given.
	Tolerations []corev1.Toleration
}

// trial is a remedy while it is being put together: the node, the pod and the world as the steps so far leave them.
type trial struct {
	Remedy
	original Unschedulable
	node     store.Node
	pod      *store.Pod
	world    placement.World
	// cleared are the blockers that a step removes by its very words, such as making room in a storage pool.
	cleared []placement.Reason
}

// Remedy returns what would let the pod onto the nearest node that can be mended, if there is one.
func (u Unschedulable) Remedy() (Remedy, bool) {
	for _, set := range lists.First(u.sets, maxRemediesTried) {
		// Nodes that the pod may not use share a set whatever else they lack, so the one with least against it is tried.
		fit := slices.MinFunc(set.fits, func(a, b placement.Fit) int { return cost(a) - cost(b) })
		if remedy, works := u.RemedyOn(fit); works {
			return remedy, true
		}
	}
	return Remedy{}, false
}

func cost(fit placement.Fit) int {
	const beyondMending = 1000
	if slices.ContainsFunc(fit.Blockers, view.Is(placement.VolumeElsewhere)) {
		return beyondMending
	}
	return len(fit.Blockers)
}

// RemedyOn returns what would let the pod onto one node, if anything would.
func (u Unschedulable) RemedyOn(fit placement.Fit) (Remedy, bool) {
	t := &trial{Remedy: Remedy{Node: fit.Node}, original: u, node: *fit.Node, pod: u.Pod, world: u.world}
	for _, b := range fit.Blockers {
		if !t.mend(b) {
			return Remedy{}, false
		}
	}
	left := u.view.Check(t.world.WithNode(&t.node), t.pod, t.node.Name).Blockers
	return t.Remedy, len(t.Steps) > 0 && lists.Every(left, view.Is(t.cleared...))
}

func (t *trial) step(step model.Phrase) { t.Steps = append(t.Steps, step) }

// mend adds the step that removes a blocker. It reports false if there is none that berth would advise.
func (t *trial) mend(b placement.Blocker) bool {
	switch b.Reason {
	case placement.NodeSelector:
		t.step(wording.WidenSelector)
		t.pod = view.WithSpec(t.pod, allowAnyNode)
	case placement.NodeCordoned:
		t.step(wording.Uncordon)
		t.Commands = append(t.Commands, kubectl.Uncordon(t.Node))
		t.node.Cordoned = false
		t.untaint(&corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	case placement.NodeNotReady:
		t.step(wording.BringNodeBack)
		t.node.Ready = true
	case placement.Taint:
		return t.mendTaint(b.Taint)
	case placement.Insufficient:
		return t.makeRoom(b)
	case placement.HostPort, placement.ClaimInUse, placement.AttachedElsewhere:
		if slices.ContainsFunc(b.Pods, kubeblocks.IsDatabasePod) {
			return false
		}
		t.step(wording.StopHolder{Namespace: t.pod.Namespace, Pods: b.Pods})
		t.world = t.world.Without(b.Pods...)
	case placement.StorageCapacity:
		t.step(wording.MakeStorageRoom{Class: b.Object.Name})
		t.cleared = append(t.cleared, b.Reason)
	case placement.AttachLimit:
		t.step(wording.FreeAttachment)
		t.cleared = append(t.cleared, b.Reason)
	case placement.PodAffinity, placement.PodAntiAffinity, placement.TopologySpread, placement.RepelledByPod:
		return t.relax(b)
	default:
		return false
	}
	return true
}

func allowAnyNode(spec *store.PodSpec) {
	spec.NodeName, spec.NodeSelector = "", nil
	if spec.Affinity != nil {
		spec.Affinity = &corev1.Affinity{PodAffinity: spec.Affinity.PodAffinity, PodAntiAffinity: spec.Affinity.PodAntiAffinity}
	}
}

func (t *trial) untaint(taint *corev1.Taint) {
	t.node.Taints = lists.Filter(t.node.Taints, func(other corev1.Taint) bool { return !other.MatchTaint(taint) })
}

func (t *trial) mendTaint(taint *corev1.Taint) bool {
	switch {
	case SaysLeaving(taint) || reservesControlPlane(taint):
		return false
	case !SaysState(taint):
		t.step(wording.TolerateTaint{Taint: taint})
		t.Tolerations = append(t.Tolerations, Exactly(taint))
		t.pod = view.Tolerating(t.pod, []corev1.Toleration{Exactly(taint)})
		return true
	case t.Node.Ready:
		t.step(wording.MendCondition{Taint: taint})
	}
	t.untaint(taint)
	return true
}

// makeRoom empties the node, which helps only if it is large enough. One of the pod's own replicas is never in question.
func (t *trial) makeRoom(b placement.Blocker) bool {
	if strings.HasPrefix(b.Short, string(corev1.ResourcePods)+":") {
		t.step(wording.FreePodSlot)
		t.cleared = append(t.cleared, b.Reason)
		return true
	}
	empty := t.node
	empty.Name = "an empty " + t.node.Name
	tooSmall := slices.ContainsFunc(t.original.view.Check(t.world.WithNode(&empty), t.pod, empty.Name).Blockers, view.Is(b.Reason))
	t.step(wording.MakeRoom{Lack: b, NodeTooSmall: tooSmall})
	t.cleared = append(t.cleared, b.Reason)
	return true
}

// relax drops the inter-pod rule of a blocker, unless that lets every copy of the data onto one machine.
func (t *trial) relax(b placement.Blocker) bool {
	if t.original.gathersEveryCopy(b) {
		return false
	}
	if b.Reason != placement.RepelledByPod {
		isPeer := func(other *store.Pod) bool { return sameOwner(other, t.pod) && kubeblocks.IsDatabasePod(other) }
		t.step(wording.RelaxRule{PartsReplicas: slices.ContainsFunc(b.Pods, isPeer)})
		t.pod = view.WithSpec(t.pod, func(spec *store.PodSpec) { dropRule(spec, b) })
		return true
	}
	if !slices.ContainsFunc(b.Pods, func(other *store.Pod) bool { return sameOwner(other, t.pod) }) {
		t.step(wording.NarrowRule{Namespace: t.pod.Namespace, Pods: b.Pods})
	}
	for _, other := range b.Pods {
		relaxed := view.WithSpec(other, func(spec *store.PodSpec) { spec.Affinity = nil })
		t.world = t.world.With(view.On(relaxed, other.Node))
	}
	return true
}

func sameOwner(a, b *store.Pod) bool { return a.Owner != nil && b.Owner != nil && *a.Owner == *b.Owner }

func dropRule(spec *store.PodSpec, b placement.Blocker) {
	if b.Reason == placement.TopologySpread {
		spec.Spread = nil
		return
	}
	spec.Affinity = spec.Affinity.DeepCopy()
	if b.Reason == placement.PodAffinity {
		spec.Affinity.PodAffinity = nil
	} else {
		spec.Affinity.PodAntiAffinity = nil
	}
}

// gathersEveryCopy reports whether, without a rule that keeps a replica from its peers, the scheduler could put it on
// the one node that all the others are on.
func (u Unschedulable) gathersEveryCopy(b placement.Blocker) bool {
	if !kubeblocks.IsDatabasePod(u.Pod) || b.Reason == placement.PodAffinity {
		return false
	}
	peers := kubeblocks.ReplicasOf(u.view, u.Pod).Peers
	// On this node the rule may meet only a stranger, and still be what keeps the pod from its peers on another.
	avoided := func(peer *store.Pod) bool {
		return b.Reason == placement.PodAntiAffinity && u.world.Selects(u.Pod, b.Term, peer)
	}
	isPeer := func(other *store.Pod) bool { return sameOwner(other, u.Pod) }
	if !slices.ContainsFunc(b.Pods, isPeer) && !slices.ContainsFunc(peers, avoided) {
		return false
	}
	nodes := lists.SortedUnique(lists.Map(lists.Filter(peers, view.Bound), func(peer *store.Pod) string { return peer.Node }))
	if len(nodes) != 1 {
		return false
	}
	return !slices.ContainsFunc(u.view.Check(u.world, u.Pod, nodes[0]).Blockers, view.Is(placement.VolumeElsewhere))
}

// Advice gives the steps as advice.
func (r Remedy) Advice() model.Phrase { return wording.StepsOnto{Node: r.Node, Steps: r.Steps} }

// explainByRemedies says what ties the pod down, and each of the ways out that has been seen to work.
func (u Unschedulable) explainByRemedies() model.Plan {
	p, b := u.Cause(), u.Nearest()
	switch b.Reason {
	case placement.PodAffinity, placement.PodAntiAffinity, placement.TopologySpread:
		p = p.From(wording.RuleIsOwn)
	case placement.RepelledByPod:
		p = p.From(wording.RuleOfOthers{Namespace: u.Pod.Namespace, Pods: b.Pods})
	}
	p = p.Explain(model.NeedsPerson, u.tie()).Also(u.boundTooEarly())
	remedy, mendable := u.Remedy()
	if mendable {
		p = p.Also(remedy.Advice()).Run(remedy.Commands...)
	}
	if !mendable && u.boundTooEarly() != nil {
		p = p.Run(model.Command{"kubectl", "get", "storageclasses"})
	}
	if b.Reason == placement.RepelledByPod && !kubeblocks.IsDatabasePod(u.Pod) && slices.ContainsFunc(b.Pods, kubeblocks.IsDatabasePod) {
		p = p.Also(wording.TellPodsByLabel)
	}
	newNode := u.NewNode()
	switch home := u.view.Node(u.NodeOfOwnDisk()); {
	case home != nil && home.Ready && u.view.Leaving(home) != nil && kubeblocks.IsDatabasePod(u.Pod):
		p = u.adviseLeaving(p, home, mendable)
	case newNode != nil:
		p = p.Also(wording.FitsNewNode{Node: newNode, Also: mendable})
	case !mendable:
		p = p.Also(wording.NoSimpleChange)
	}
	if view.InterPod(b) && u.gathersEveryCopy(b) {
		p = p.Also(wording.KeepRule)
	}
	return p
}
