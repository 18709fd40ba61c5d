package check

import (
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const (
	restoreType   = "Restore"
	rebuildType   = "RebuildInstance"
	expansionType = "VolumeExpansion"
	startType     = "Start"
	upgradeType   = "Upgrade"
)

// startsFrom holds the phases of a Cluster in which KubeBlocks takes a request that is not forced. An expansion has none.
var startsFrom = map[string][]string{
	"HorizontalScaling": {"Running", "Abnormal", "Failed"},
	"VerticalScaling":   {"Running", "Abnormal", "Failed"},
	upgradeType:         {"Running", "Abnormal", "Failed"},
	rebuildType:         {"Updating", "Abnormal", "Failed"},
	startType:           {"Stopped", "Stopping", "Running", "Updating", "Abnormal", "Failed"},
}

func (c *Checker) request(f *Forecast, request *store.Request) {
	if request.Cluster == "" {
		f.add(finding(Fails, invalid, wording.NoClusterName))
		return
	}
	if present := store.Get[*store.Request](c.view.Snap, request.Namespace, request.Name); present != nil && present.UID != request.UID {
		f.add(finding(Fails, invalid, wording.RequestExists{Request: request}).also(wording.GiveAnotherName))
		return
	}
	if request.Type == restoreType {
		c.restoreRequest(f, request, submission{shown: true, routed: true})
		return
	}
	key := store.Key{Kind: store.KindCluster, Namespace: request.Namespace, Name: request.Cluster}
	present, exists := c.view.Snap.Get(key).(*store.Cluster)
	if !exists {
		f.add(c.missing(Fails, key))
		return
	}
	cluster := new(*present)
	cluster.Ignored = cluster.Ignored || request.Ignored
	if !c.partsExist(f, request, cluster) {
		return
	}
	if cluster.Deleting {
		f.add(finding(Fails, wrongPhase, wording.ClusterBeingDeleted{Cluster: cluster}))
		return
	}
	if cluster.OldAPI {
		f.add(leftToOldControllers(cluster))
	}
	c.checkTurn(f, request, cluster)
	switch request.Type {
	case rebuildType:
		c.rebuild(f, request, cluster)
	case expansionType:
		c.expansion(f, request, cluster)
	default:
		c.scaling(f, request, cluster)
	}
}

func (c *Checker) restoreRequest(f *Forecast, request *store.Request, how submission) {
	if request.Backup == nil {
		f.add(finding(Fails, invalid, wording.NoRestoreSpec))
		return
	}
	if store.Get[*store.Cluster](c.view.Snap, request.Namespace, request.Cluster) != nil {
		f.add(finding(Fails, invalid, wording.RestoreTargetExists{Cluster: request.Cluster}))
		return
	}
	if !c.sees(f, store.KindBackup, store.KindBackupRepo) {
		return
	}
	switch backup := c.usableBackup(f, *request.Backup, request.Namespace, Fails); {
	case backup == nil:
	case backup.Cluster == nil:
		f.add(finding(Fails, model.BackupUnusable, wording.BackupLacksSpec{Backup: backup}).also(wording.RestoreByManifest))
	default:
		restored := kubeblocks.RestoredByRequest(request, backup)
		restored.RestoringTo = map[string]store.Seconds{}
		for part := range restored.Restoring {
			restored.RestoringTo[part] = request.PointInTime
		}
		c.cluster(f, restored, how)
		if written := *restored; how.routed {
			written.Policies = backup.Policies
			c.findRoute(f, &written, how)
		}
		c.checkOtherParts(f, backup, restored)
	}
}

func (c *Checker) partsExist(f *Forecast, request *store.Request, cluster *store.Cluster) bool {
	if len(request.Parts) == 0 && request.Type != startType {
		f.add(finding(Fails, invalid, wording.NothingForType{Type: request.Type}))
	}
	for _, name := range request.Parts {
		if part := kubeblocks.PartNamed(cluster, name); part.Name == "" {
			f.add(finding(Fails, notFound, wording.NoSuchPart{Cluster: cluster, Part: name}).also(wording.ItHas{Names: partNames(cluster.Parts)}))
		}
	}
	if slices.ContainsFunc(cluster.Parts, func(part store.Part) bool { return part.Spec == nil }) {
		f.add(outOfView(store.KindCluster))
	}
	return f.Ending == EndsWell
}

// checkTurn finds why KubeBlocks would not begin a request now.
func (c *Checker) checkTurn(f *Forecast, request *store.Request, cluster *store.Cluster) {
	phases, forced := startsFrom[request.Type], request.Force && request.Type != startType
	ahead := lists.Filter(cluster.Queue, func(name string) bool { return name != request.Name })
	switch {
	case request.Type == "HorizontalScaling" && strings.HasPrefix(cluster.Phase, "Stop"):
		f.add(finding(Fails, wrongPhase, wording.ScalesOnlyStarted{Cluster: cluster}))
	case forced || len(phases) == 0:
	case len(ahead) > 0:
		f.add(finding(CannotTell, model.Queued, wording.WouldQueue{Ahead: ahead}))
	case !slices.Contains(phases, cluster.Phase):
		found := finding(Fails, wrongPhase, wording.PhaseBarsRequest{Cluster: cluster, Type: request.Type, Phases: phases})
		if request.Type != startType {
			found = found.also(wording.ForceOverrides)
		}
		f.add(found)
	}
}

func (c *Checker) expansion(f *Forecast, request *store.Request, cluster *store.Cluster) {
	if c.unlisted(store.KindClaim) {
		f.add(outOfView(store.KindClaim))
		return
	}
	s := kubeblocks.Submit(c.view.Snap, cluster)
	for _, change := range request.Changes {
		for _, volume := range slices.Sorted(maps.Keys(change.Sizes)) {
			templates := kubeblocks.PartNamed(cluster, change.Part).Spec.Claims
			if !slices.ContainsFunc(templates, func(t store.ClaimTemplate) bool { return t.Name == volume }) {
				f.add(finding(Fails, notFound, wording.PartLacks{Part: change.Part, Kind: wording.AClaimTemplate, Name: volume}))
			}
			for _, g := range lists.Filter(s.Groups, func(g *kubeblocks.PodGroup) bool { return g.Component.Part() == change.Part }) {
				names := lists.Map(g.Pods, func(pod *store.Pod) string { return pod.Name })
				names = lists.Map(lists.SortedUnique(append(names, g.PodNames()...)), func(pod string) string { return volume + "-" + pod })
				for _, claim := range c.view.Claims(cluster.Namespace, names) {
					c.checkResize(f, claim, change.Sizes[volume], volume, Fails)
				}
			}
		}
	}
	if cluster.Stopped {
		f.add(finding(CannotTell, wrongPhase, wording.GrowsOnlyMounted{Cluster: cluster}))
	}
}
