package report

import (
	"io"
	"time"

	"github.com/berth/berth/store"
)

// Outcome is the last word of `berth wait`.
type Outcome struct {
	Time    time.Time `json:"time"`
	Object  Object    `json:"object"`
	Result  Ending    `json:"result"`
	Summary string    `json:"summary"`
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

// Outcome says how the wait ended.
func (s *Standing) Outcome(ending Ending) *Outcome {
	o := &Outcome{Time: s.report.Time, Object: objectOf(s.object), Result: ending, Operations: s.report.Operations}
	o.Pods = mapped(s.progress.Pods, func(pod *store.Pod) PodOnNode { return PodOnNode{Name: pod.Name, Node: pod.Node} })
	switch {
	case ending == Succeeded, s.progress.Failed, s.NotFound != nil:
		o.Summary = s.progress.Summary
	case ending == Failed:
		o.Summary = o.Object.String() + " has not ended as it should, and waiting will not change that."
	case ending == NeedsPerson:
		o.Summary = o.Object.String() + " is blocked, and needs a person."
	case ending == NotRepaired:
		o.Summary = o.Object.String() + " is blocked by a fault that the berth daemon repairs, but no repair has come. " +
			"Check that the daemon is running, and is not in a dry run."
	default:
		o.Summary = "The time has run out. " + s.Progress()[0]
	}
	if ending != Succeeded {
		o.Missing = s.report.Missing
	}
	return o
}

// WriteText writes each finding, and then the summary.
func (o *Outcome) WriteText(out io.Writer, style Style) error {
	p := &page{style: style}
	for _, op := range o.Operations {
		if op.Cause != "" && (o.Result != Succeeded || !op.unproven) {
			p.space()
			p.finding(&op, o.Time)
		}
	}
	p.missing(o.Missing)
	p.space()
	c := red
	if o.Result == Succeeded {
		c = green
	}
	p.paragraph("", 0, c, o.Summary)
	return p.writeTo(out)
}
