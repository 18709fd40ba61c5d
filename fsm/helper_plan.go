package fsm

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

const (
	labelSwitchover    = "kubeblocks.io/switchover-job"
	labelPostProvision = "kubeblocks.io/post-provision-job"
	// populatePrefix begins the name of the volume populator's Restore and of its temporary claim.
	populatePrefix = "kb-populate-"
)

// planJob decides about the unschedulable pod of a helper Job.
func (h *helper) planJob(k stuck, labels store.Labels) plan {
	if p, beyond := k.beyondBerth(); beyond {
		return p
	}
	if b := k.nearest(); b.Reason == placement.ClaimMissing && strings.HasPrefix(b.Object.Name, populatePrefix) {
		d := k.diagnosis().because(DataNotRestored, "The data was not restored: pod %s was to fill the claim %s, which is gone.", k.pod.Name, b.Object.Name)
		return explain(d, CannotFinish, "A database that is Running on these volumes is empty. Do not create the claim: keep clients away and restore into a new cluster.")
	}
	if h.fillsVolumes() {
		return k.plainly()
	}
	p := h.planRepair(k, labels)
	switch {
	case p.Diagnosis == nil:
		return h.inheritedSelector(k, k.plainly())
	case !p.repairs():
		return p
	case labels.Has(labelSwitchover):
		return refuse(p.Diagnosis, HarmfulIfLate, "A switchover that runs late changes the primary when nobody expects it. End its request, and make a new one when you want it.")
	case h.superseded():
		return refuse(p.Diagnosis, HarmfulIfLate, "The Addon is %s by now, and this Job would do the opposite. KubeBlocks deletes it when it has finished.", h.ledgerOn.(*store.Addon).Phase)
	case len(h.chain) > 1 && h.ledgerOn == nil && h.chain[0].Kind != store.KindRestore:
		return explain(p.Diagnosis, Undecided, "berth cannot see the %s that the Job is for.", h.chain[0])
	}
	if p.next != nil && h.ledgerOn != nil {
		p.next.restsOn(h.ledgerOn)
	}
	return p
}

// superseded holds for an addon's Job that is no longer wanted. KubeBlocks keeps a stuck uninstall when the addon is
// enabled again, and the other way round.
func (h *helper) superseded() bool {
	addon, isAddon := h.ledgerOn.(*store.Addon)
	if !isAddon {
		return false
	}
	if strings.HasPrefix(h.job.Name, "uninstall-") {
		return addon.Phase != "Disabling" && !addon.Deleting
	}
	return addon.Phase != "Enabling" || addon.Deleting
}

// fillsVolumes holds for a Job of the populator or of a user's own Restore. Its node decides where data lies, for a
// database that berth knows nothing of.
func (h *helper) fillsVolumes() bool {
	if !ownedByKind(h.job.Owner, store.KindRestore) {
		return false
	}
	restore := store.Get[*store.Restore](h.snap, h.job.Namespace, h.job.Owner.Name)
	return restore == nil || restore.PreparesData
}

func (h *helper) planRepair(k stuck, labels store.Labels) plan {
	inherited := h.controllerRules(k.pod)
	if nodes := k.fits.blockedOnlyBy(inherited); len(nodes) > 0 {
		d := k.diagnosis().because(ControllerRule, "Pod %s inherited the anti-affinity that spreads KubeBlocks's controllers, and every node that it could use has one: %s.",
			k.pod.Name, list(podNames(k.pod.Namespace, nodes.blockingPods())))
		d.Origin = fmt.Sprintf("KubeBlocks copies its Helm value %s into each such Job.", h.helmValue("affinity"))
		if choices := k.choices(nodes.roomiestFirst()); len(choices) > 0 {
			return k.place(d, choices[0])
		}
		return provisioningFailed(d, nodes)
	}
	workload, served := h.servedTolerations(labels)
	node, needed := k.borrowable(served, inherited)
	if needed == nil {
		return plan{}
	}
	d := k.lacksToleration(node, workload, needed)
	switch {
	case !h.harmlessIfLate(labels):
		return refuse(d, HarmfulIfLate, "berth cannot tell that this Job does no harm by running late, as a switchover would. If it does none, add the toleration.").
			running(patch(store.KeyOf(k.pod), setAll("/spec/tolerations", k.pod.Spec.Tolerations, needed)))
	case len(h.survey(h.world(), tolerating(k.pod, needed)).fitting()) == 0:
		return k.tolerate(d, needed, Place)
	}
	return k.tolerate(d, needed)
}

func setAll(path string, have, more []corev1.Toleration) patchStep {
	return patchStep{"add", path, slices.Concat(have, more)}
}

