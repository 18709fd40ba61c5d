package forecast

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/store"
)

// Proposal is a repair of a restore, whose end is to be foreseen.
type Proposal struct {
	// Groups are those whose replicas must all get a node.
	Groups []*kubeblocks.PodGroup
	// Rewritten are the groups whose policy changes. Their database pods that are bound get rolled.
	Rewritten []*kubeblocks.PodGroup
	// EveryMention renames all rules that name the source, and not only those that are proven to be inherited.
	EveryMention bool
	// Tolerations are added to each restore pod that is yet to be bound.
	Tolerations []corev1.Toleration
	// Placed is a restore pod on the node that berth means to bind it to.
	Placed *store.Pod
}

// derivation works out the pods and claims of one group, as they are or as KubeBlocks will make them.
type derivation struct {
	*kubeblocks.PodGroup
	view    *view.View
	cluster *store.Cluster
	change  Proposal
	// beside are the cluster's Components.
	beside []*store.Component
}

// questionFor asks about a restored cluster after a change.
func questionFor(v *view.View, r *kubeblocks.RestoredCluster, change Proposal) Question {
	q := Question{World: v.World().Without(r.RestorePods()...)}
	for _, g := range change.Groups {
		q.World = q.World.Without(g.Pods...)
		q.Replicas = append(q.Replicas, derivation{g, v, r.Cluster, change, r.Components}.replicas()...)
	}
	q.Populator = populatorOf(r)
	return q
}

// populatorOf returns the pod by which a restore by spec.restore fills each volume on its database pod's node, or nil.
func populatorOf(r *kubeblocks.RestoredCluster) *store.Pod {
	l := r.LineageOf("")
	if r.Cluster.Populates == nil || l == nil || l.Backup.RepoClaim == "" {
		return nil
	}
	meta := store.Meta{Namespace: l.Backup.Namespace, Name: "the populator"}
	return &store.Pod{Meta: meta, Spec: new(store.PodSpec), Claims: []string{l.Backup.RepoClaim}}
}

func (d derivation) rewritten() bool { return slices.Contains(d.change.Rewritten, d.PodGroup) }

func (d derivation) after(policy store.Policy) store.Policy {
	switch {
	case !d.rewritten():
		return policy
	case d.change.EveryMention:
		return d.Lineage.Renamed(policy)
	}
	return d.Lineage.Cleaned(policy)
}

func (d derivation) replicas() []FutureReplica {
	var replicas []FutureReplica
	derived := func(name string) bool {
		return slices.ContainsFunc(replicas, func(r FutureReplica) bool { return r.Database.Name == name })
	}
	for _, run := range d.Runs {
		// A replica that was restored once may have been scaled in since.
		if run.Phase == kubeblocks.Completed && len(d.Pods) > 0 {
			continue
		}
		for _, claims := range run.Targets {
			r := d.replica(podNameIn(claims, d.Component.Name), claims, run.Targets[0])
			r.Restore, r.Serial, r.RestorePod = run.Name, run.Serial, d.restorePod(run, claims, r.Database.Name)
			replicas = append(replicas, r)
		}
	}
	for _, pod := range d.Pods {
		if !derived(pod.Name) {
			replicas = append(replicas, d.replica(pod.Name, pod.Claims, nil))
		}
	}
	// Under OrderedReady the later pods do not exist yet. They will be like the first.
	for ordinal := 0; len(replicas) < int(d.Replicas); ordinal++ {
		if name := fmt.Sprintf("%s-%d", strings.TrimSuffix(d.Component.Name+"-"+d.Template, "-"), ordinal); !derived(name) {
			replicas = append(replicas, d.laterReplica(name))
		}
	}
	return replicas
}

// podNameIn reads a database pod's name out of its claims', which are "<volume>-<pod>".
func podNameIn(claims []string, component string) string {
	if len(claims) == 0 {
		return component
	}
	return claims[0][strings.Index(claims[0], "-"+component+"-")+1:]
}

func (d derivation) laterReplica(name string) FutureReplica {
	if len(d.Pods) > 0 {
		like := d.Pods[0]
		claims := lists.Map(like.Claims, func(claim string) string { return strings.Replace(claim, like.Name, name, 1) })
		return d.replica(name, claims, like.Claims)
	}
	r := d.replica(name, nil, nil)
	if _, restored := d.cluster.Restoring[d.Component.Part()]; d.Planned && restored && d.Lineage != nil {
		return d.restored(r, d.Lineage.Backup)
	}
	return r
}

