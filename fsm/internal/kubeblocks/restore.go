package kubeblocks

import (
	"maps"
	"slices"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/store"
)

// RestoredCluster is a Cluster that is, or was, restored from a Backup, with all that KubeBlocks has made for it.
type RestoredCluster struct {
	Cluster    *store.Cluster
	Components []*store.Component
	Groups     []*PodGroup
	// Runs fill the volumes, and PostReady load the database once it runs.
	Runs, PostReady []*Run
	// Strays are restore pods whose Job or Restore is not the present one of its name.
	Strays    []*store.Pod
	Databases []*store.Pod

	snap *store.Snapshot
}

// PodGroup is the pods of one component that share a policy: those of one instance template, or the rest.
type PodGroup struct {
	Component *store.Component
	// Planned is whether the Component is yet to be made, as it is until those before it in the topology are Running.
	Planned  bool
	Template string
	Replicas int32
	Requests store.Resources
	// Policy is as the Component has it; Sources are where it comes from in the Cluster.
	Policy  store.Policy
	Sources []*store.PlacedPolicy
	// Lineage is nil if the Backup is not to be found.
	Lineage *Lineage
	Runs    []*Run
	Pods    []*store.Pod
}

// Run is one Restore, with the Jobs and pods that it owns by UID.
type Run struct {
	*store.Restore
	// Group is nil if the Component is not to be found.
	Group *PodGroup
	Jobs  []*store.Job
	Pods  []*store.Pod
}

// RunOf gathers the Jobs and pods of a Restore.
func RunOf(snap *store.Snapshot, restore *store.Restore) *Run {
	run := &Run{Restore: restore, Jobs: store.OwnedBy[*store.Job](snap, restore.UID)}
	for _, job := range run.Jobs {
		run.Pods = append(run.Pods, store.OwnedBy[*store.Pod](snap, job.UID)...)
	}
	return run
}

// PodFor returns the pod that fills a group of claims.
func (run *Run) PodFor(claims []string) *store.Pod {
	return CurrentPod(lists.Filter(run.Pods, func(p *store.Pod) bool {
		return slices.ContainsFunc(claims, func(claim string) bool { return slices.Contains(p.Claims, claim) })
	}))
}

// GatherRestore returns nil for a Cluster that is absent or was never restored.
func GatherRestore(snap *store.Snapshot, namespace, name string) *RestoredCluster {
	r := &RestoredCluster{snap: snap, Cluster: store.Get[*store.Cluster](snap, namespace, name)}
	if r.Cluster == nil {
		return nil
	}
	for _, restore := range store.OfCluster[*store.Restore](snap, namespace, name) {
		switch {
		case !OwnedByKind(restore.Owner, store.KindComponent):
		case restore.PreparesData:
			r.Runs = append(r.Runs, RunOf(snap, restore))
		default:
			r.PostReady = append(r.PostReady, RunOf(snap, restore))
		}
	}
	if len(r.Runs)+len(r.PostReady) == 0 && !AsksForRestore(r.Cluster) {
		return nil
	}
	for _, pod := range store.OfCluster[*store.Pod](snap, namespace, name) {
		switch {
		case IsDatabasePod(pod):
			r.Databases = append(r.Databases, pod)
		case r.isStray(pod):
			r.Strays = append(r.Strays, pod)
		}
	}
	r.Components = store.OfCluster[*store.Component](snap, namespace, name)
	for _, component := range r.Components {
		r.addGroups(component, false)
	}
	for _, part := range r.Cluster.Parts {
		if planned := PlannedComponent(r.Cluster, part); planned != nil && !r.ComponentsMade(part.Name) {
			r.addGroups(planned, true)
		}
	}
	return r
}

// AsksForRestore reports whether a Cluster's annotation or spec names a Backup to restore.
func AsksForRestore(cluster *store.Cluster) bool {
	return len(cluster.Restoring) > 0 || cluster.Populates != nil || cluster.RestoreUnreadable
}

// UnderWay holds until KubeBlocks says that it has done with the Backup.
func (r *RestoredCluster) UnderWay() bool {
	c := r.Cluster
	return len(c.Restoring) > 0 || c.Populates != nil && c.Populated != "True" && c.Populated != "False"
}

// ComponentsMade reports whether every Component of a part exists; "" stands for all parts.
func (r *RestoredCluster) ComponentsMade(part string) bool {
	return lists.Every(r.Cluster.Parts, func(p store.Part) bool {
		made := lists.Filter(r.Components, func(c *store.Component) bool { return c.Part() == p.Name })
		return part != "" && part != p.Name || len(made) >= int(max(p.Shards, 1))
	})
}

