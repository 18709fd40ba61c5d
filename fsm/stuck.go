package fsm

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// stuck is an unschedulable pod under examination.
type stuck struct {
	*scene
	pod  *store.Pod
	fits survey
	sets []*nodeSet
}

func (s *scene) examine(pod *store.Pod) stuck {
	fits := s.survey(s.world(), pod)
	return stuck{scene: s, pod: pod, fits: fits, sets: fits.sets()}
}

// nearest returns the first blocker of the nearest miss.
func (k stuck) nearest() placement.Blocker {
	if len(k.sets) == 0 || len(k.sets[0].blockers) == 0 {
		return placement.Blocker{}
	}
	return k.sets[0].blockers[0]
}

// diagnosis states the plain cause. A machine that knows a deeper one replaces it.
func (k stuck) diagnosis() *Diagnosis {
	d := blocked(Reason(k.nearest().Reason), "Pod %s fits no node: %s.", k.pod.Name, obstacles(k.pod.Namespace, k.sets))
	d.Nodes = groupsOf(k.pod.Namespace, k.sets)
	return d
}

// beyondBerth covers the pods on which berth has no standing to overrule, or no means to judge, the scheduler.
func (k stuck) beyondBerth() (plan, bool) {
	pod, d := k.pod, k.diagnosis()
	switch fitting := k.fits.fitting(); {
	case len(k.fits) == 0:
		d.because(FactsMissing, "Pod %s is unschedulable, and no node is known.", pod.Name)
		return explain(d, Undecided, "Nothing can be proven without the nodes and volumes."), true
	case pod.Nominated != "":
		d.because(Preempting, "Pod %s waits while the scheduler clears node %s for it.", pod.Name, pod.Nominated)
		return explain(d, Undecided, "berth leaves a nominated pod to the scheduler."), true
	case pod.Spec.SchedulerName != "" && pod.Spec.SchedulerName != corev1.DefaultSchedulerName:
		if len(fitting) > 0 {
			d.because(SchedulerDisagrees, "The scheduler %s finds no node for pod %s, though by the default rules it fits %s.",
				pod.Spec.SchedulerName, pod.Name, list(fitting.names()))
		}
		return refuse(d, OtherScheduler, "berth knows only the default scheduler's rules, so it proves nothing for %s.", pod.Spec.SchedulerName), true
	case len(fitting) > 0:
		d.because(SchedulerDisagrees, "The scheduler finds no node for pod %s, but berth finds that it fits %s.", pod.Name, list(fitting.names()))
		return explain(d, Undecided, "The scheduler may be yet to retry, or may apply a plugin that berth does not model; its Events on the pod say which.").
			running(kubectl("describe", store.KeyOf(pod))), true
	}
	return plan{}, false
}

// plainly explains a pod that no repair applies to, by its nearest miss.
func (k stuck) plainly() plan {
	d, b := k.diagnosis(), k.nearest()
	nearest := k.sets[0].fits[0]
	switch b.Reason {
	case placement.NodeSelector:
		return k.unselected(d)
	case placement.NodeCordoned:
		return explain(d, NeedsPerson, "Uncordon the node once its maintenance is over.").running(uncordon(nearest.Node.Name))
	case placement.Taint, placement.NodeNotReady:
		if !nearest.Node.Ready {
			return explain(d, NeedsPerson, "Bring node %s back, or add one.", nearest.Node.Name)
		}
		return explain(d, NeedsPerson, "berth adds only a toleration that the pod's own workload already has. Tolerate the taint if the pod belongs there, or add a node.")
	case placement.Insufficient:
		return explain(d, NeedsPerson, "On %s, %s. Free some room, add a node or lower the requests.", nearest.Node.Name, b.Short)
	case placement.VolumeElsewhere:
		return k.strandedVolume(d, b)
	case placement.ClaimMissing:
		return explain(d, NeedsPerson, "No node would help. Find out what became of it before you make another: a new claim is empty.")
	case placement.ClassMissing:
		return explain(d, NeedsPerson, "No node would help. Create that StorageClass; a claim's class cannot be changed.")
	case placement.ClaimUnbound:
		return explain(d, NotScheduling, "No node would help. The claim's Events say why it has no volume.").running(kubectl("describe", b.Object))
	case placement.StaticVolume:
		return explain(d, NeedsPerson, "berth does not match existing volumes to claims. Provide one on a node that the pod may use.")
	case placement.Unmodelled:
		return explain(d, Undecided, "The scheduler's Events on the pod say more.").running(kubectl("describe", store.KeyOf(k.pod)))
	case placement.PodAffinity, placement.PodAntiAffinity, placement.TopologySpread:
		d.Origin = "The rule is in the pod's own spec."
		return explain(d, NeedsPerson, "berth takes the rule as meant. Add a node that satisfies it, or relax it.")
	case placement.RepelledByPod:
		d.Origin = fmt.Sprintf("The rule is that of pod %s, not of this one.", list(podNames(k.pod.Namespace, b.Pods)))
		return explain(d, NeedsPerson, "berth takes the rule as meant. Narrow its selector to the pods that it is for; the label %s=kubeblocks tells database pods from backup pods.",
			store.LabelManagedBy)
	}
	return explain(d, NeedsPerson, "Remove the obstacle on one of these nodes, or add a node.")
}

// unselected explains a pod whose node selector or affinity matches no node.
func (k stuck) unselected(d *Diagnosis) plan {
	hostname := k.pod.Spec.NodeSelector[corev1.LabelHostname]
	if hostname == "" || len(k.nodesLabelled(hostname)) > 0 {
		return explain(d, NeedsPerson, "Label a node to match, or correct the selector.")
	}
	if node := k.node(hostname); node != nil {
		d.because(HostnameMismatch, "Pod %s selects the hostname %s, which is a node's name, but that node's hostname label is %q.", k.pod.Name, hostname, node.Hostname())
		return explain(d, NeedsPerson, "Have whatever made the pod select the label's value. Do not relabel the node: volumes may depend on it.")
	}
	d.because(Reason(placement.NodeMissing), "Pod %s is tied to node %s, which does not exist.", k.pod.Name, hostname)
	return explain(d, NeedsPerson, "Bring the node back, or make the pod again without that selector.")
}

// strandedVolume explains a pod whose volume cannot be reached from any node that it may use.
func (k stuck) strandedVolume(d *Diagnosis, b placement.Blocker) plan {
	reaches := func(fit placement.Fit) bool {
		return !slices.ContainsFunc(fit.Blockers, func(other placement.Blocker) bool { return other.Object == b.Object })
	}
	if within := survey(filter(k.fits, reaches)); len(within) > 0 {
		return explain(d, NeedsPerson, "The volume %s can be used only on %s, where the pod may not run. Allow it there, or restore or rebuild the data where it may.",
			b.Object.Name, list(within.names()))
	}
	d.because(Reason(placement.NodeMissing), "Pod %s needs a node that no longer exists: each one %s.", k.pod.Name, b.Summary)
	return explain(d, CannotFinish, "Unless that node comes back, its data is out of reach: rebuild the instance on another node.")
}

func (s *scene) nodesLabelled(hostname string) []*store.Node {
	var nodes []*store.Node
	for node := range store.All[*store.Node](s.snap) {
		if node.Hostname() == hostname {
			nodes = append(nodes, node)
		}
	}
	return nodes
}
