package report

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/berth/berth/fsm"
)

// The states of a step of `berth move`.
const (
	planned = "Planned"
	begun   = "Begun"
	done    = "Done"
)

// Moving is the plan of `berth move`, and then its result.
type Moving struct {
	Time   time.Time `json:"time"`
	Object Object    `json:"object"`
	// Succeeded is whether nothing was refused and every move has arrived or, in a dry run, has been planned.
	Succeeded bool   `json:"succeeded"`
	Summary   string `json:"summary"`
	Steps     []Step `json:"steps"`
	// Left lists the replicas that berth does not move.
	Left []Left `json:"left"`
	// Notes say what the moves have changed and left behind.
	Notes []string `json:"notes,omitempty"`
	// Operations explain a request that did not arrive.
	Operations []Operation `json:"operations,omitempty"`

	forecast fsm.NodeForecast
}

// Step is one request to KubeBlocks.
type Step struct {
	Kind    string `json:"kind"`
	Object  Object `json:"object"`
	To      string `json:"to,omitempty"`
	Request string `json:"request"`
	State   string `json:"state"`
	// Manifest is the request, until it has been made.
	Manifest json.RawMessage `json:"manifest,omitempty"`
}

// Left is a replica that stays where it is. Unless it is Refused, a drain will move it with its volumes.
type Left struct {
	Object  Object `json:"object"`
	Refused bool   `json:"refused"`
	Why     string `json:"why"`
}

func (l Left) sentence() string {
	return fmt.Sprintf("%s/%s stays. %s", l.Object.Namespace, l.Object.Name, l.Why)
}

func stepOf(move fsm.Move, state string) Step {
	step := Step{Kind: string(move.Kind), Object: objectOf(move.Object), To: move.To, Request: move.Request, State: state}
	if state == planned {
		step.Manifest = move.Manifest
	}
	return step
}

// NewMoving starts the report on a selection.
func NewMoving(selection fsm.Selection) *Moving {
	return &Moving{Object: objectOf(selection.Object), Steps: []Step{}, Left: []Left{}}
}

// SetPlan records a plan. A replica that must end on a chosen node is not served by a drain.
func (m *Moving) SetPlan(plan fsm.NodeForecast, to string) {
	m.forecast = plan
	m.setLeft(plan, to)
}

// SetRest records what is still on a node when the plan has been carried out.
func (m *Moving) SetRest(rest fsm.NodeForecast) { m.setLeft(rest, "") }

func (m *Moving) setLeft(plan fsm.NodeForecast, to string) {
	m.Left, m.Notes = []Left{}, plan.Notes
	for _, r := range plan.Replicas {
		left := Left{Object: Object{Kind: "Pod", Namespace: r.Namespace, Name: r.Name}, Refused: true, Why: r.Unmoved}
		if slices.ContainsFunc(plan.Moves, func(move fsm.Move) bool { return objectOf(move.Object) == left.Object }) {
			continue
		}
		if left.Why == "" {
			left.Refused, left.Why = to != "", "Its volumes can follow it to another node, so it needs no rebuild: a drain will do."
			if to != "" {
				left.Why += " The scheduler then chooses the node."
			}
		}
		m.Left = append(m.Left, left)
	}
}

// Refused reports whether a replica cannot be moved, or berth cannot tell which there are.
func (m *Moving) Refused() bool {
	unseen := len(m.forecast.Replicas) == 0 && m.forecast.Ending == fsm.CannotTell
	return unseen || slices.ContainsFunc(m.Left, func(left Left) bool { return left.Refused })
}

// End records how far the moves have come.
func (m *Moving) End(complete []fsm.Move, underWay *fsm.Move, succeeded bool, summary string) {
	m.Time, m.Succeeded, m.Summary = time.Now().UTC().Truncate(time.Second), succeeded, summary
	m.Steps = mapped(complete, func(move fsm.Move) Step { return stepOf(move, done) })
	if underWay != nil {
		m.Steps = append(m.Steps, stepOf(*underWay, begun))
	}
	for _, move := range m.forecast.Moves {
		overtaken := func(s Step) bool {
			return s.Object == objectOf(move.Object) && (s.Kind == string(move.Kind) || s.Kind != "Switchover")
		}
		if !slices.ContainsFunc(m.Steps, func(s Step) bool { return s.State != planned && overtaken(s) }) {
			m.Steps = append(m.Steps, stepOf(move, planned))
		}
	}
}

// WritePlan writes each replica, its target, what happens to its data and which copies remain.
func (m *Moving) WritePlan(out io.Writer) error {
	p := &page{style: StyleOf(out)}
	rows := [][]string{{"NAMESPACE", "REPLICA", "ROLE", "VOLUME", "TARGET", "COPIES THAT REMAIN"}}
	for _, r := range m.forecast.Replicas {
		target := ""
		for _, move := range m.forecast.Moves {
			if move.Object.Namespace == r.Namespace && move.Object.Name == r.Name && move.Kind != fsm.Switchover {
				target = move.To
			}
		}
		rows = append(rows, []string{r.Namespace, r.Name, r.Role, r.Volume, target, fewOf(r.Copies)})
	}
	if len(rows) > 1 {
		p.table(rows)
	} else {
		p.findings(&m.forecast.Forecast)
	}
	if len(m.forecast.Moves) > 0 {
		p.space()
	}
	for i, move := range m.forecast.Moves {
		sentence := Move{Kind: string(move.Kind), Object: objectOf(move.Object), To: move.To}.sentence()
		p.paragraph(fmt.Sprintf("%d.", i+1), len(fmt.Sprintf("  %d. ", len(m.forecast.Moves))), plain, strings.TrimSpace(sentence+" "+move.Why))
	}
	if len(m.forecast.Moves) > 0 {
		p.space()
		p.paragraph("", 0, plain, "Each step is proven again when its turn comes. "+
			"A replica that has become the primary by then is switched over first.")
	}
	for _, left := range m.Left {
		p.space()
		p.paragraph("", 0, yellow, left.sentence())
	}
	return p.writeTo(out)
}

// WriteRequests writes the planned requests as YAML documents.
func (m *Moving) WriteRequests(out io.Writer) error {
	for _, move := range m.forecast.Moves {
		text, err := yaml.JSONToYAML(move.Manifest)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(out, "---\n%s", text); err != nil {
			return err
		}
	}
	return nil
}

// WriteText writes the result.
func (m *Moving) WriteText(out io.Writer, style Style) error {
	p := &page{style: style}
	for _, op := range m.Operations {
		if op.Cause != "" {
			p.space()
			p.finding(&op, m.Time)
		}
	}
	p.space()
	for _, step := range m.Steps {
		switch name := step.Object.Namespace + "/" + step.Object.Name; {
		case step.State != done:
		case step.Kind == string(fsm.Switchover):
			p.paragraph("", 0, plain, fmt.Sprintf("%s has handed over its role (OpsRequest %s).", name, step.Request))
		default:
			p.paragraph("", 0, plain, fmt.Sprintf("The replacement of %s is available on %s (OpsRequest %s).", name, step.To, step.Request))
		}
	}
	for _, left := range m.Left {
		if left.Refused && slices.ContainsFunc(m.Steps, func(step Step) bool { return step.State == done }) {
			p.paragraph("", 0, yellow, left.sentence())
		}
	}
	for _, note := range m.Notes {
		p.paragraph("", 0, plain, note)
	}
	c := red
	if m.Succeeded {
		c = green
	}
	p.paragraph("", 0, c, m.Summary)
	_, err := io.WriteString(out, "\n"+p.text.String())
	return err
}
