package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// The states of a step of `berth move`.
const (
	planned = "Planned"
	begun   = "Begun"
	done    = "Done"
)

// MoveReport is the plan of `berth move`, and then its result.
type MoveReport struct {
	Time time.Time `json:"time"`
	// Object is the pod, or the first of Nodes.
	Object ObjectName `json:"object"`
	Nodes  []string   `json:"nodes,omitempty"`
	// Succeeded is whether nothing was refused and every move has arrived or, in a dry run, has been planned.
	Succeeded bool   `json:"succeeded"`
	Summary   string `json:"summary"`
	Steps     []Step `json:"steps"`
	// Left lists the replicas that berth does not move.
	Left []Left `json:"left"`
	// Notes say what the moves have changed and left behind.
	Notes []string `json:"notes,omitempty"`
	// Operations explain each move that did not arrive.
	Operations []Operation `json:"operations,omitempty"`

	selection fsm.Selection
	plan      fsm.NodeForecast
	// states holds that of each pod's move, once it is past planned.
	states map[store.Key]string
}

// Step is one step of a replica's move. Its state is that of the whole move.
type Step struct {
	Kind   string     `json:"kind"`
	Object ObjectName `json:"object"`
	To     string     `json:"to,omitempty"`
	State  string     `json:"state"`
}

// Left is a replica that stays where it is. Unless it is Refused, a drain will move it with its volumes.
type Left struct {
	Object  ObjectName `json:"object"`
	Refused bool       `json:"refused"`
	Why     string     `json:"why"`
}

func (l Left) sentence() string {
	return fmt.Sprintf("%s/%s stays. %s", l.Object.Namespace, l.Object.Name, l.Why)
}

// NewMoving starts the report on a plan.
func NewMoving(selection fsm.Selection, plan fsm.NodeForecast) *MoveReport {
	m := &MoveReport{
		Object: objectOf(plan.Object), Left: []Left{}, Notes: plan.Notes, selection: selection, plan: plan, states: map[store.Key]string{},
	}
	if selection.Pod.Name != "" {
		m.Object = objectOf(selection.Pod)
	} else {
		m.Nodes = plan.Nodes
	}
	m.AddRest(plan)
	return m
}

// AddRest records the replicas that a plan does not move, and reports whether it moves any.
func (m *MoveReport) AddRest(plan fsm.NodeForecast) bool {
	moved := map[ObjectName]bool{}
	for _, move := range plan.Moves {
		moved[objectOf(move.Object)] = move.Kind != fsm.Switchover
	}
	for _, left := range m.Left {
		moved[left.Object] = true
	}
	for _, r := range plan.Replicas {
		left := Left{Object: ObjectName{Kind: "Pod", Namespace: r.Namespace, Name: r.Name}, Refused: true, Why: r.Unmoved}
		if moved[left.Object] || r.InMove {
			continue
		}
		if left.Why == "" {
			left.Refused, left.Why = m.selection.To != "", "Its volumes can follow it to another node, so it needs no new ones: a drain will do."
			if left.Refused {
				left.Why += " The scheduler then chooses the node."
			}
		}
		m.Left = append(m.Left, left)
	}
	return len(plan.Moves) > 0
}

// SetEnding records how the move of one order has ended.
func (m *MoveReport) SetEnding(order model.Order, failure *model.Diagnosis, wrote bool) {
	pod := store.Key{Kind: store.KindPod, Namespace: order.Cluster.Namespace, Name: order.Pod}
	if failure == nil {
		m.states[pod] = done
		return
	}
	if wrote {
		m.states[pod] = begun
	}
	m.Operations = append(m.Operations, Operation{
		Identity: Identity{Object: objectOf(order.Cluster), Machine: "move"}, Blocked: true, State: string(model.Refused), Pod: order.Pod,
		Reason: string(failure.Reason), Cause: failure.Cause, Verdict: string(model.NeedsPerson),
	})
}

// AllDone reports whether every planned move has arrived.
func (m *MoveReport) AllDone() bool {
	return !slices.ContainsFunc(m.plan.Moves, func(move fsm.Clearance) bool { return m.states[move.Object] != done })
}

// refused reports whether a replica cannot be moved, or berth cannot tell which there are.
func (m *MoveReport) refused() bool {
	unseen := len(m.plan.Replicas) == 0 && m.plan.Ending == fsm.CannotTell
	return unseen || slices.ContainsFunc(m.Left, func(left Left) bool { return left.Refused })
}

// End sums up. trouble is a sentence on what else has gone wrong, if anything has.
func (m *MoveReport) End(dryRun bool, trouble string) {
	m.Time, m.Steps = time.Now().UTC().Truncate(time.Second), []Step{}
	m.Succeeded = trouble == "" && !m.refused() && (dryRun || m.AllDone())
	for _, move := range m.plan.Moves {
		state := cmp.Or(m.states[move.Object], planned)
		if len(move.Steps) == 0 {
			m.Steps = append(m.Steps, Step{Kind: string(move.Kind), Object: objectOf(move.Object), To: move.To, State: state})
		}
		for _, step := range move.Steps {
			pod := ObjectName{Kind: "Pod", Namespace: move.Object.Namespace, Name: step.Pod}
			m.Steps = append(m.Steps, Step{Kind: string(step.Kind), Object: pod, To: step.To, State: state})
		}
	}
	m.Summary = cmp.Or(trouble, m.summary(dryRun))
}

