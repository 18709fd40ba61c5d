package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/replay"
)

// Since is the start of the period that a replay shows: a time, or a while before the last step. The zero Since is the whole log.
type Since struct {
	Time time.Time
	Ago  time.Duration
}

// start returns that start, if the last step is at end.
func (s Since) start(end time.Time) time.Time {
	if s.Ago > 0 {
		return end.Add(-s.Ago)
	}
	return s.Time
}

// openAt returns the operations that the engine still had when a log ended.
func openAt(end replay.End) map[model.ID]bool {
	open := map[model.ID]bool{}
	if end.Engine != nil {
		for _, op := range end.Engine.Operations() {
			open[op.ID] = true
		}
	}
	return open
}

func final(state model.State) bool { return state == model.Done || state == model.Closed }

// Summary is what berth did about one operation.
type Summary struct {
	Identity
	// First and Last are the times of its first and last decision, and State is the last that the log has.
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
	State string    `json:"state,omitempty"`
	// Writes and Warnings are in the order in which each reason first came.
	Writes   []ReasonCount `json:"writes,omitempty"`
	Warnings []ReasonCount `json:"warnings,omitempty"`

	id model.ID
	// acted is set by an action, whose result may come after the operation has ended.
	acted bool
}

// ReasonCount is how often berth gave one reason.
type ReasonCount struct {
	Reason string `json:"reason"`
	Count  int    `json:"count"`
}

func counted(counts []ReasonCount, reason model.Reason) []ReasonCount {
	at := slices.IndexFunc(counts, func(c ReasonCount) bool { return c.Reason == string(reason) })
	if at < 0 {
		return append(counts, ReasonCount{Reason: string(reason), Count: 1})
	}
	counts[at].Count++
	return counts
}

func (s *Summary) notable() bool { return len(s.Writes)+len(s.Warnings) > 0 }

// Summaries sums up a log by operation. It goes by the recorded decisions, which are what berth really did.
type Summaries struct {
	scope fsm.Query
	since Since
	found map[summaryKey]*Summary
}

// summaryKey tells apart two objects that have had the same name.
type summaryKey struct {
	id      model.ID
	subject types.UID
}

// NewSummaries returns Summaries of the operations of a scope that were open in a period.
func NewSummaries(scope fsm.Query, since Since) *Summaries {
	return &Summaries{scope: scope, since: since, found: map[summaryKey]*Summary{}}
}

// Add takes in one step.
func (s *Summaries) Add(step *replay.LoggedStep) error {
	for _, d := range step.Recorded {
		key := summaryKey{d.Operation, d.Subject.UID}
		if s.found[key] == nil && s.scope.Includes(step.Engine.Snapshot(), decidedOn(&d)) {
			s.found[key] = &Summary{Identity: identityOf(d.Operation, d.Subject, d.Machine), First: step.Input.Now, id: d.Operation}
		}
		if summary := s.found[key]; summary != nil {
			summary.add(&d, step.Input.Now)
		}
	}
	for _, d := range step.Recorded {
		key := summaryKey{d.Operation, d.Subject.UID}
		if summary := s.found[key]; summary != nil && final(model.State(summary.State)) && !summary.acted && !summary.notable() {
			delete(s.found, key)
		}
	}
	return nil
}

func (s *Summary) add(d *model.Decision, now time.Time) {
	s.Last = now
	switch {
	case d.Transition != nil:
		s.State = string(d.Transition.To)
	case d.Action != nil:
		s.acted = true
	case d.Notice.Class == model.Wrote:
		s.Writes = counted(s.Writes, d.Notice.Reason)
	case d.Notice.Warning():
		s.Warnings = counted(s.Warnings, d.Notice.Reason)
	}
}

// Finish returns the operations in which berth wrote or warned, oldest first.
func (s *Summaries) Finish(end replay.End) []*Summary {
	start, open := s.since.start(end.Time), openAt(end)
	var summaries []*Summary
	for _, summary := range s.found {
		stillOpen := open[summary.id] && summary.State != string(model.Closed)
		if summary.notable() && (stillOpen || !summary.Last.Before(start)) {
			summaries = append(summaries, summary)
		}
	}
	slices.SortFunc(summaries, func(a, b *Summary) int {
		return cmp.Or(a.First.Compare(b.First), cmp.Compare(a.id.String(), b.id.String()))
	})
	return summaries
}

// WriteSummaries writes one line for each operation, with times in UTC.
func WriteSummaries(out io.Writer, summaries []*Summary) error {
	table := &StatusTable{out: printers.GetNewTabWriter(out)}
	table.row("", []string{"FIRST (UTC)", "OPERATION", "STATE", "WRITES", "WARNINGS"}, nil)
	for _, s := range summaries {
		table.row("", []string{s.First.Format(time.DateTime), s.String(), s.State, listCounts(s.Writes), listCounts(s.Warnings)}, nil)
	}
	return table.out.Flush()
}

func listCounts(counts []ReasonCount) string {
	return strings.Join(mapped(counts, func(c ReasonCount) string {
		if c.Count == 1 {
			return c.Reason
		}
		return fmt.Sprintf("%s x%d", c.Reason, c.Count)
	}), ", ")
}
