package report

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
)

// FleetCheck is the output of check clusters.
type FleetCheck struct {
	Time time.Time `json:"time"`
	fsm.Fleet

	scope fsm.Query
}

// NewFleetCheck dates a fleet's forecast.
func NewFleetCheck(now time.Time, scope fsm.Query, fleet fsm.Fleet) *FleetCheck {
	return &FleetCheck{Time: now.UTC().Truncate(time.Second), Fleet: fleet, scope: scope}
}

var losses = map[string]string{
	"Outlives": "outlives it", "CannotTell": "cannot tell", "LosesEveryReplica": "loses every replica",
	"LosesMajority": "loses its majority", "LosesLastCopy": "loses its last copy",
}

func exposureText(e *fsm.Exposure) string {
	switch {
	case e == nil:
		return losses["CannotTell"]
	case len(e.Places) == 0:
		return losses[string(e.Verdict)]
	}
	return losses[string(e.Verdict)] + " (" + model.List(e.Places) + ")"
}

func backupText(b *fsm.BackupForecast, now time.Time) string {
	switch {
	case b.Ending == "":
		return "not needed"
	case b.Backup == "" && b.Ending == fsm.CannotTell:
		return "cannot tell"
	case b.Backup == "":
		return "none"
	case b.TooOld:
		return age(b.DataTime, now) + ", too old"
	case b.Ending != fsm.EndsWell:
		return age(b.DataTime, now) + ", " + endingText(&b.Forecast)
	}
	return age(b.DataTime, now)
}

func (f *FleetCheck) rows() [][]string {
	zoned := slices.ContainsFunc(f.Clusters, func(c fsm.ClusterForecast) bool { return c.Zone != nil })
	row := func(cells ...string) []string {
		const zoneColumn = 4
		if !zoned {
			return slices.Delete(cells, zoneColumn, zoneColumn+1)
		}
		return cells
	}
	rows := [][]string{row("NAMESPACE", "CLUSTER", "COPIES", "LOSS OF A NODE", "LOSS OF A ZONE", "MOVABLE", "BACKUP")}
	for _, c := range f.Clusters {
		copies, movable := strconv.Itoa(c.Copies), 0
		if c.Copies != c.Replicas {
			copies += fmt.Sprintf(" of %d", c.Replicas)
		}
		for _, m := range c.Moves {
			if m.Movable {
				movable++
			}
		}
		rows = append(rows, row(c.Object.Namespace, c.Object.Name, copies, exposureText(&c.Node), exposureText(c.Zone),
			fmt.Sprintf("%d of %d", movable, len(c.Moves)), backupText(&c.Backup, f.Time)))
	}
	return rows
}

// WriteText writes one row a database, and then each weakness with its fix.
func (f *FleetCheck) WriteText(out io.Writer, style Style) error {
	p := &page{style: style}
	if len(f.Findings) > 0 {
		p.paragraph("", 0, yellow, "berth cannot tell what a failure would cost.")
		p.findings(&fsm.Forecast{Findings: f.Findings})
	}
	if len(f.Clusters) == 0 {
		if len(f.Findings) == 0 {
			p.noCluster(f.scope)
		}
		return p.writeTo(out)
	}
	p.space()
	p.table(f.rows())
	weak, excused := 0, 0
	for _, c := range f.Clusters {
		open := slices.DeleteFunc(slices.Clone(c.Weaknesses), func(w fsm.Weakness) bool { return w.Accepted })
		if len(open) < len(c.Weaknesses) {
			excused++
		}
		if len(open) > 0 {
			weak++
		}
		p.weaknesses(&c, open)
	}
	p.space()
	summary := fmt.Sprintf("With a weakness: %d of %d.", weak, len(f.Clusters))
	if excused > 0 {
		summary += fmt.Sprintf(" Marked as meant to be fragile: %d.", excused)
	}
	p.paragraph("", 0, plain, summary+" berth goes by pods, volumes and labels. It has asked no engine, and read no Backup's data.")
	return p.writeTo(out)
}

func (p *page) weaknesses(c *fsm.ClusterForecast, open []fsm.Weakness) {
	if len(open)+len(c.Notes) == 0 {
		return
	}
	p.space()
	p.paragraph("", 0, endings[rank(c.Ending)].colour, c.Object.String())
	for _, w := range open {
		p.paragraph("Weak", margin, plain, w.Cause)
		if w.Advice != "" {
			p.paragraph("Fix", margin, plain, w.Advice)
		}
		if w.Rule != nil {
			p.line("", margin, faint, string(w.Rule))
		}
		for _, command := range w.Commands {
			p.line("", margin, faint, command)
		}
	}
	for _, note := range c.Notes {
		p.paragraph("Note", margin, plain, note)
	}
}
