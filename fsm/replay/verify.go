package replay

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/fsm/model"
)

// Difference is the first decision of a log that today's machines do not repeat.
type Difference struct {
	// Line and Time are those of the step.
	Line int
	Time time.Time
	// Recorded is nil for a decision that is new, and Replayed for one that is no longer made.
	Recorded, Replayed *model.Decision
}

func (d *Difference) Error() string {
	text := func(decision *model.Decision) string {
		if decision == nil {
			return "nothing"
		}
		return strings.ReplaceAll(decision.Operation.String()+": "+outline(decision), "\n", `\n`)
	}
	return fmt.Sprintf("the step on line %d, at %s\n  recorded: %s\n  replayed: %s",
		d.Line, d.Time.Format(time.RFC3339Nano), text(d.Recorded), text(d.Replayed))
}

// Verify plays a log, and returns a *Difference at the first decision that is not the recorded one.
func Verify(log io.Reader) error {
	_, err := Play(log, Options{OnStep: (*LoggedStep).Verify})
	return err
}

// Verify returns a *Difference if the step's decisions are not the recorded ones. The wording of a notice may differ.
func (s *LoggedStep) Verify() error {
	before, now := s.compared(s.Recorded), s.compared(s.Decisions)
	count := len(before)
	if !s.partial {
		count = max(count, len(now))
	}
	for i := range count {
		recorded, replayed := at(before, i), at(now, i)
		if recorded == nil || replayed == nil || !alike(recorded, replayed) {
			return &Difference{Line: s.Line, Time: s.Input.Now, Recorded: recorded, Replayed: replayed}
		}
	}
	return nil
}

func (s *LoggedStep) compared(decisions []model.Decision) []model.Decision {
	if !s.ActionsOnly {
		return decisions
	}
	return slices.DeleteFunc(slices.Clone(decisions), func(d model.Decision) bool { return d.Action == nil })
}

func alike(a, b *model.Decision) bool { return a.Operation == b.Operation && outline(a) == outline(b) }

func at(decisions []model.Decision, i int) *model.Decision {
	if i < len(decisions) {
		return &decisions[i]
	}
	return nil
}

// outline is all of a decision that must not change unnoticed, and none of its prose.
func outline(d *model.Decision) string {
	var text strings.Builder
	field := func(name, value string) {
		if value != "" {
			fmt.Fprintf(&text, " %s=%s", name, value)
		}
	}
	switch {
	case d.Transition != nil:
		text.WriteString(strings.TrimSpace(fmt.Sprintf("%s -> %s", d.Transition.From, d.Transition.To)))
		field("pod", d.Transition.Pod)
		field("node", d.Transition.Node)
	case d.Action != nil:
		fmt.Fprintf(&text, "%s %s", d.Action.Verb, d.Action.Object.Key)
		field("uid", string(d.Action.Object.UID))
		field("pod", d.Action.Pod)
		field("node", d.Action.Node)
		for _, edit := range d.Action.Edits {
			field(edit.Path, edit.From+"->"+edit.To)
		}
		for _, t := range d.Action.Tolerations {
			field("toleration", fmt.Sprintf("%s:%s:%s:%s", t.Key, t.Operator, t.Value, t.Effect))
		}
		if charge := d.Action.Charge; charge != nil {
			fmt.Fprintf(&text, " attempt=%d", charge.Entry.Attempts)
		}
	case d.Notice != nil:
		fmt.Fprintf(&text, "%s %s on %s%s", d.Notice.Class, d.Notice.Reason, d.Subject.Key, outlineMutation(d.Notice.Mutation))
	}
	return text.String()
}
