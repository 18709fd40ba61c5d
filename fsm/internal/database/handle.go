package database

import (
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/repair"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// owners are the objects whose spec a database pod was made from.
type owners struct {
	cluster   *store.Cluster
	component *store.Component
	// source is the policy in the Cluster that the pod takes, or nil.
	source *store.PlacedPolicy
}

// nodeAway holds for a pod whose node is missing or not Ready. The reason may be the taint that such a node gets.
func nodeAway(v *view.View, pod *store.Pod, reason model.Reason) bool {
	if reason == model.Reason(placement.Taint) {
		node := diagnose.Examine(v, pod).NodeOfOwnDisk()
		return node != "" && !v.NodeReady(node)
	}
	return reason == model.Reason(placement.NodeNotReady) || reason == model.Reason(placement.NodeMissing)
}

func unblock(v *view.View, o observation) model.Plan {
	p := planFor(v, o)
	if diagnose.Recovers(v, o.Pod) && !diagnose.NodeDeleted(v, o.Pod.Node) && nodeAway(v, o.Pod, p.Reason) {
		p = p.Also(wording.RecoversOnlyDeletedNode)
	}
	if request := o.Chain[0]; request.Kind == store.KindRequest && !p.Repairs() {
		return p.Also(wording.RequestAwaitsPod{Request: request.Name})
	}
	return p
}

func planFor(v *view.View, o observation) model.Plan {
	if o.stall.Found() {
		return o.stall.Explain(v)
	}
	pod, u := o.Pod, diagnose.Examine(v, o.Pod)
	if p := populatorDeadlock(v, u); p.Found() {
		return p
	}
	if p := u.BeyondBerth(); p.Found() {
		return p
	}
	if p := repair.Outdated(v, u, o.workload); p.Found() {
		return p
	}
	of := owners{
		cluster:   store.Get[*store.Cluster](v.Snap, pod.Namespace, pod.Cluster()),
		component: store.Get[*store.Component](v.Snap, pod.Namespace, pod.Owner.Name),
	}
	if of.cluster == nil || of.component == nil {
		return u.Explain()
	}
	of.source = kubeblocks.PolicyTakenBy(of.cluster, of.component, kubeblocks.TemplateOf(pod))
	return explain(v, u, of)
}

// explain adds to the plain explanation where in the Cluster the obstacle comes from, and the patch that removes it.
func explain(v *view.View, u diagnose.Unschedulable, of owners) model.Plan {
	p, b := u.Explain(), u.Nearest()
	ownRule := view.Is(placement.NodeSelector, placement.PodAffinity, placement.PodAntiAffinity, placement.TopologySpread)
	if of.source != nil && ownRule(b) {
		p = p.From(wording.RuleInCluster{Cluster: of.cluster, Path: of.source.Path})
	}
	applied := kubeblocks.PolicyOf(of.component.Policy, of.component.Templates, kubeblocks.TemplateOf(u.Pod))
	if of.source != nil && !reflect.DeepEqual(of.source.Policy.NodeSelector, applied.NodeSelector) {
		return p.Because(model.PolicyNotApplied, wording.PolicyNotApplied{Pod: u.Pod, Cluster: of.cluster, Component: of.component}).
			Explain(model.NeedsPerson, wording.PolicyNotPassedOn).After(model.LongPatience)
	}
	if remedy, works := u.Remedy(); works && len(remedy.Tolerations) > 0 && p.Verdict == model.NeedsPerson {
		if patch := tolerationPatch(of, remedy.Tolerations); patch != nil {
			p = p.Also(wording.TolerationNeedsNewPod).Run(append(remedy.Commands, patch)...)
		}
	}
	if b.Reason == placement.PodAntiAffinity {
		p = countDomains(v, p, u, of)
	}
	return blameScaling(v, p, u, of)
}

func tolerationPatch(of owners, more []corev1.Toleration) model.Command {
	if of.source != nil {
		return kubectl.Patch(of.cluster, kubectl.Add(of.source.Path+"/tolerations", slices.Concat(of.source.Policy.Tolerations, more)))
	}
	switch part := kubeblocks.PartNamed(of.cluster, of.component.Part()); {
	case part.Path == "":
		return nil
	case of.component.MergesPolicies:
		// Before 1.0, a new schedulingPolicy would silence the older fields affinity and tolerations.
		return kubectl.Patch(of.cluster, kubectl.Add(part.Path+"/tolerations", slices.Concat(of.component.Policy.Tolerations, more)))
	default:
		return kubectl.Patch(of.cluster, kubectl.Add(part.Path+"/schedulingPolicy", store.Policy{Tolerations: more}))
	}
}

// countDomains says so when a cluster's own anti-affinity wants more nodes or zones than there are.
func countDomains(v *view.View, p model.Plan, u diagnose.Unschedulable, of owners) model.Plan {
	pod, term := u.Pod, u.Nearest().Term
	keptApart := lists.Filter(store.OfCluster[*store.Pod](v.Snap, pod.Namespace, pod.Cluster()), func(other *store.Pod) bool {
		return kubeblocks.IsDatabasePod(other) && v.World().Selects(pod, term, other)
	})
	domains := lists.SortedUnique(lists.Map(u.Fits.BlockedOnlyBy(view.InterPod), func(fit placement.Fit) string {
		return fit.Node.Labels[term.TopologyKey]
	}))
	tied := slices.ContainsFunc(u.Fits, func(fit placement.Fit) bool {
		return slices.ContainsFunc(fit.Blockers, view.Is(placement.VolumeElsewhere))
	})
	if tied || !slices.Contains(keptApart, pod) || len(keptApart) <= len(domains) {
		return p
	}
	p = p.Also(wording.TooFewDomains{Pods: len(keptApart), Domains: len(domains), TopologyKey: term.TopologyKey})
	acrossShards := slices.ContainsFunc(keptApart, func(other *store.Pod) bool { return other.Owner.Name != of.component.Name })
	if !of.component.Labels.Has(store.LabelSharding) || !acrossShards || of.source == nil {
		return p
	}
	return offerPerShardRule(v, p, u, of, keptApart)
}

// offerPerShardRule prints the patch that keeps only each shard's own pods apart, if the pod then fits.
func offerPerShardRule(v *view.View, p model.Plan, u diagnose.Unschedulable, of owners, keptApart []*store.Pod) model.Plan {
	key := u.Nearest().Term.TopologyKey
	narrowed := func(pod *store.Pod) *store.Pod {
		policy, _ := kubeblocks.WithinShard(pod.Spec.Policy, key, pod.Labels.Get(store.LabelComponent))
		return view.On(view.WithPolicy(pod, policy), pod.Node)
	}
	_, path := kubeblocks.WithinShard(of.source.Policy, key, "")
	fitsOnceRestarted := func(pods []*store.Pod) bool {
		return v.Fits(v.World().With(lists.Map(pods, narrowed)...), narrowed(u.Pod)).Any()
	}
	if path == "" || !fitsOnceRestarted(keptApart) {
		return p
	}
	if !fitsOnceRestarted(lists.Filter(keptApart, func(pod *store.Pod) bool { return wouldBeRestarted(v, pod) })) {
		return p.Also(wording.NarrowingIsNoHelp)
	}
	return p.Also(wording.NarrowToShard).Run(kubectl.Patch(of.cluster, kubectl.Add(of.source.Path+path, new(""))))
}

// wouldBeRestarted reports whether KubeBlocks would replace a running pod after an edit of its rules.
func wouldBeRestarted(v *view.View, pod *store.Pod) bool {
	replicas := kubeblocks.ReplicasOf(v, pod)
	workload := replicas.Workload
	return workload != nil && !workload.Paused && !workload.Held && replicas.Available(pod) && len(replicas.Unavailable()) == 0
}

// populatorDeadlock finds a pod that waits for its claim while the populator waits for the pod to release it.
func populatorDeadlock(v *view.View, u diagnose.Unschedulable) model.Plan {
	for _, claim := range v.ClaimsOf(u.Pod) {
		temporary := store.Get[*store.Claim](v.Snap, claim.Namespace, kubeblocks.PopulatePrefix+string(claim.UID))
		if claim.Volume == "" || claim.Bound || temporary == nil {
			continue
		}
		return u.Cause().Because(model.PopulatorDeadlock, wording.PopulatorDeadlock{Pod: u.Pod, Claim: claim, Temporary: temporary}).
			Explain(model.NotScheduling, wording.WaitIsCircular).After(model.LongPatience)
	}
	return model.Plan{}
}