func (m *MoveReport) summary(dryRun bool) string {
	switch {
	case dryRun:
		return "This was a dry run. No database engine was asked, and nothing was written."
	case !m.Succeeded && len(m.states) == 0:
		return "Nothing was moved, and nothing was written."
	case !m.Succeeded && m.selection.Pod.Name != "":
		return "The move did not succeed."
	case !m.Succeeded:
		return "Some replicas were not moved."
	case m.selection.Pod.Name == "":
		return fmt.Sprintf("No replica needs the disk of %s. berth does not look at what other applications keep there.", nodesIn(m.Nodes))
	case len(m.states) == 0:
		return "Nothing needed to be moved."
	}
	return "The move is complete."
}

func nodesIn(names []string) string {
	if len(names) == 1 {
		return "node " + names[0]
	}
	return "the nodes " + model.List(names)
}

// WritePlan writes each replica, its target, which copies remain by their labels, and the steps.
func (m *MoveReport) WritePlan(out io.Writer) error {
	p := &page{style: StyleOf(out)}
	targets := map[store.Key]string{}
	for _, move := range m.plan.Moves {
		targets[move.Object] = move.To
	}
	rows := [][]string{{"NAMESPACE", "REPLICA", "ROLE", "VOLUME", "TARGET", "OTHER REPLICAS"}}
	for _, r := range m.plan.Replicas {
		target := targets[store.Key{Kind: store.KindPod, Namespace: r.Namespace, Name: r.Name}]
		rows = append(rows, []string{r.Namespace, r.Name, r.Role, r.Volume, target, fewOf(r.Copies)})
	}
	if len(rows) > 1 {
		p.table(rows)
	} else {
		p.findings(&m.plan.Forecast)
	}
	for i, move := range m.plan.Moves {
		p.space()
		p.paragraph(fmt.Sprintf("%d.", i+1), len(fmt.Sprintf("  %d. ", len(m.plan.Moves))), plain, sentenceOf(move))
	}
	if len(m.plan.Moves) > 0 {
		p.space()
		p.paragraph("", 0, plain, notAskedYet+" Each step is proven when its turn comes. "+
			"A replica that has become the primary by then hands over first.")
	}
	for _, left := range m.Left {
		p.space()
		p.paragraph("", 0, yellow, left.sentence())
	}
	return p.writeTo(out)
}

const notAskedYet = "No database engine has been asked yet which replicas hold the data."

// sentenceOf says what a move does.
func sentenceOf(move fsm.Clearance) string {
	pod := move.Object.Namespace + "/" + move.Object.Name
	var sentences []string
	switch move.Kind {
	case fsm.Cordon:
		return fmt.Sprintf("Cordon node %s.", move.Object.Name)
	case fsm.Reschedule:
		return fmt.Sprintf("Delete pod %s, which comes back on another node with its volumes.", pod)
	case fsm.Switchover:
		return strings.TrimSpace(fmt.Sprintf("Hand the role of %s over to another replica. %s", pod, move.Why))
	}
	sentences = append(sentences, fmt.Sprintf("Move %s to %s.", pod, cmp.Or(move.To, "another node")))
	for _, step := range move.Steps {
		names := strings.NewReplacer("POD", step.Pod, "TO", cmp.Or(step.To, "another replica"))
		sentences = append(sentences, names.Replace(stepWords[string(step.Kind)]))
	}
	return strings.TrimSpace(strings.Join(append(sentences, move.Why), " "))
}

var stepWords = map[string]string{
	"AddSpare":       "Add the spare replica POD on TO, and wait until it is a copy.",
	"Switchover":     "Hand the role of POD over to TO.",
	"Replace":        "Take POD offline, which deletes its volumes, bring it online on TO, and wait until it is a copy.",
	"RebuildInPlace": "Have KubeBlocks rebuild POD on TO, which deletes its volumes, and wait until it is a copy.",
	"RemoveSpare":    "Remove the spare.",
}

// WriteText writes the result.
func (m *MoveReport) WriteText(out io.Writer, style Style) error {
	p := &page{style: style}
	for _, move := range m.plan.Moves {
		switch name := move.Object.Namespace + "/" + move.Object.Name; {
		case m.states[move.Object] != done:
		case move.Kind == fsm.Switchover:
			p.paragraph("", 0, plain, name+" has handed over its role.")
		default:
			p.paragraph("", 0, plain, name+" has been moved.")
		}
	}
	for _, op := range m.Operations {
		p.paragraph("", 0, red, fmt.Sprintf("%s/%s: %s", op.Object.Namespace, op.Pod, op.Cause))
	}
	for _, left := range m.Left {
		if left.Refused && len(m.states) > 0 {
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
