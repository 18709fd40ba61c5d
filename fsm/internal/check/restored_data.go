package check

import (
	"slices"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// checkParents follows an incremental Backup back to the full one that it builds on.
func (c *Checker) checkParents(f *Forecast, backup *store.Backup) {
	seen := map[string]bool{}
	for child := backup; child.Parent != ""; {
		seen[child.Name] = true
		parent := store.Get[*store.Backup](c.view.Snap, child.Namespace, child.Parent)
		if !kubeblocks.Restorable(parent) || seen[parent.Name] {
			f.add(finding(Fails, model.BackupUnusable, "Backup %s holds only the changes since Backup %s, which does not exist or "+
				"cannot be restored.", child.Name, child.Parent))
			return
		}
		child = parent
	}
}

// givesVolumes reports whether a Backup's data is in the volumes before the database starts.
func (c *Checker) givesVolumes(backup *store.Backup) bool {
	return kubeblocks.FillsVolumes(c.view.Snap, backup) || backup.HasVolumes && backup.VolumeSnapshots
}

// checkBackupFits finds why none of a Backup's data would reach a component.
func (c *Checker) checkBackupFits(f *Forecast, backup *store.Backup, part store.Part) {
	if part.Shards > 0 && backup.Shards > part.Shards {
		f.add(finding(Sticks, invalid, "Backup %s holds %s, and the sharding %s has only %d.",
			backup.Name, model.Count(int(backup.Shards), "shard"), part.Name, part.Shards))
	}
	held := func(claim store.ClaimTemplate) bool { return kubeblocks.Holds(backup, claim.Name) }
	switch actions := store.Get[*store.ActionSet](c.view.Snap, "", backup.ActionSet); {
	case c.givesVolumes(backup):
		if len(backup.Volumes) > 0 && !slices.ContainsFunc(part.Spec.Claims, held) {
			f.add(finding(Fails, model.DataNotRestored, "Backup %s holds the volume %s, and %s has no volumeClaimTemplate of that name, "+
				"so the database would start empty.", backup.Name, model.List(lists.SortedUnique(backup.Volumes)), part.Name))
		}
	case actions != nil && !backup.Continuous && !actions.Loads && !actions.LoadsByExec:
		f.add(finding(Fails, model.DataNotRestored, "The method of Backup %s fills no volume, and its ActionSet %s loads no data afterwards, "+
			"so the database would start empty.", backup.Name, actions.Name))
	}
}

// checkFilledVolumes covers two ways in which the claims that KubeBlocks fills differ from those of the pods: it counts
// from 0 whatever is offline, and it makes them from the component's templates alone.
func (c *Checker) checkFilledVolumes(f *Forecast, s *kubeblocks.Submission, backup *store.Backup, part store.Part) {
	if !c.givesVolumes(backup) {
		return
	}
	var empty []string
	for _, g := range lists.Filter(s.Groups, func(g *kubeblocks.Group) bool { return g.Component.Part() == part.Name }) {
		empty = append(empty, lists.Filter(g.PodNames(), func(name string) bool { return kubeblocks.Ordinal(name) >= int(g.Replicas) })...)
		for _, own := range g.ClaimTemplates(s.Cluster) {
			common := lists.Find(part.Spec.Claims, func(common store.ClaimTemplate) bool { return common.Name == own.Name })
			if common.Name != "" && common.Class != own.Class && kubeblocks.Holds(backup, own.Name) {
				f.add(finding(CannotTell, model.Unrecognised, "The instance template %s gives the volume %s another StorageClass, "+
					"but KubeBlocks restores it with that of the component.", g.Template, own.Name).also("Give both the same StorageClass."))
			}
		}
	}
	if len(empty) > 0 {
		f.add(finding(Fails, model.DataNotRestored, "KubeBlocks fills volumes without regard to offlineInstances, "+
			"so %s would start without the data of Backup %s.", model.List(empty), backup.Name).also("Take offlineInstances out of %s.", part.Name))
	}
}

// checkOtherParts covers the components of a backed-up Cluster that a Backup does not hold, and that a request starts empty.
// One without roles, such as a sentinel, usually holds nothing that it cannot find out again.
func (c *Checker) checkOtherParts(f *Forecast, backup *store.Backup, restored *store.Cluster) {
	const text = "Backup %s does not hold the component %s, which would start with empty volumes."
	workloads := store.OfCluster[*store.Workload](c.view.Snap, backup.Source.Namespace, backup.Source.Name)
	for _, part := range restored.Parts {
		_, held := restored.Restoring[part.Name]
		hasRoles := func(w *store.Workload) bool { return kubeblocks.PartOf(w.Labels) == part.Name && len(w.Roles) > 0 }
		switch {
		case held || part.Spec == nil || len(part.Spec.Claims) == 0:
		case slices.ContainsFunc(workloads, hasRoles):
			f.add(finding(CannotTell, model.DataNotRestored, text, backup.Name, part.Name).
				also("To restore several components, write a Cluster manifest that names a Backup for each."))
		default:
			f.note(text, backup.Name, part.Name)
		}
	}
}
