package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"k8s.io/cli-runtime/pkg/printers"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/store"
)

// table writes rows under their header, which is the first.
func (p *page) table(rows [][]string) {
	out := printers.GetNewTabWriter(&p.text)
	for _, row := range rows {
		fmt.Fprintln(out, strings.Join(mapped(row, func(cell string) string { return cmp.Or(Clean(cell), "<none>") }), "\t"))
	}
	_ = out.Flush() // it writes to memory
}

// NodeCheck is the output of check node/NAME and of check zone/NAME.
type NodeCheck struct {
	Time time.Time `json:"time"`
	fsm.NodeForecast
	Moves []Clearance `json:"moves"`
}

// Clearance is one step in clearing a node, with its command quoted for a shell.
type Clearance struct {
	Kind    string     `json:"kind"`
	Object  ObjectName `json:"object"`
	To      string     `json:"to,omitempty"`
	Command string     `json:"command"`
	Steps   []fsm.Step `json:"steps,omitempty"`
}

// NewNodeCheck dates a forecast.
func NewNodeCheck(now time.Time, forecast fsm.NodeForecast) *NodeCheck {
	n := &NodeCheck{Time: now.UTC().Truncate(time.Second), NodeForecast: forecast, Moves: []Clearance{}}
	for _, move := range forecast.Moves {
		n.Moves = append(n.Moves, Clearance{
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
		fsm.GoesDown:   "a database would go down with it",
		fsm.RisksData:  "it may hold the last copy of some data",
	}
	zoneEndings = map[fsm.Ending]string{
		fsm.EndsWell:   "every database would outlive its loss",
		fsm.CannotTell: "berth cannot tell what its loss would do",
	}
	fates = map[string]string{"Rescheduled": "rescheduled", "Stranded": "stranded", "LastCopyLost": "last copy lost",
		"CannotTell": "cannot tell"}
)

func (n *NodeCheck) headline() string {
	subject, text := n.Object.String(), nodeEndings[n.Ending]
	switch {
	case n.Object.Kind != store.KindNode:
		text = cmp.Or(zoneEndings[n.Ending], text)
	case n.Ending == fsm.EndsWell && len(n.Replicas) == 0:
		text = "no replica runs on it or needs its disk"
	}
	if n.Object.Kind == store.KindNode && len(n.Nodes) > 1 {
		subject = "The set of nodes " + fewOf(n.Nodes)
	}
	return subject + ": " + text + "."
}

// WriteText writes the replicas, what would become of them, and the moves.
func (n *NodeCheck) WriteText(out io.Writer, style Style) error {
	p := &page{style: style}
	p.paragraph("", 0, endings[rank(n.Ending)].colour, n.headline())
	if len(n.Replicas) > 0 {
		rows := [][]string{{"NAMESPACE", "REPLICA", "ROLE", "VOLUME", "OTHER COPIES", "DRAIN", "LOSS", "NODE"}}
		for _, r := range n.Replicas {
			drain, loss := fates[string(r.Drain)], fates[string(r.Loss)]
			rows = append(rows, []string{r.Namespace, r.Name, r.Role, r.Volume, fewOf(r.Copies), drain, loss, r.Node})
		}
		if len(n.Nodes) == 1 {
			rows = mapped(rows, func(row []string) []string { return row[:len(row)-1] })
		}
		p.space()
		p.table(rows)
	}
	if len(n.Databases) > 0 {
		rows := [][]string{{"NAMESPACE", "COMPONENT", "LOST", "STILL UP", "THE DATABASE"}}
		for _, d := range n.Databases {
			rows = append(rows, []string{d.Namespace, d.Component, fewOf(d.Lost), fewOf(d.Left), losses[string(d.Verdict)]})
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