// replica derives a database pod and its claims. One that is yet to be made is like another replica's, or its template.
func (d derivation) replica(name string, claims, like []string) FutureReplica {
	r := FutureReplica{Component: d.Component.Name, Later: d.Planned}
	namespace := d.cluster.Namespace
	planned := map[string]*store.Claim{}
	for _, template := range d.ClaimTemplates(d.cluster) {
		claim := kubeblocks.PlannedClaim(d.view.Snap, template, namespace, name)
		planned[claim.Name] = claim
	}
	for i, model := range like[:min(len(like), len(claims))] {
		if existing := store.Get[*store.Claim](d.view.Snap, namespace, model); existing != nil {
			planned[claims[i]] = view.EmptyClaim(existing, claims[i])
			planned[claims[i]].Source = existing.Source
		}
	}
	pod := lists.Find(d.Pods, func(p *store.Pod) bool { return p.Name == name })
	if pod != nil {
		claims = pod.Claims
	} else {
		claims = lists.SortedUnique(slices.AppendSeq(slices.Clone(claims), maps.Keys(planned)))
	}
	for _, claim := range claims {
		if existing := store.Get[*store.Claim](d.view.Snap, namespace, claim); existing != nil {
			r.Claims = append(r.Claims, existing)
		} else if planned[claim] != nil {
			r.Claims = append(r.Claims, planned[claim])
		}
	}
	r.Database = d.database(pod, name, claims)
	if pod != nil && pod.Node != "" && r.Database.Node == "" {
		r.Outgoing = pod
	}
	return r
}

// database returns a database pod, as it is or as it will be made.
func (d derivation) database(pod *store.Pod, name string, claims []string) *store.Pod {
	policy := d.after(d.Policy)
	switch {
	case pod != nil && !d.rewritten(), pod != nil && pod.Node != "" && len(d.Lineage.Mentions(d.Policy)) == 0:
		return pod
	case pod == nil && len(d.Pods) > 0:
		pod = view.On(d.Pods[0], "")
		pod.Name, pod.UID = name, ""
		pod.Claims, pod.Labels = claims, pod.Labels.With(store.LabelPodName, name)
	case pod == nil:
		pod = d.newPod(name, claims, d.footprint())
	}
	return view.WithPolicy(pod, policy)
}

// restorePod returns the pod that fills a group of claims, as it is or as it will be made; nil if there is none to come.
func (d derivation) restorePod(run *kubeblocks.Run, claims []string, database string) *store.Pod {
	pod := run.PodFor(claims)
	switch {
	case pod != nil && pod.Node != "":
		return pod
	case pod != nil && d.change.Placed != nil && pod.UID == d.change.Placed.UID:
		return d.change.Placed
	case pod == nil && (len(run.Pods) == 0 || run.Phase == kubeblocks.Completed):
		return nil
	case pod == nil:
		pod = laterRestorePod(run, claims, database)
	}
	if d.rewritten() && run.JobsNeverRan().None() {
		policy, present := d.after(run.NextPolicy()), pod.Spec.NodeSelector
		// KubeBlocks 0.9 gives a restore pod no node selector or name, so only what the present one has is counted on.
		policy.NodeName, policy.NodeSelector = run.Policy.NodeName, maps.Clone(policy.NodeSelector)
		maps.DeleteFunc(policy.NodeSelector, func(key, value string) bool { return present[key] != value })
		pod = view.WithPolicy(pod, policy)
	}
	return view.Tolerating(pod, d.change.Tolerations)
}

// laterRestorePod returns a restore pod that is yet to be made, and will be like the first of its Restore.
func laterRestorePod(run *kubeblocks.Run, claims []string, database string) *store.Pod {
	like, targets := run.Pods[0], slices.Concat(run.Targets...)
	pod := view.On(like, "")
	pod.Name, pod.UID, pod.Phase = "restore-of-"+database, "", corev1.PodPending
	pod.Claims = append(lists.Filter(like.Claims, func(claim string) bool { return !slices.Contains(targets, claim) }), claims...)
	if like.Labels.Has(store.LabelPodName) {
		pod.Labels = like.Labels.With(store.LabelPodName, database)
	}
	return pod
}

// plannedRestorePod returns the restore pod of a Component that is yet to be made. It has the database's labels and
// rules, and from KubeBlocks 1.0 is taken to be held open, as it is from 1.0.2, since that asks more of the proof.
func (d derivation) plannedRestorePod(r FutureReplica, backup *store.Backup, claims []string) *store.Pod {
	pod := &store.Pod{
		Meta:   store.Meta{Namespace: d.cluster.Namespace, Name: "restore-of-" + r.Database.Name},
		Labels: r.Database.Labels.With(store.LabelManagedBy, kubeblocks.DataProtection),
		Spec:   &store.PodSpec{Policy: r.Database.Spec.Policy}, HeldOpen: !d.Component.MergesPolicies,
	}
	pod.Claims = slices.Concat(claims, kubeblocks.RepoClaims(d.view.Snap, backup, pod.Namespace))
	return pod
}
