package check

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/store"
)

// BackupForecast says how a restore of a cluster's newest Completed Backup would end. Its Object is the cluster.
type BackupForecast struct {
	Forecast
	// Backup is "" if the cluster has none.
	Backup    string    `json:"backup,omitempty"`
	Completed time.Time `json:"completed,omitzero"`
}

// Backups foresees, for each Cluster of a namespace or of all, an OpsRequest that restores its newest Completed Backup
// beside it under a new name. Each restore is judged by itself. If Clusters are out of view, one row with no name says so.
func (c *Checker) Backups(namespace string) []BackupForecast {
	var rows []BackupForecast
	if slices.Contains(c.gaps.Forbidden, store.KindCluster) || c.unlisted(store.KindCluster) {
		unseen := Forecast{Object: store.Key{Kind: store.KindCluster, Namespace: namespace}}
		unseen.add(outOfView(store.KindCluster))
		return []BackupForecast{{Forecast: unseen}}
	}
	for cluster := range store.All[*store.Cluster](c.view.Snap) {
		if (namespace == "" || cluster.Namespace == namespace) && !cluster.Deleting {
			rows = append(rows, c.newestBackup(cluster))
		}
	}
	return rows
}

func (c *Checker) newestBackup(cluster *store.Cluster) BackupForecast {
	row := BackupForecast{Forecast: Forecast{Object: store.KeyOf(cluster), Ending: EndsWell}}
	if !c.sees(&row.Forecast, append(slices.Clip(placementKinds), store.KindBackup)...) {
		return row
	}
	backups := lists.Filter(store.BackupsOf(c.view.Snap, cluster.Namespace, cluster.Name), func(backup *store.Backup) bool {
		return kubeblocks.Restorable(backup) && !backup.Continuous
	})
	if len(backups) == 0 {
		row.add(c.unlessUnlisted(store.KindBackup, finding(Fails, noBackup, "Cluster %s has no Completed Backup.", cluster.Name)))
		return row
	}
	backup := slices.MaxFunc(backups, func(a, b *store.Backup) int { return cmp.Compare(kubeblocks.BackupTime(a), kubeblocks.BackupTime(b)) })
	row.Backup, row.Completed = backup.Name, kubeblocks.BackupTime(backup).Time()
	if kubeblocks.BackupTime(backup) < cluster.Created {
		row.note("Backup %s is older than this Cluster, so it is of an earlier one with the same name.", backup.Name)
	}
	request := &store.Request{Meta: store.Meta{Namespace: cluster.Namespace}, Cluster: c.unusedName(cluster), Backup: new(store.KeyOf(backup))}
	c.restoreRequest(&row.Forecast, request, submission{})
	return row
}

// unusedName returns a name for a restored cluster that no Cluster has, and from which no claim is left.
func (c *Checker) unusedName(source *store.Cluster) string {
	snap, name := c.view.Snap, source.Name+"-restored"
	for n := 2; ; n++ {
		if store.Get[*store.Cluster](snap, source.Namespace, name) == nil &&
			len(store.OfCluster[*store.Claim](snap, source.Namespace, name)) == 0 {
			return name
		}
		name = fmt.Sprintf("%s-restored%d", source.Name, n)
	}
}
