package report

import (
	"fmt"
	"io"
	"time"

	"github.com/berth/berth/fsm"
)

// BackupsCheck is the output of check backups.
type BackupsCheck struct {
	Time time.Time `json:"time"`
	// Ending is the worst of those of the clusters that need a Backup.
	Ending   fsm.Ending           `json:"ending"`
	Clusters []fsm.BackupForecast `json:"clusters"`

	scope fsm.Query
}

// NewBackupsCheck sums up the rows.
func NewBackupsCheck(now time.Time, scope fsm.Query, rows []fsm.BackupForecast) *BackupsCheck {
	b := &BackupsCheck{Time: now.UTC().Truncate(time.Second), Ending: fsm.EndsWell, Clusters: []fsm.BackupForecast{}, scope: scope}
	for _, row := range rows {
		if b.Clusters = append(b.Clusters, row); !row.Accepted {
			b.Ending = worse(b.Ending, row.Ending)
		}
	}
	return b
}

func (p *page) noCluster(scope fsm.Query) {
	if scope.Namespace != "" {
		p.paragraph("", 0, plain, "There is no Cluster"+where(scope)+"; -A checks all namespaces.")
	} else {
		p.paragraph("", 0, plain, "There is no Cluster.")
	}
}

func hasNoBackup(row *fsm.BackupForecast) bool { return row.Backup == "" && row.Ending == fsm.Fails }

func restoreText(row *fsm.BackupForecast) string {
	switch {
	case hasNoBackup(row):
		return "no Completed Backup"
	case row.TooOld:
		return "too old to count"
	}
	return endingText(&row.Forecast)
}

// WriteText writes one row a cluster, and then the reasons.
func (b *BackupsCheck) WriteText(out io.Writer, style Style) error {
	p, clusters := &page{style: style}, b.Clusters
	if len(clusters) == 0 {
		p.noCluster(b.scope)
	} else if clusters[0].Object.Name == "" {
		p.paragraph("", 0, yellow, "berth cannot tell which clusters there are.")
		p.findings(&clusters[0].Forecast)
		clusters = clusters[1:]
	}
	if len(clusters) == 0 {
		return p.writeTo(out)
	}
	rows, well := [][]string{{"NAMESPACE", "CLUSTER", "BACKUP", "AGE", "RESTORE"}}, 0
	for _, row := range clusters {
		text := restoreText(&row)
		if row.Ending == fsm.EndsWell {
			well++
		}
		if row.Deleted {
			text += "; the Cluster has been deleted"
		}
		if len(row.Failing) > 0 {
			text += "; others have Failed"
		}
		if row.Accepted && row.Ending != fsm.EndsWell {
			text += "; marked as meant to be so"
		}
		rows = append(rows, []string{row.Object.Namespace, row.Object.Name, row.Backup, age(row.DataTime, b.Time), text})
	}
	p.space()
	p.table(rows)
	for _, row := range clusters {
		p.backupReasons(&row)
	}
	p.space()
	p.paragraph("", 0, plain, fmt.Sprintf("With a recent Backup that would restore: %d of %d. That proves where its pods can go, "+
		"and not the bytes: berth reads no Backup's data.", well, len(clusters)))
	return p.writeTo(out)
}

func (p *page) backupReasons(row *fsm.BackupForecast) {
	told := !hasNoBackup(row) && len(row.Findings)+len(row.Notes) > 0
	if row.Accepted || !told && len(row.Failing) == 0 {
		return
	}
	p.space()
	p.paragraph("", 0, endings[rank(row.Ending)].colour, fmt.Sprintf("A restore of %s: %s.", row.Object, restoreText(row)))
	if told {
		p.findings(&row.Forecast)
	}
	for _, failing := range row.Failing {
		p.paragraph("Failing", margin, yellow, failing.Cause)
	}
}
