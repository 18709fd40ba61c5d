package check

import (
	"slices"
	"strings"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// givesVolumes reports whether a Backup's data is in the volumes before the database starts.
func (c *Checker) givesVolumes(backup *store.Backup) bool {
	return kubeblocks.FillsVolumes(c.view.Snap, backup) || backup.HasVolumes && backup.VolumeSnapshots
}

// checkBackupFits finds why none of a Backup's data would reach a component.
func (c *Checker) checkBackupFits(f *Forecast, backup *store.Backup, part store.Part) {
	checkShards(f, backup, part)
	held := func(claim store.ClaimTemplate) bool { return kubeblocks.Holds(backup, claim.Name) }
	switch actions := store.Get[*store.ActionSet](c.view.Snap, "", backup.ActionSet); {
	case c.givesVolumes(backup):
		if len(backup.Volumes) > 0 && !slices.ContainsFunc(part.Spec.Claims, held) {
			f.add(finding(Fails, model.DataNotRestored,
				wording.NoTemplateForVolumes{Backup: backup, Volumes: lists.SortedUnique(backup.Volumes), Part: part.Name}))
		}
	case actions != nil && !backup.Continuous && !actions.Loads && !actions.LoadsByExec:
		f.add(finding(Fails, model.DataNotRestored, wording.MethodRestoresNothing{Backup: backup, ActionSet: actions.Name}))
	}
}

// checkShards follows KubeBlocks, which gives each shard of a Backup to one shard of a sharding, and skips the rest.
func checkShards(f *Forecast, backup *store.Backup, part store.Part) {
	switch o := kubeblocks.TooFewShards(backup, part); {
	case o != nil:
		f.add(finding(Sticks, invalid, o.Cause).also(o.Advice))
	case part.Shards == 0 && backup.Shards > 1:
		f.add(finding(CannotTell, model.DataNotRestored, wording.ShardsIntoComponent{Backup: backup, Part: part.Name}).
			also(wording.RestoreIntoSharding))
	case part.Shards > backup.Shards && part.Spec.MergesPolicies:
		f.add(finding(CannotTell, model.DataNotRestored, wording.OtherShardsUnknown{Backup: backup, Part: part.Name}))
	case part.Shards > 0 && backup.Shards == 0:
		f.add(finding(Fails, model.DataNotRestored, wording.BackupHasNoShards{Backup: backup, Part: part.Name}))
	case part.Shards > backup.Shards:
		f.note(wording.OtherShardsEmpty{Backup: backup, Shards: int(backup.Shards), Part: part.Name})
	}
}

// checkSameEngine compares a component with the one that was backed up, which KubeBlocks does not.
func (c *Checker) checkSameEngine(f *Forecast, backup *store.Backup, cluster *store.Cluster, part store.Part) {
	if backup.Cluster == nil {
		return
	}
	source := kubeblocks.PartNamed(backup.Cluster, backup.Component)
	if source.Spec == nil {
		return
	}
	was, _ := kubeblocks.EngineOf(c.view.Snap, backup.Cluster, source)
	kind, version := kubeblocks.EngineOf(c.view.Snap, cluster, part)
	major := func(version string) string { return strings.Split(strings.TrimPrefix(version, "v"), ".")[0] }
	switch from := source.Spec.Version; {
	case was != "" && kind != "" && was != kind:
		f.add(finding(CannotTell, model.DataNotRestored, wording.BackupOfOtherEngine{Backup: backup, Was: was, Part: part.Name, Engine: kind}).
			also(wording.SeeWhetherBackupIsMeant))
	case from != "" && version != "" && major(from) != major(version) && c.givesVolumes(backup):
		f.add(finding(CannotTell, model.DataNotRestored, wording.BackupOfOtherVersion{Backup: backup, Was: from, Part: part.Name,
			Version: version}).also(wording.GiveServiceVersion{Version: from}))
	}
}

// checkFilledVolumes covers two ways in which the claims that KubeBlocks fills differ from those of the pods: it counts
// from 0 whatever is offline, and it makes them from the component's templates alone.
func (c *Checker) checkFilledVolumes(f *Forecast, s *kubeblocks.Submission, backup *store.Backup, part store.Part) {
	if !c.givesVolumes(backup) {
		return
	}
	var empty []string
	for _, g := range lists.Filter(s.Groups, func(g *kubeblocks.PodGroup) bool { return g.Component.Part() == part.Name }) {
		empty = append(empty, lists.Filter(g.PodNames(), func(name string) bool { return kubeblocks.Ordinal(name) >= int(g.Replicas) })...)
		for _, own := range g.ClaimTemplates(s.Cluster) {
			common := lists.Find(part.Spec.Claims, func(common store.ClaimTemplate) bool { return common.Name == own.Name })
			if common.Name != "" && common.Class != own.Class && kubeblocks.Holds(backup, own.Name) {
				f.add(finding(CannotTell, model.Unrecognised, wording.TemplateClassIgnored{Template: g.Template, Volume: own.Name}).
					also(wording.GiveSameClass))
			}
		}
	}
	if len(empty) > 0 {
		f.add(finding(Fails, model.DataNotRestored, wording.OfflineNotFilled{Pods: empty, Backup: backup}).
			also(wording.TakeOfflineOut{Part: part.Name}))
	}
}

// checkOtherParts covers the components of a backed-up Cluster that a Backup does not hold, and that a request starts empty.
// One without roles, such as a sentinel, usually holds nothing that it cannot find out again.
func (c *Checker) checkOtherParts(f *Forecast, backup *store.Backup, restored *store.Cluster) {
	workloads := store.OfCluster[*store.Workload](c.view.Snap, backup.Source.Namespace, backup.Source.Name)
	for _, part := range restored.Parts {
		_, held := restored.Restoring[part.Name]
		hasRoles := func(w *store.Workload) bool { return kubeblocks.PartOf(w.Labels) == part.Name && len(w.Roles) > 0 }
		switch {
		case held || part.Spec == nil || len(part.Spec.Claims) == 0:
		case slices.ContainsFunc(workloads, hasRoles):
			f.add(finding(CannotTell, model.DataNotRestored, wording.PartNotInBackup{Backup: backup, Part: part.Name}).
				also(wording.NameBackupForEach))
		default:
			f.note(wording.PartNotInBackup{Backup: backup, Part: part.Name})
		}
	}
}
