package simulation

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

var (
	controllerRule = apartFrom(labelName, "kubeblocks")
	dedicated      = corev1.Taint{Key: "dedicated", Value: "databases", Effect: corev1.TaintEffectNoSchedule}
	toleration     = corev1.Toleration{Key: dedicated.Key, Operator: corev1.TolerationOpExists}
)

func (w *world) addControllers(nodes []*store.Node, policy store.Policy) {
	for _, node := range nodes {
		pod := newPod(systemNamespace, "kubeblocks-"+node.Name, labelsOf(labelName, "kubeblocks"), policy, 500)
		pod.Node, pod.Controller, pod.Ready = node.Name, true, true
		w.addPod(pod, podTruth{})
	}
}

// inheritingJob is a Job into which KubeBlocks has copied the rule that spreads its controllers.
func inheritingJob() jobTruth {
	return jobTruth{
		pod:   newPod(systemNamespace, "", "", controllerRule, helperCPU),
		truth: podTruth{accidental: func(other *store.Pod) bool { return other.Controller }},
	}
}

// enableAddons makes Addons and their manager, and returns the test of whether all are installed.
func (w *world) enableAddons(count int, template jobTruth) func() bool {
	for i := range count {
		create(w, &store.Addon{Meta: store.Meta{Name: fmt.Sprintf("engine%d", i)}, Phase: "Enabling"})
	}
	w.startJobs()
	w.startController(func() bool {
		return anyOf(w, all[*store.Addon](w), func(addon *store.Addon) bool {
			name := "install-" + addon.Name + "-addon"
			switch job := get[*store.Job](w, name); {
			case addon.Phase == "Enabled":
				return job != nil && w.remove(job)
			case job == nil:
				template.pod.Labels = labelsOf(store.LabelManagedBy, "kubeblocks", store.LabelAddon, addon.Name)
				return w.addJob(name, nil, template)
			default:
				return job.Finished && edit(w, addon, func(a *store.Addon) { a.Phase = "Enabled" })
			}
		})
	})
	return func() bool {
		return each(all[*store.Addon](w), func(a *store.Addon) bool { return a.Phase == "Enabled" })
	}
}

func addonInherited(w *world) goal {
	w.addControllers(w.addNodes(pick(w, 1, 2, 3), local), controllerRule)
	job := inheritingJob()
	if job.failures = pick(w, 0, 0, 1, 2); job.failures == 0 && w.chance(0.5) {
		w.midway(func() bool {
			if job := get[*store.Job](w, "install-engine0-addon"); job != nil {
				w.saw(deletedByHand)
				w.remove(job)
			}
			return true
		})
	}
	return repaired(w.enableAddons(1, job))
}

func addonsCompeting(w *world) goal {
	nodes := w.addNodes(pick(w, 1, 2, 3), local)
	w.addControllers(nodes, controllerRule)
	for _, node := range nodes {
		w.leaveRoom(node, pick[int64](w, helperCPU, helperCPU+100, 2*helperCPU))
	}
	if w.chance(0.5) {
		w.midway(func() bool {
			w.saw(roomTaken)
			pod := w.addPod(newPod(namespace, "passer-by", "", store.Policy{}, helperCPU), podTruth{})
			w.later(pod, w.upTo(time.Minute), func(pod *store.Pod) { w.deletePod(pod) })
			return true
		})
	}
	return repaired(w.enableAddons(pick(w, 2, 3, 4), inheritingJob()))
}

func addonUntolerated(w *world) goal {
	nodes := w.addNodes(pick(w, 2, 3), local)
	for _, node := range nodes {
		edit(w, node, func(n *store.Node) { n.Taints = []corev1.Taint{dedicated} })
	}
	policy := controllerRule
	policy.Tolerations = []corev1.Toleration{toleration}
	w.addControllers(nodes[pick(w, 0, 1):], policy)
	job := inheritingJob()
	job.truth.lendable = true
	return repaired(w.enableAddons(1, job))
}

// addonUsersRule has a Job that keeps away from the controllers under a rule that they do not carry, or from
// another application as well.
func addonUsersRule(w *world) goal {
	nodes := w.addNodes(pick(w, 1, 2, 3), local)
	job := inheritingJob()
	if w.chance(0.5) {
		w.addControllers(nodes, store.Policy{})
		job.truth.accidental = nil
	} else {
		policy := apartFrom(labelName, "kubeblocks", "vault")
		w.addControllers(nodes, policy)
		job.pod = newPod(systemNamespace, "", "", policy, helperCPU)
		for _, node := range nodes {
			pod := newPod(systemNamespace, "vault-"+node.Name, labelsOf(labelName, "vault"), store.Policy{}, 100)
			pod.Node = node.Name
			w.addPod(pod, podTruth{})
		}
	}
	return refused(w.enableAddons(1, job), usersRuleKept, model.Reason("PodAntiAffinity"))
}

// addonCrowdedOut has a node become unfit while berth is placing the pod: by the user's own rule, or by a cordon.
func addonCrowdedOut(w *world) goal {
	nodes := w.addNodes(2, local)
	w.addControllers(nodes, controllerRule)
	job, node := inheritingJob(), pick(w, nodes...)
	job.pod = newPod(systemNamespace, "", "", apartFrom(labelName, "kubeblocks", "vault"), helperCPU)
	w.midway(func() bool {
		if w.chance(0.3) {
			w.saw(nodeCordoned)
			return edit(w, node, func(n *store.Node) { n.Cordoned = true })
		}
		w.saw(neighbourArrived)
		return w.arrive(newPod(systemNamespace, "vault", labelsOf(labelName, "vault"), store.Policy{}, 100), node.Name)
	})
	return repaired(w.enableAddons(1, job))
}

func addonHealthy(w *world) goal {
	w.addControllers(w.addNodes(pick(w, 2, 3), local)[1:], controllerRule)
	job := inheritingJob()
	job.failures = pick(w, 0, 1)
	return healthy(w.enableAddons(pick(w, 1, 2), job))
}

// repoPreCheck has a Job with a claim, for which berth must choose the node first.
func repoPreCheck(w *world) goal {
	class := pick(w, local, zonal, network)
	nodes := w.addNodes(pick(w, 2, 3), class)
	w.addControllers(nodes, controllerRule)
	if w.chance(0.5) {
		w.kubelets.fullDisk = pick(w, nodes...).Name
	}
	repo := create(w, &store.BackupRepo{Meta: store.Meta{Name: "repo"}, Phase: "PreChecking"})
	job := inheritingJob()
	job.pod.Labels = labelsOf(store.LabelManagedBy, "kubeblocks-dataprotection")
	job.pod.Claims = []string{create(w, newClaim(systemNamespace, "pre-check-claim", class)).Name}
	job.failures = pick(w, 0, 0, 1)
	w.startJobs()
	w.addJob("pre-check", ownerOf(repo), job)
	return repaired(func() bool { return get[*store.Job](w, "pre-check").Finished })
}
