package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
)

// With these, the nodes of any cluster take a dozen lines or so.
const (
	maxGroups   = 5
	maxExamples = 3
)

// maxGoing is how many operations that are not blocked get a sentence of their own.
const maxGoing = 5

// margin is where the text beside a label begins.
const margin = len("  Verdict  ")

var verdicts = map[model.Verdict]struct {
	text   string
	colour colour
}{
	model.WillRepair:    {"The berth daemon repairs this.", green},
	model.NeedsPerson:   {"A person must act.", yellow},
	model.CannotFinish:  {"This cannot finish as it stands.", red},
	model.NotScheduling: {"A person must act. berth repairs no fault of this kind.", yellow},
	model.Undecided:     {"berth cannot tell.", yellow},
}

// page gathers text for a person. Whatever it is given, it cleans.
type page struct {
	style Style
	text  strings.Builder
}

// paragraph writes text under a hanging indent, with an optional label in that indent.
func (p *page) paragraph(label string, indent int, c colour, text string) {
	for _, line := range p.style.wrap(Clean(text), indent) {
		p.line(label, indent, c, line)
		label = ""
	}
}

// line is a paragraph that must not be broken.
func (p *page) line(label string, indent int, c colour, text string) {
	if label != "" {
		label = "  " + label
	}
	fmt.Fprintf(&p.text, "%s%*s%s\n", p.style.paint(faint, label), indent-len(label), "", p.style.paint(c, Clean(text)))
}

// space parts two blocks.
func (p *page) space() {
	if p.text.Len() > 0 {
		p.text.WriteByte('\n')
	}
}

func (p *page) writeTo(out io.Writer) error {
	_, err := io.WriteString(out, p.text.String())
	return err
}

// WriteExplanation writes each finding, cause first, and then how things stand.
func (r *Report) WriteExplanation(out io.Writer, style Style) error {
	p := &page{style: style}
	var going []Operation
	for _, op := range r.Operations {
		if op.Cause == "" {
			going = append(going, op)
		} else {
			p.space()
			p.finding(&op, r.Time)
		}
	}
	if summary := r.summary(going); len(summary) > 0 {
		p.space()
		for _, sentence := range summary {
			p.paragraph("", 0, plain, sentence)
		}
	}
	p.missing(r.Missing)
	return p.writeTo(out)
}

func (p *page) finding(op *Operation, now time.Time) {
	p.paragraph("", 0, bold, op.Cause)
	p.space()
	label := "Warning"
	if op.Blocked {
		label = "Blocked"
	}
	p.paragraph(label, margin, plain, fmt.Sprintf("%s: %s", op.Identity, op.Reason))
	if harm, harmful := harms[op.Harm]; harmful {
		p.paragraph("Harm", margin, harm.colour, harm.text)
	}
	if op.WaitsFor != "" {
		p.paragraph("Waits", margin, plain, "for "+op.waiting(now))
	}
	p.chain(op.Chain)
	p.nodes(op.Nodes)
	if op.Origin != "" {
		p.paragraph("Origin", margin, plain, op.Origin)
	}
	verdict := verdicts[model.Verdict(op.Verdict)]
	text := cmp.Or(verdict.text, op.Verdict)
	if op.Refusal != "" {
		text += " What stops a repair: " + op.Refusal + "."
	}
	p.paragraph("Verdict", margin, verdict.colour, text)
	if op.Advice != "" {
		p.paragraph("", margin, plain, op.Advice)
	}
	label = "Run"
	for _, command := range op.Commands {
		p.line(label, margin, plain, command)
		label = ""
	}
}

func (p *page) chain(chain []ObjectName) {
	if len(chain) < 2 {
		return
	}
	p.line("Chain", margin, plain, chain[0].String())
	for i, link := range chain[1:] {
		if link.Namespace == chain[i].Namespace {
			link.Namespace = ""
		}
		p.line("", margin+2*i, plain, "└ "+link.String())
	}
}

func (p *page) nodes(groups []NodeGroup) {
	total := 0
	for _, group := range groups {
		total += group.Count
	}
	label, examples, left := "Nodes", maxExamples, total
	for i, group := range groups {
		if i == maxGroups && len(groups) > maxGroups+1 {
			p.paragraph("", margin, plain, fmt.Sprintf("%d of %d nodes are ruled out in other ways, which -o json lists", left, total))
			return
		}
		p.group(label, group, total, examples)
		// The nearest misses come first, and get the room.
		label, examples, left = "", max(examples-1, 1), left-group.Count
	}
}

func (p *page) group(label string, group NodeGroup, total, examples int) {
	if group.Count == 1 && len(group.Examples) == 1 {
		node := group.Examples[0]
		if node.Detail != "" {
			node.Detail = " (" + node.Detail + ")"
		}
		p.paragraph(label, margin, plain, node.Name+" "+group.Summary+node.Detail)
		return
	}
	p.paragraph(label, margin, plain, fmt.Sprintf("%d of %d nodes: the node %s", group.Count, total, group.Summary))
	shown := group.Examples
	lines := []string{strings.Join(mapped(shown, func(n NodeNote) string { return n.Name }), ", ")}
	if len(shown) > 0 && shown[0].Detail != "" {
		if group.Count > maxExamples {
			shown = shown[:min(len(shown), examples)]
		}
		lines = mapped(shown, func(n NodeNote) string { return n.Name + " (" + n.Detail + ")" })
	}
	if more := group.Count - len(shown); more > 0 {
		lines[len(lines)-1] += fmt.Sprintf(" and %d more", more)
	}
	for _, line := range lines {
		p.paragraph("", margin+2, plain, line)
	}
}

func (p *page) missing(m *Missing) {
	if m != nil {
		p.space()
		p.paragraph("", 0, yellow, m.sentence())
		p.line("", 2, plain, m.Command)
	}
}

func (r *Report) summary(going []Operation) []string {
	sentences := r.Notes
	switch {
	case r.Blocked > 1:
		sentences = append(sentences, fmt.Sprintf("%d operations are blocked.", r.Blocked))
		sentences = append(sentences, r.urgent()...)
	case r.Blocked == 0 && len(r.Notes) == 0 && (r.Missing != nil || r.leftOut):
		sentences = append(sentences, "Nothing is blocked"+where(r.scope)+", as far as berth was shown.")
	case r.Blocked == 0 && len(r.Notes) == 0:
		sentences = append(sentences, "Nothing is blocked"+where(r.scope)+".")
	}
	for _, op := range going[:min(len(going), maxGoing)] {
		if op.WaitsFor != "" {
			sentences = append(sentences, fmt.Sprintf("%s is under way, and waits for %s.", op.Identity, op.waiting(r.Time)))
		} else {
			sentences = append(sentences, fmt.Sprintf("%s is under way.", op.Identity))
		}
	}
	if len(going) > maxGoing {
		sentences = append(sentences, "In all, "+operationsAre(len(going))+" under way; `berth status` has the list.")
	}
	if hint := r.elsewhere(); hint != "" {
		sentences = append(sentences, hint)
	}
	return sentences
}

// waiting is what an operation waits for, and how long it has.
func (op *Operation) waiting(now time.Time) string {
	if op.WaitsFor == "" || op.Since.IsZero() {
		return op.WaitsFor
	}
	return fmt.Sprintf("%s (%s so far)", op.WaitsFor, age(op.Since, now))
}

func where(scope fsm.Query) string {
	if scope.Namespace == "" {
		return ""
	}
	return " in the namespace " + scope.Namespace
}

func operationsAre(count int) string {
	if count == 1 {
		return "1 operation is"
	}
	return fmt.Sprintf("%d operations are", count)
}
