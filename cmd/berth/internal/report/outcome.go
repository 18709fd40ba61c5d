package report

import (
	"fmt"
	"io"
	"time"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// WaitReport is the last word of `berth wait`.
type WaitReport struct {
	Time    time.Time      `json:"time"`
	Object  ObjectName     `json:"object"`
	Result  fsm.WaitResult `json:"result"`
	Summary string         `json:"summary"`
	// Pods are those that a success, or an end on the wrong node, rests on.
	Pods       []PodOnNode `json:"pods"`
	Operations []Operation `json:"operations"`
	Missing    *Missing    `json:"missing,omitempty"`
}

// PodOnNode is where a pod was observed.
type PodOnNode struct {
	Name string `json:"name"`
	Node string `json:"node"`
}

// OutcomeOf says how a wait has ended.
func OutcomeOf(s *fsm.Status, result fsm.WaitResult) *WaitReport {
	r := New(s.Assessment)
	o := &WaitReport{Time: r.Time, Object: objectOf(s.Object), Result: result, Operations: r.Operations}
	o.Pods = mapped(s.Progress.Pods, func(pod *store.Pod) PodOnNode { return PodOnNode{Name: pod.Name, Node: pod.Node} })
	switch {
	case result == fsm.WaitSucceeded, s.Progress.Failed, s.NotFound != nil:
		o.Summary = s.Progress.Summary
	case result == fsm.WaitFailed:
		o.Summary = o.Object.String() + " has not ended as it should, and waiting will not change that."
	case result == fsm.WaitBlocked:
		o.Summary = o.Object.String() + " is blocked, and needs a person."
	case result == fsm.WaitNotRepaired:
		o.Summary = o.Object.String() + " is blocked by a fault that the berth daemon repairs, but no repair has come. " +
			"Check that the daemon is running, and is not in a dry run."
	default:
		o.Summary = "The time has run out. " + Awaited(s)[0]
	}
	if result != fsm.WaitSucceeded {
		o.Missing = r.Missing
	}
	return o
}

// Awaited returns a sentence for each thing that is waited for.
func Awaited(s *fsm.Status) []string {
	var sentences []string
	for _, op := range New(s.Assessment).Operations {
		switch {
		case op.Blocked && op.Verdict == string(model.WillRepair):
			sentences = append(sentences, op.Cause+" The berth daemon repairs this.")
		case op.Blocked && !op.unproven:
			sentences = append(sentences, op.Cause)
		case op.WaitsFor != "":
			sentences = append(sentences, fmt.Sprintf("%s waits for %s.", op.Identity, op.WaitsFor))
		}
	}
	if len(sentences) == 0 {
		return []string{s.Progress.Summary}
	}
	return sentences
}

// WriteText writes each finding, and then the summary.
func (o *WaitReport) WriteText(out io.Writer, style Style) error {
	p := &page{style: style}
	for _, op := range o.Operations {
		if op.Cause != "" && (o.Result != fsm.WaitSucceeded || !op.unproven) {
			p.space()
			p.finding(&op, o.Time)
		}
	}
	p.missing(o.Missing)
	p.space()
	c := red
	if o.Result == fsm.WaitSucceeded {
		c = green
	}
	p.paragraph("", 0, c, o.Summary)
	return p.writeTo(out)
}
