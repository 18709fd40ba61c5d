package check

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// DefaultMaxAge lets a weekly Backup be a day late.
const DefaultMaxAge = 8 * 24 * time.Hour

// BackupForecast says how a restore of a cluster's newest Backup would end. Its Object is the cluster.
type BackupForecast struct {
	Forecast
	// Backup is the newest that would restore or, if none would, the newest. It is "" if none is Completed.
	Backup    string    `json:"backup,omitempty"`
	Completed time.Time `json:"completed,omitzero"`
	// DataTime is the time of the data that it holds, and TooOld is whether that is too long ago for it to count.
	DataTime time.Time `json:"dataTime,omitzero"`
	TooOld   bool      `json:"tooOld,omitempty"`
	// Failing has the schedules and methods that have failed since they last worked.
	Failing []Failing `json:"failing,omitempty"`
	// Deleted is whether only the Backups of the Cluster are left.
	Deleted bool `json:"deleted,omitempty"`
	// Accepted is whether the Cluster is marked as needing no Backup.
	Accepted bool `json:"accepted,omitempty"`
}

// Failing is the Backups of one method that have failed since the last that did not.
type Failing struct {
	// Schedule names the BackupSchedule that made them, if one did.
	Schedule string `json:"schedule,omitempty"`
	Method   string `json:"method,omitempty"`
	// Backups has the newest first.
	Backups []string `json:"backups"`
	Cause   string   `json:"cause"`
}

