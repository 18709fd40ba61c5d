package fsm

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// selectionFailed is the count in memory.Selected from which an unselected claim means that the provisioner gave up.
// One write proves nothing, since the informer may lag; two do, as does having seen the annotation.
const selectionFailed = 2

func selection(claim, node string) string { return claim + "@" + node }

func (m *memory) noteSelection(key string, signs int) {
	if m.Selected == nil {
		m.Selected = map[string]int{}
	}
	m.Selected[key] = signs
}

// freedBy returns the nodes where the pod's only blockers are inter-pod rules that would be met if some pods were gone.
func freedBy(world placement.World, pod *store.Pod, fits survey, absent ...*store.Pod) survey {
	near := fits.blockedOnlyBy(interPod)
	if len(near) == 0 || len(absent) == 0 {
		return nil
	}
	free := map[string]bool{}
	for _, fit := range world.Without(absent...).Diagnose(pod) {
		free[fit.Node.Name] = fit.OK()
	}
	return filter(near, func(fit placement.Fit) bool { return free[fit.Node.Name] })
}

// choices orders the nodes that a pod may be placed on: the one already chosen first, since its claims may be on
// their way there, and none on which provisioning has failed.
func (k stuck) choices(nodes survey) survey {
	claims := k.claimsOf(k.pod)
	for _, claim := range claims {
		if key := selection(claim.Name, claim.SelectedNode); claim.SelectedNode != "" && !claim.Bound {
			k.memory.noteSelection(key, selectionFailed)
		}
	}
	nodes = filter(nodes, func(fit placement.Fit) bool {
		return !slices.ContainsFunc(claims, func(claim *store.Claim) bool {
			return !claim.Bound && claim.SelectedNode == "" && k.memory.Selected[selection(claim.Name, fit.Node.Name)] >= selectionFailed
		})
	})
	if held := k.memory.Hold; held != nil && held.Pod.UID == k.pod.UID {
		if at := slices.IndexFunc(nodes, func(fit placement.Fit) bool { return fit.Node.Name == held.Node }); at > 0 {
			nodes = slices.Concat(nodes[at:at+1], nodes[:at], nodes[at+1:])
		}
	}
	return nodes
}

func provisioningFailed(d *Diagnosis, nodes survey) plan {
	return refuse(d, ProvisioningFailed, "The provisioner could not make its volume on %s; the claim's Events say why.", list(nodes.names()))
}

// place returns the next step in putting a helper pod on a proven node: select it for each waiting claim, see the
// claims bound, and bind the pod. Each step comes after a fresh proof, which also rests on the given facts.
func (k stuck) place(d *Diagnosis, fit placement.Fit, proof ...store.Fact) plan {
	node, claims := fit.Node, k.claimsOf(k.pod)
	var next *Action
	if waiting := find(claims, func(c *store.Claim) bool { return !c.Bound && c.SelectedNode == "" }); waiting != nil {
		next = newAction(SelectNode, waiting).restsOn(k.pod)
	} else if every(claims, func(c *store.Claim) bool { return c.Bound }) {
		next = newAction(Bind, k.pod).restsOn(facts(claims)...)
		next.slot = slotOf(k.pod)
	}
	if next != nil {
		next.Node = node.Name
		next.restsOn(proof...).needsRoomFor(k.pod, fit)
	}
	p := repair(d, next, []Repair{Place}, "place the pod on %s, where all else that it asks for is met", node.Name)
	p.awaits = "the provisioner to make the pod's volume on " + node.Name
	p.hold = &hold{Pod: store.RefOf(k.pod), Node: node.Name}
	return p
}

// slotOf makes each retry pod of a Job another attempt.
func slotOf(pod *store.Pod) string {
	if ownedByKind(pod.Owner, store.KindJob) {
		return pod.Owner.Name
	}
	return pod.Name
}

// needsRoomFor has the action check a pod against those that are on its node by then, less some that will have gone.
// An informer that lags must not hide a pod that takes the room, or one that a rule which was not waived forbids.
func (a *Action) needsRoomFor(pod *store.Pod, proven placement.Fit, gone ...*store.Pod) {
	node, waived := proven.Node.Name, map[types.UID]bool{}
	for _, b := range proven.Blockers {
		for _, blocker := range b.Pods {
			waived[blocker.UID] = true
		}
	}
	a.restsOn(proven.Node).rechecking(func(live *store.Snapshot) error {
		for _, b := range placement.On(live).Without(gone...).Check(pod, node).Blockers {
			newcomer := slices.ContainsFunc(b.Pods, func(p *store.Pod) bool { return !waived[p.UID] })
			if is(placement.Insufficient, placement.HostPort)(b) || is(placement.PodAntiAffinity, placement.RepelledByPod)(b) && newcomer {
				return fmt.Errorf("node %s %s", node, b.Summary)
			}
		}
		return nil
	}, Read{Key: store.Key{Kind: store.KindPod}, Node: node})
}

// tolerating returns a copy of a pod with more tolerations.
func tolerating(pod *store.Pod, more []corev1.Toleration) *store.Pod {
	return withSpec(pod, func(spec *store.PodSpec) { spec.Tolerations = slices.Concat(spec.Tolerations, more) })
}

// withSpec returns an unbound copy of a pod with a changed spec. The change must replace what it alters.
func withSpec(pod *store.Pod, change func(*store.PodSpec)) *store.Pod {
	changed, spec := on(pod, ""), *pod.Spec
	change(&spec)
	changed.Spec = &spec
	return changed
}