// controllerRules returns the test for a blocker that is an accident: the pod's own rule, which the controllers carry
// too so as to spread themselves, and which nothing but controllers sets off on that node.
func (h *helper) controllerRules(pod *store.Pod) func(placement.Blocker) bool {
	var spreading []corev1.PodAffinityTerm
	for controller := range h.snap.Controllers() {
		for _, term := range controller.Spec.Repulsions() {
			if controller.Namespace == pod.Namespace || len(term.Namespaces) > 0 || term.NamespaceSelector != nil {
				if h.world().Selects(controller, &term, controller) {
					spreading = append(spreading, term)
				}
			}
		}
	}
	known := map[*corev1.PodAffinityTerm]bool{}
	return func(b placement.Blocker) bool {
		if b.Reason != placement.PodAntiAffinity || !every(b.Pods, func(p *store.Pod) bool { return p.Controller }) {
			return false
		}
		if _, judged := known[b.Term]; !judged {
			known[b.Term] = slices.ContainsFunc(spreading, func(term corev1.PodAffinityTerm) bool { return equality.Semantic.DeepEqual(term, *b.Term) })
		}
		return known[b.Term]
	}
}

// helmValue names the value of KubeBlocks's chart that this Job takes a scheduling setting from.
func (h *helper) helmValue(setting string) string {
	if h.chain[0].Kind == store.KindAddon {
		return setting
	}
	return "dataProtection." + setting
}

// servedTolerations returns those of the workload that the Job works for: a cluster's pods, or else the controllers.
func (h *helper) servedTolerations(labels store.Labels) (workload string, tolerations []corev1.Toleration) {
	cluster, component := labels.Get(store.LabelCluster), labels.Get(store.LabelComponent)
	backup, _ := h.ledgerOn.(*store.Backup)
	if cluster == "" || h.chain[0].Kind == store.KindAddon || backup != nil && backup.Deleting {
		for controller := range h.snap.Controllers() {
			tolerations = append(tolerations, controller.Spec.Tolerations...)
		}
		return "KubeBlocks's controller", tolerations
	}
	for _, pod := range store.OfCluster[*store.Pod](h.snap, h.job.Namespace, cluster) {
		if isDatabasePod(pod) && (component == "" || component == pod.Labels.Get(store.LabelComponent)) {
			tolerations = append(tolerations, pod.Spec.Tolerations...)
		}
	}
	return "Cluster " + cluster, tolerations
}

// harmlessIfLate lists the Jobs that are known to be so: an addon's, data protection's and a post-provision action.
func (h *helper) harmlessIfLate(labels store.Labels) bool {
	switch h.chain[0].Kind {
	case store.KindAddon, store.KindBackup, store.KindBackupRepo:
		return true
	}
	return labels.Has(labelPostProvision) || labels.Get(store.LabelManagedBy) == "kubeblocks-dataprotection" && !labels.Has(store.LabelRestore)
}

// inheritedSelector adds, to a plain explanation, that the controller's node selector excludes the node of a volume.
// A kubelet refuses a pod that its selector does not match, so no Binding can waive that.
func (h *helper) inheritedSelector(k stuck, p plan) plan {
	selector := k.pod.Spec.NodeSelector
	if len(selector) == 0 || len(k.fits.blockedOnlyBy(is(placement.NodeSelector))) == 0 {
		return p
	}
	for controller := range h.snap.Controllers() {
		if equality.Semantic.DeepEqual(controller.Spec.NodeSelector, selector) {
			p.Origin = fmt.Sprintf("The node selector is the controller's: KubeBlocks copies its Helm value %s into each such Job.", h.helmValue("nodeSelector"))
			p.Advice = fmt.Sprintf("Only the node selector keeps it off %s, and berth never waives one. Give that node the label, or widen the Helm value and delete the Job. Leave finalizers alone.",
				list(k.fits.blockedOnlyBy(is(placement.NodeSelector)).names()))
			break
		}
	}
	return p
}

// planLonePod explains a pod with no known Job: a log collector, say, or one from a partial dump.
func (h *helper) planLonePod(k stuck) plan {
	if p, beyond := k.beyondBerth(); beyond {
		return p
	}
	if ownedByKind(k.pod.Owner, store.KindJob) {
		return explain(k.diagnosis(), Undecided, "berth cannot see the pod's Job, so it cannot tell whether a repair applies.")
	}
	return k.plainly()
}

// planChartPod explains a pod of an addon's own chart. Helm owns it, so berth never touches it.
func (h *helper) planChartPod(k stuck) plan {
	p := h.planLonePod(k)
	if b := k.nearest(); b.Reason == placement.Taint && p.Verdict == NeedsPerson {
		p.Origin = "The pod is from the addon's chart, which does not get the tolerations of KubeBlocks or of its installer."
		p.Advice = fmt.Sprintf("Tolerate %s in spec.install.tolerations of the %s; berth does not edit what Helm owns.", b.Taint.ToString(), h.chain[0])
	}
	return p
}