// isStray holds for an unfinished restore pod that no present Restore owns.
func (r *RestoredCluster) isStray(pod *store.Pod) bool {
	owned := slices.ContainsFunc(r.Runs, func(run *Run) bool { return slices.Contains(run.Pods, pod) })
	if owned || !pod.Labels.Has(store.LabelRestore) || pod.Finished() || !OwnedByKind(pod.Owner, store.KindJob) {
		return false
	}
	named := store.Get[*store.Restore](r.snap, pod.Namespace, pod.Labels.Get(store.LabelRestore))
	return named == nil || named.PreparesData && OwnedByKind(named.Owner, store.KindComponent)
}

func (r *RestoredCluster) addGroups(component *store.Component, planned bool) {
	rest := store.InstanceTemplate{Replicas: component.Replicas}
	for _, t := range component.Templates {
		rest.Replicas -= t.Replicas
	}
	for _, t := range append(slices.Clip(component.Templates), rest) {
		g := r.newGroup(component, t)
		if g.Planned = planned; g.Replicas > 0 || len(g.Runs)+len(g.Pods) > 0 {
			r.Groups = append(r.Groups, g)
		}
	}
}

func (r *RestoredCluster) newGroup(component *store.Component, t store.InstanceTemplate) *PodGroup {
	g := &PodGroup{
		Component: component, Template: t.Name, Replicas: max(t.Replicas, 0), Requests: component.Requests,
		Policy: PolicyOf(component.Policy, component.Templates, t.Name), Lineage: r.LineageOf(component.Part()),
	}
	takes := []string{t.Name}
	if component.MergesPolicies {
		takes = append(takes, "")
	}
	for _, template := range takes {
		if source := PolicyTakenBy(r.Cluster, component, template); source != nil && !slices.Contains(g.Sources, source) {
			g.Sources = append(g.Sources, source)
		}
	}
	if t.Requests != nil {
		g.Requests = *t.Requests
	}
	for _, run := range r.Runs {
		if run.Owner.Is(component) && run.Template == t.Name {
			run.Group, g.Runs = g, append(g.Runs, run)
		}
	}
	g.Pods = lists.Filter(r.Databases, g.Has)
	return g
}

// Has reports whether a database pod is of the group.
func (g *PodGroup) Has(pod *store.Pod) bool {
	return pod.Owner.Name == g.Component.Name && TemplateOf(pod) == g.Template
}

// GroupOf returns a database pod's group, or nil.
func (r *RestoredCluster) GroupOf(pod *store.Pod) *PodGroup {
	return lists.Find(r.Groups, func(g *PodGroup) bool { return slices.Contains(g.Pods, pod) })
}

// SameComponents returns all groups of the components that some groups are of. A rule commonly relates their pods.
func (r *RestoredCluster) SameComponents(as ...*PodGroup) []*PodGroup {
	return lists.Filter(r.Groups, func(g *PodGroup) bool {
		return slices.ContainsFunc(as, func(other *PodGroup) bool { return other.Component == g.Component })
	})
}

// LineageOf finds the Backup of one part of the Cluster or, if that part has none, of any.
func (r *RestoredCluster) LineageOf(part string) *Lineage {
	if backup, found := r.snap.Get(r.BackupOf(part)).(*store.Backup); found {
		return &Lineage{Backup: backup, cluster: r.Cluster, components: r.Components}
	}
	return nil
}

// BackupOf names the Backup of one part of the Cluster or, if that part has none, of any.
func (r *RestoredCluster) BackupOf(part string) store.Key {
	keys := []store.Key{r.Cluster.Restoring[part]}
	for _, run := range r.Runs {
		if slices.ContainsFunc(r.Components, func(c *store.Component) bool { return run.Owner.Is(c) && c.Part() == part }) {
			keys = append(keys, run.Backup)
		}
	}
	if r.Cluster.Populates != nil {
		keys = append(keys, *r.Cluster.Populates)
	}
	for _, other := range slices.Sorted(maps.Keys(r.Cluster.Restoring)) {
		keys = append(keys, r.Cluster.Restoring[other])
	}
	for _, run := range r.Runs {
		keys = append(keys, run.Backup)
	}
	return lists.Find(keys, func(key store.Key) bool { return key.Name != "" })
}

// BlockedBySource holds for an unschedulable pod that names the source, and that renaming would bring nearer to a node.
func (r *RestoredCluster) BlockedBySource(v *view.View, lineage *Lineage, pod *store.Pod) bool {
	if !pod.Stuck() || len(lineage.Mentions(pod.Spec.Policy)) == 0 {
		return false
	}
	// Its own cluster's pods are left out: whether they all fit together is for the forecast to say.
	fits := v.Fits(v.World().Without(r.OwnPods()...), view.WithPolicy(pod, lineage.Renamed(pod.Spec.Policy)))
	return len(fits) == 0 || fits.Any()
}

// OwnPods returns the cluster's restore pods and database pods.
func (r *RestoredCluster) OwnPods() []*store.Pod { return slices.Concat(r.RestorePods(), r.Databases) }

func (r *RestoredCluster) RestorePods() []*store.Pod {
	pods := slices.Clone(r.Strays)
	for _, run := range r.Runs {
		pods = append(pods, run.Pods...)
	}
	return pods
}