// Backups foresees, for each Cluster of a namespace or of all, an OpsRequest that restores its newest Backup beside it
// under a new name. That includes each Cluster of which only Backups are left. Each restore is judged by itself.
// If Clusters are out of view, a first row with no name says so.
func (c *Checker) Backups(namespace string, maxAge time.Duration) []BackupForecast {
	var rows []BackupForecast
	unseen := c.unseen(store.KindCluster)
	if unseen {
		rows = append(rows, BackupForecast{Forecast: Forecast{Object: store.Key{Kind: store.KindCluster, Namespace: namespace}}})
		rows[0].add(outOfView(store.KindCluster))
	}
	var sources []store.Key
	for cluster := range store.All[*store.Cluster](c.view.Snap) {
		if !cluster.Deleting {
			sources = append(sources, store.KeyOf(cluster))
		}
	}
	for backup := range store.All[*store.Backup](c.view.Snap) {
		if backup.Source.Name != "" && !backup.Deleting {
			sources = append(sources, backup.Source)
		}
	}
	slices.SortFunc(sources, func(a, b store.Key) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	for _, source := range slices.Compact(sources) {
		held := func(backup *store.Backup) bool { return backup.Namespace == namespace }
		if namespace == "" || source.Namespace == namespace ||
			slices.ContainsFunc(store.BackupsOf(c.view.Snap, source.Namespace, source.Name), held) {
			row := c.backupsOf(source, maxAge, submission{routed: true})
			row.Deleted = row.Deleted && !unseen
			rows = append(rows, row)
		}
	}
	return rows
}

func (c *Checker) unseen(kind store.Kind) bool {
	return slices.Contains(c.gaps.Forbidden, kind) || c.unlisted(kind)
}

func (c *Checker) backupsOf(source store.Key, maxAge time.Duration, how submission) BackupForecast {
	cluster, _ := c.view.Snap.Get(source).(*store.Cluster)
	row := BackupForecast{Forecast: Forecast{Object: source, Ending: EndsWell}, Deleted: cluster == nil || cluster.Deleting}
	row.Accepted = !row.Deleted && cluster.Accepts(store.FragileBackup)
	if !c.sees(&row.Forecast, store.KindBackup) {
		return row
	}
	all := store.BackupsOf(c.view.Snap, source.Namespace, source.Name)
	slices.SortStableFunc(all, func(a, b *store.Backup) int { return cmp.Compare(kubeblocks.BackupTime(b), kubeblocks.BackupTime(a)) })
	row.Failing = failingOf(all)
	backups := lists.Filter(all, func(backup *store.Backup) bool { return kubeblocks.Restorable(backup) && !backup.Continuous })
	if len(backups) == 0 {
		row.add(c.unlessUnlisted(store.KindBackup, finding(Fails, noBackup, wording.NoCompletedBackup{Cluster: source.Name})))
		return row
	}
	age := func(backup *store.Backup) time.Duration { return c.view.Now.Sub(kubeblocks.BackupTime(backup).Time()) }
	recent := lists.Filter(backups, func(backup *store.Backup) bool { return age(backup) <= maxAge })
	backup := backups[0]
	if row.Forecast = c.restoreOf(source, backup, how); row.Ending != EndsWell {
		if older, f := c.olderThatRestores(source, recent, row.Forecast); older != nil {
			f.note(wording.RestoreNotProven{Backup: backup.Name, Newer: true, Why: model.Verbatim(row.Findings[0].Cause)})
			backup, row.Forecast = older, f
		}
	}
	row.Backup, row.TooOld = backup.Name, len(recent) == 0
	row.Completed, row.DataTime = cmp.Or(backup.Completed, backup.Created).Time(), kubeblocks.BackupTime(backup).Time()
	if row.TooOld {
		row.add(finding(Fails, staleBackup, wording.BackupTooOld{Backup: backup, Age: age(backup), MaxAge: maxAge}))
	}
	if !row.Deleted && kubeblocks.BackupTime(backup) < cluster.Created {
		row.note(wording.BackupOfNamesake{Backup: backup})
	}
	return row
}

func (c *Checker) restoreOf(source store.Key, backup *store.Backup, how submission) Forecast {
	f := Forecast{Object: source, Ending: EndsWell}
	if c.sees(&f, placementKinds...) {
		// A Backup that was brought from another cluster may be in another namespace than its source was.
		namespace := backup.Namespace
		request := &store.Request{Meta: store.Meta{Namespace: namespace}, Cluster: c.unusedName(namespace, source.Name)}
		request.Backup = new(store.KeyOf(backup))
		how.trial = true
		c.restoreRequest(&f, request, how)
	}
	return f
}

// olderThatRestores looks past the first of some Backups, whose restore would not end well. Of those that would be
// restored in the same way it tries only the newest, unless the fault lay in that Backup itself.
func (c *Checker) olderThatRestores(source store.Key, backups []*store.Backup, f Forecast) (*store.Backup, Forecast) {
	tried := map[[2]string]bool{}
	for i, backup := range backups {
		way := [2]string{backup.Method, backup.Repo}
		if tried[way] || backup.Component != backups[0].Component {
			continue
		}
		if i > 0 {
			if f = c.restoreOf(source, backup, submission{}); f.Ending == EndsWell {
				return backup, f
			}
		}
		tried[way] = f.Findings[0].Reason != model.BackupUnusable
	}
	return nil, f
}

// failingOf takes Backups with the newest first. One that a person made counts only if none at all has worked since.
func failingOf(backups []*store.Backup) []Failing {
	var failing []Failing
	worked := map[[2]string]bool{}
	for _, backup := range backups {
		way := [2]string{backup.Schedule, backup.Method}
		switch {
		case backup.Phase == kubeblocks.Completed, backup.Continuous && backup.Phase == kubeblocks.Running:
			worked[way] = true
			continue
		case backup.Phase != kubeblocks.Failed, backup.Deleting, worked[way], backup.Schedule == "" && completedSince(backups, backup):
			continue
		}
		at := slices.IndexFunc(failing, func(f Failing) bool { return [2]string{f.Schedule, f.Method} == way })
		if at < 0 {
			at, failing = len(failing), append(failing, Failing{Schedule: backup.Schedule, Method: backup.Method})
		}
		failing[at].Backups = append(failing[at].Backups, backup.Name)
	}
	for i, f := range failing {
		failing[i].Cause = wording.BackupsFailed{Schedule: f.Schedule, Backups: f.Backups}.String()
	}
	return failing
}

func completedSince(newestFirst []*store.Backup, failed *store.Backup) bool {
	return slices.ContainsFunc(newestFirst[:slices.Index(newestFirst, failed)], func(backup *store.Backup) bool {
		return backup.Phase == kubeblocks.Completed
	})
}

// unusedName returns a name for a restored cluster that no Cluster has, and from which no claim is left.
func (c *Checker) unusedName(namespace, source string) string {
	snap, name := c.view.Snap, source+"-restored"
	for n := 2; ; n++ {
		if store.Get[*store.Cluster](snap, namespace, name) == nil && len(store.OfCluster[*store.Claim](snap, namespace, name)) == 0 {
			return name
		}
		name = fmt.Sprintf("%s-restored%d", source, n)
	}
}
