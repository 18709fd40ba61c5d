package fsm

import (
	"maps"
	"slices"

	"github.com/berth/berth/store"
)

// group is the pods of one component that share a policy: those of one instance template, or the rest.
type group struct {
	component *store.Component
	template  string
	replicas  int32
	requests  store.Resources
	// policy is as the Component has it; sources are where it comes from in the Cluster.
	policy  store.Policy
	sources []*store.PlacedPolicy
	// lineage is nil if the Backup is not to be found.
	lineage *lineage
	runs    []*restoreRun
	pods    []*store.Pod
}

// restoreRun is one Restore that fills a component's volumes, with the Jobs and pods that it owns by UID.
type restoreRun struct {
	*store.Restore
	// group is nil if the Component is not to be found.
	group *group
	jobs  []*store.Job
	pods  []*store.Pod
}

func gatherRun(snap *store.Snapshot, restore *store.Restore) *restoreRun {
	run := &restoreRun{Restore: restore, jobs: store.OwnedBy[*store.Job](snap, restore.UID)}
	for _, job := range run.jobs {
		run.pods = append(run.pods, store.OwnedBy[*store.Pod](snap, job.UID)...)
	}
	return run
}

// gatherRestore returns nil for a Cluster that is absent or was never restored.
func gatherRestore(s *scene, name string) *restore {
	namespace := s.id.Namespace
	r := &restore{scene: s, cluster: store.Get[*store.Cluster](s.snap, namespace, name)}
	if r.cluster == nil {
		return nil
	}
	for _, restore := range store.OfCluster[*store.Restore](s.snap, namespace, name) {
		if restore.PreparesData && ownedByKind(restore.Owner, store.KindComponent) {
			r.runs = append(r.runs, gatherRun(s.snap, restore))
		}
	}
	if len(r.runs) == 0 && len(r.cluster.Restoring) == 0 && r.cluster.Populates == nil && !r.cluster.RestoreUnreadable {
		return nil
	}
	for _, pod := range store.OfCluster[*store.Pod](s.snap, namespace, name) {
		switch {
		case isDatabasePod(pod):
			r.databases = append(r.databases, pod)
		case r.isStray(pod):
			r.strays = append(r.strays, pod)
		}
	}
	r.components = store.OfCluster[*store.Component](s.snap, namespace, name)
	for _, component := range r.components {
		rest := component.Replicas
		for _, t := range component.Templates {
			r.addGroup(component, t, t.Replicas)
			rest -= t.Replicas
		}
		r.addGroup(component, store.InstanceTemplate{}, rest)
	}
	return r
}

// isStray holds for an unfinished restore pod that no present Restore owns.
func (r *restore) isStray(pod *store.Pod) bool {
	if !pod.Labels.Has(store.LabelRestore) || pod.Finished() || !ownedByKind(pod.Owner, store.KindJob) ||
		slices.ContainsFunc(r.runs, func(run *restoreRun) bool { return slices.Contains(run.pods, pod) }) {
		return false
	}
	named := store.Get[*store.Restore](r.snap, pod.Namespace, pod.Labels.Get(store.LabelRestore))
	return named == nil || named.PreparesData && ownedByKind(named.Owner, store.KindComponent)
}

func (r *restore) addGroup(component *store.Component, t store.InstanceTemplate, replicas int32) {
	g := &group{
		component: component, template: t.Name, replicas: max(replicas, 0), requests: component.Requests,
		policy: policyOf(component.Policy, component.Templates, t.Name), lineage: r.lineageOf(component.Part()),
	}
	takes := []string{t.Name}
	if component.MergesPolicies {
		takes = append(takes, "")
	}
	for _, template := range takes {
		if source := policyTakenBy(r.cluster, component, template); source != nil && !slices.Contains(g.sources, source) {
			g.sources = append(g.sources, source)
		}
	}
	if t.Requests != nil {
		g.requests = *t.Requests
	}
	for _, run := range r.runs {
		if run.Owner.Is(component) && run.Template == t.Name {
			run.group, g.runs = g, append(g.runs, run)
		}
	}
	g.pods = filter(r.databases, g.has)
	if g.replicas > 0 || len(g.runs)+len(g.pods) > 0 {
		r.groups = append(r.groups, g)
	}
}

// has reports whether a database pod is of the group.
func (g *group) has(pod *store.Pod) bool {
	return pod.Owner.Name == g.component.Name && templateOf(pod) == g.template
}

// lineageOf finds the Backup of one part of the Cluster or, if that part has none, of any.
func (r *restore) lineageOf(part string) *lineage {
	keys := []store.Key{r.cluster.Restoring[part]}
	for _, run := range r.runs {
		if slices.ContainsFunc(r.components, func(c *store.Component) bool { return run.Owner.Is(c) && c.Part() == part }) {
			keys = append(keys, run.Backup)
		}
	}
	if r.cluster.Populates != nil {
		keys = append(keys, *r.cluster.Populates)
	}
	for _, other := range slices.Sorted(maps.Keys(r.cluster.Restoring)) {
		keys = append(keys, r.cluster.Restoring[other])
	}
	for _, run := range r.runs {
		keys = append(keys, run.Backup)
	}
	key := find(keys, func(key store.Key) bool { return key.Name != "" })
	if backup, found := r.snap.Get(key).(*store.Backup); found {
		return &lineage{backup: backup, cluster: r.cluster, components: r.components}
	}
	return nil
}

// namesSource reports whether a policy has a rule that names the source, whatever its origin.
func (g *group) namesSource(p store.Policy) bool {
	if g == nil || g.lineage == nil {
		return false
	}
	_, edits := g.lineage.mentions(p)
	return len(edits) > 0
}

// stale reports whether a policy has a rule that is proven to be inherited.
func (g *group) stale(p store.Policy) bool {
	if g == nil || g.lineage == nil {
		return false
	}
	_, changed := g.lineage.cleaned(p)
	return changed
}

func (r *restore) groupOf(pod *store.Pod) *group {
	return find(r.groups, func(g *group) bool { return slices.Contains(g.pods, pod) })
}

// restoreSpeaksFor holds for an unschedulable database pod that a rule naming its cluster's source keeps off a node.
func (s *scene) restoreSpeaksFor(pod *store.Pod) bool {
	r := gatherRestore(s, pod.Cluster())
	return r != nil && r.blockedBySource(r.groupOf(pod), pod)
}

// blockedBySource holds for a stuck pod that names the source, and that renaming would bring nearer to a node.
func (r *restore) blockedBySource(g *group, pod *store.Pod) bool {
	if !pod.Stuck() || !g.namesSource(pod.Spec.Policy) {
		return false
	}
	renamed := withSpec(pod, func(spec *store.PodSpec) { spec.Policy, _ = g.lineage.mentions(spec.Policy) })
	// Its own cluster's pods are left out: whether they all fit together is for the proof to say.
	fits := r.survey(r.world().Without(r.ownPods()...), renamed)
	return len(fits) == 0 || len(fits.fitting()) > 0
}

// ownPods returns the cluster's restore pods and database pods.
func (r *restore) ownPods() []*store.Pod { return slices.Concat(r.restorePods(), r.databases) }

func (r *restore) restorePods() []*store.Pod {
	pods := slices.Clone(r.strays)
	for _, run := range r.runs {
		pods = append(pods, run.pods...)
	}
	return pods
}
