package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"k8s.io/cli-runtime/pkg/printers"

	"github.com/berth/berth/fsm"
)

// table writes rows under their header, which is the first.
func (p *page) table(rows [][]string) {
	out := printers.GetNewTabWriter(&p.text)
	for _, row := range rows {
		fmt.Fprintln(out, strings.Join(mapped(row, func(cell string) string { return cmp.Or(Clean(cell), "<none>") }), "\t"))
	}
	_ = out.Flush() // it writes to memory
}

// BackupsCheck is the output of check backups.
type BackupsCheck struct {
	Time time.Time `json:"time"`
	// Ending is the worst of those of the clusters.
	Ending   fsm.Ending           `json:"ending"`
	Clusters []fsm.BackupForecast `json:"clusters"`

	scope Scope
}

// NewBackupsCheck sums up the rows.
func NewBackupsCheck(now time.Time, scope Scope, rows []fsm.BackupForecast) *BackupsCheck {
	b := &BackupsCheck{Time: now.UTC().Truncate(time.Second), Ending: fsm.EndsWell, Clusters: []fsm.BackupForecast{}, scope: scope}
	for _, row := range rows {
		b.Clusters, b.Ending = append(b.Clusters, row), worse(b.Ending, row.Ending)
	}
	return b
}

// WriteText writes one row a cluster, and then the reasons.
func (b *BackupsCheck) WriteText(out io.Writer, style Style) error {
	p := &page{style: style}
	switch {
	case len(b.Clusters) == 0 && b.scope.Namespace != "":
		p.paragraph("", 0, plain, "There is no Cluster"+b.scope.where()+"; -A checks all namespaces.")
		return p.writeTo(out)
	case len(b.Clusters) == 0:
		p.paragraph("", 0, plain, "There is no Cluster.")
		return p.writeTo(out)
	case b.Clusters[0].Object.Name == "":
		p.paragraph("", 0, yellow, "berth cannot tell which clusters there are.")
		p.findings(&b.Clusters[0].Forecast)
		return p.writeTo(out)
	}
	rows, well := [][]string{{"NAMESPACE", "CLUSTER", "BACKUP", "AGE", "RESTORE"}}, 0
	hasNone := func(row fsm.BackupForecast) bool { return row.Backup == "" && row.Ending == fsm.Fails }
	for _, row := range b.Clusters {
		text := endingText(&row.Forecast)
		if hasNone(row) {
			text = "no Completed Backup"
		} else if row.Ending == fsm.EndsWell {
			well++
		}
		rows = append(rows, []string{row.Object.Namespace, row.Object.Name, row.Backup, age(row.Completed, b.Time), text})
	}
	p.table(rows)
	for _, row := range b.Clusters {
		if !hasNone(row) && len(row.Findings)+len(row.Notes) > 0 {
			p.space()
			p.paragraph("", 0, endings[rank(row.Ending)].colour, fmt.Sprintf("A restore of %s: %s.", row.Object, endingText(&row.Forecast)))
			p.findings(&row.Forecast)
		}
	}
	p.space()
	p.paragraph("", 0, plain, fmt.Sprintf("Proven to restore as things stand: %d of %d.", well, len(b.Clusters)))
	return p.writeTo(out)
}

// NodeCheck is the output of check node/NAME.
type NodeCheck struct {
	Time time.Time `json:"time"`
	fsm.NodeForecast
	Moves []Move `json:"moves"`
}

// Move is one step in clearing a node, with its command quoted for a shell.
type Move struct {
	Kind    string     `json:"kind"`
	Object  Object     `json:"object"`
	To      string     `json:"to,omitempty"`
	Command string     `json:"command"`
	Steps   []fsm.Step `json:"steps,omitempty"`
}

// NewNodeCheck dates a forecast.
func NewNodeCheck(now time.Time, forecast fsm.NodeForecast) *NodeCheck {
	n := &NodeCheck{Time: now.UTC().Truncate(time.Second), NodeForecast: forecast, Moves: []Move{}}
	for _, move := range forecast.Moves {
		n.Moves = append(n.Moves, Move{
			Kind: string(move.Kind), Object: objectOf(move.Object), To: move.To, Command: move.Command.String(), Steps: move.Steps,
		})
	}
	return n
}

var (
	nodeEndings = map[fsm.Ending]string{
		fsm.EndsWell:   "every replica would get another node",
		fsm.CannotTell: "berth cannot tell what a drain would do",
		fsm.Sticks:     "a drain would leave a replica stranded",
		fsm.RisksData:  "it may hold the last copy of some data",
	}
	fates = map[string]string{"Rescheduled": "rescheduled", "Stranded": "stranded", "LastCopyLost": "last copy lost",
		"CannotTell": "cannot tell"}
)

// WriteText writes the replicas, what would become of them, and the moves.
func (n *NodeCheck) WriteText(out io.Writer, style Style) error {
	p := &page{style: style}
	text := nodeEndings[n.Ending]
	if n.Ending == fsm.EndsWell && len(n.Replicas) == 0 {
		text = "no replica runs on it or needs its disk"
	}
	p.paragraph("", 0, endings[rank(n.Ending)].colour, fmt.Sprintf("%s: %s.", n.Object, text))
	if len(n.Replicas) > 0 {
		rows := [][]string{{"NAMESPACE", "REPLICA", "ROLE", "VOLUME", "OTHER COPIES", "DRAIN", "LOSS"}}
		for _, r := range n.Replicas {
			rows = append(rows, []string{r.Namespace, r.Name, r.Role, r.Volume, fewOf(r.Copies), fates[string(r.Drain)], fates[string(r.Loss)]})
		}
		p.space()
		p.table(rows)
	}
	if len(n.Findings)+len(n.Notes) > 0 {
		p.space()
		p.findings(&n.Forecast)
	}
	for _, r := range n.Replicas {
		if r.Unmoved != "" {
			p.space()
			p.paragraph("", 0, yellow, fmt.Sprintf("There is no safe move for %s/%s. %s", r.Namespace, r.Name, r.Unmoved))
		}
	}
	if len(n.Moves) > 0 {
		p.space()
		p.paragraph("", 0, bold, "Moves, in this order. Begin each when the last has ended and every replica is available. "+
			notAskedYet+" `berth move` does that.")
	}
	for i, move := range n.Moves {
		const indent = len("  99. ")
		p.paragraph(fmt.Sprintf("%d.", i+1), max(indent, len(fmt.Sprintf("  %d. ", len(n.Moves)))), plain, sentenceOf(n.NodeForecast.Moves[i]))
		p.line("", indent, faint, move.Command)
	}
	return p.writeTo(out)
}
