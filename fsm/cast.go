package fsm

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/store"
)

// replica is one database pod of a restore as it will be, with the pod that fills its volumes first.
type replica struct {
	run *restoreRun
	// filler is nil if there is none to come; it has a node if it is already bound.
	filler   *store.Pod
	database *store.Pod
	claims   []*store.Claim
}

// cast foresees the pods of the groups in a rehearsal.
func (r *restore) cast(h rehearsal) []replica {
	var replicas []replica
	for _, g := range h.groups {
		first := len(replicas)
		renewed := slices.Contains(h.renewed, g) && g.lineage != nil
		for _, run := range g.runs {
			for _, claims := range run.Targets {
				name := podNameIn(claims, g.component.Name)
				one := replica{run: run, claims: r.claimsLike(claims, run.Targets[0]), filler: r.filler(g, run, claims, name, renewed)}
				if one.filler != nil && one.filler.Node == "" {
					one.filler = tolerating(one.filler, h.tolerations)
				}
				if one.filler != nil && h.forced != nil && one.filler.UID == h.forced.UID {
					one.filler = h.forced
				}
				one.database = r.database(g, name, claims, renewed)
				replicas = append(replicas, one)
			}
		}
		cast := func(name string) bool {
			return slices.ContainsFunc(replicas[first:], func(one replica) bool { return one.database.Name == name })
		}
		for _, pod := range g.pods {
			if !cast(pod.Name) {
				replicas = append(replicas, replica{claims: r.claimsOf(pod), database: r.database(g, pod.Name, pod.Claims, renewed)})
			}
		}
		// Under OrderedReady the later pods do not exist yet. They will be like the first.
		for ordinal := 0; len(replicas)-first < int(g.replicas); ordinal++ {
			name := fmt.Sprintf("%s-%d", strings.TrimSuffix(g.component.Name+"-"+g.template, "-"), ordinal)
			if cast(name) {
				continue
			}
			var claims, like []string
			if len(g.pods) > 0 {
				like = g.pods[0].Claims
				for _, claim := range like {
					claims = append(claims, strings.Replace(claim, g.pods[0].Name, name, 1))
				}
			}
			replicas = append(replicas, replica{claims: r.claimsLike(claims, like), database: r.database(g, name, claims, renewed)})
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

// claimsLike returns claims by name. One that is yet to be made is foreseen from its like in another replica.
func (r *restore) claimsLike(names, like []string) []*store.Claim {
	var claims []*store.Claim
	for i, name := range names {
		claim := store.Get[*store.Claim](r.snap, r.cluster.Namespace, name)
		if claim == nil && i < len(like) {
			if model := store.Get[*store.Claim](r.snap, r.cluster.Namespace, like[i]); model != nil {
				claim = fresh(model, name)
			}
		}
		if claim != nil {
			claims = append(claims, claim)
		}
	}
	return claims
}

// fresh returns a new, empty claim that asks for the same as another.
func fresh(like *store.Claim, name string) *store.Claim {
	return &store.Claim{Meta: store.Meta{Namespace: like.Namespace, Name: name}, ClaimSpec: like.ClaimSpec}
}

// filler returns the restore pod for a group of claims, as it is or as it will be made.
func (r *restore) filler(g *group, run *restoreRun, claims []string, database string, renewed bool) *store.Pod {
	pod := run.podFor(claims)
	switch {
	case pod != nil && pod.Node != "":
		return pod
	case pod == nil && (len(run.pods) == 0 || run.Phase == "Completed"):
		return nil
	case pod == nil:
		model := run.pods[0]
		targets := slices.Concat(run.Targets...)
		pod = on(model, "")
		pod.Name, pod.UID, pod.Phase = "restore-of-"+database, "", corev1.PodPending
		pod.Claims = append(filter(model.Claims, func(claim string) bool { return !slices.Contains(targets, claim) }), claims...)
		if model.Labels.Has(store.LabelPodName) {
			pod.Labels = model.Labels.With(store.LabelPodName, database)
		}
	}
	if !renewed || run.jobsNeverRan() != nil {
		return pod
	}
	policy, _ := g.lineage.cleaned(r.policyForRun(g, run))
	// KubeBlocks 0.9 gives a restore pod no node selector or name, so only what the present one has is counted on.
	policy.NodeName, policy.NodeSelector = run.Policy.NodeName, maps.Clone(policy.NodeSelector)
	maps.DeleteFunc(policy.NodeSelector, func(key, value string) bool { return pod.Spec.NodeSelector[key] != value })
	return withSpec(pod, func(spec *store.PodSpec) { spec.Policy = policy })
}

// policyForRun returns the policy that KubeBlocks would give the successor of a Restore. Before 1.0.1 that is the
// component's even for a template that has its own, and the present Restore shows which it is.
func (r *restore) policyForRun(g *group, run *restoreRun) store.Policy {
	same := func(a, b store.Policy) bool {
		a, _ = g.lineage.mentions(a)
		b, _ = g.lineage.mentions(b)
		return reflect.DeepEqual(a.Affinity, b.Affinity) && reflect.DeepEqual(a.Spread, b.Spread)
	}
	if !same(run.Policy, g.policy) && same(run.Policy, g.component.Policy) {
		return g.component.Policy
	}
	return g.policy
}

// database returns a database pod, as it is or as it will be made.
func (r *restore) database(g *group, name string, claims []string, renewed bool) *store.Pod {
	policy := g.policy
	if renewed {
		policy, _ = g.lineage.cleaned(policy)
	}
	pod := find(g.pods, func(p *store.Pod) bool { return p.Name == name })
	switch {
	case pod != nil && (pod.Node != "" || !renewed):
		return pod
	case pod == nil && len(g.pods) > 0:
		pod = on(g.pods[0], "")
		pod.Name, pod.UID, pod.Claims, pod.Labels = name, "", claims, pod.Labels.With(store.LabelPodName, name)
	case pod == nil:
		pod = &store.Pod{Meta: store.Meta{Namespace: r.cluster.Namespace, Name: name}, Claims: claims, Labels: g.podLabels(name), Spec: r.footprint(g)}
	}
	return withSpec(pod, func(spec *store.PodSpec) { spec.Policy = policy })
}

func (g *group) podLabels(name string) store.Labels {
	labels := g.component.PodLabels.Map()
	for key, value := range g.component.Labels.All() {
		labels[key] = value
	}
	labels[store.LabelPodName], labels[store.LabelWorkload] = name, g.component.Name
	labels["workloads.kubeblocks.io/managed-by"] = string(store.KindWorkload)
	if g.template != "" {
		labels[store.LabelTemplate] = g.template
	}
	return store.LabelsOf(labels)
}

// footprint returns what a database pod will take up. The Component gives the main container's requests; those of
// sidecars come from its definition, and show in the source's pods if those still run.
func (r *restore) footprint(g *group) *store.PodSpec {
	spec := &store.PodSpec{Requests: g.requests}
	if g.lineage == nil {
		return spec
	}
	source := g.lineage.backup.Source
	for _, pod := range store.OfCluster[*store.Pod](r.snap, source.Namespace, source.Name) {
		if !isDatabasePod(pod) || templateOf(pod) != "" {
			continue
		}
		if like := store.Get[*store.Component](r.snap, pod.Namespace, pod.Owner.Name); like != nil && like.Part() == g.component.Part() {
			spec.Requests.CPU += max(0, pod.Spec.Requests.CPU-like.Requests.CPU)
			spec.Requests.Memory += max(0, pod.Spec.Requests.Memory-like.Requests.Memory)
			break
		}
	}
	return spec
}
