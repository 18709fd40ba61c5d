package wording

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const BugInBerth Fixed = "It makes no repair here. That is a bug in berth, which its event log reproduces."

type RepairSwitchedOff struct{ Repair model.Repair }

func (f RepairSwitchedOff) String() string {
	return fmt.Sprintf("berth could repair it, but the repair %q is switched off.", f.Repair)
}

type OptedOut struct{ About store.Fact }

func (f OptedOut) String() string {
	return fmt.Sprintf("berth could repair it, but %s is annotated %s.", store.KeyOf(f.About), store.AnnotationIgnore)
}

type AttemptsUncountable struct{ About store.Fact }

func (f AttemptsUncountable) String() string {
	return fmt.Sprintf("berth cannot count its attempts, because the annotation %s on %s is malformed or from a newer release.",
		store.AnnotationLedger, store.KeyOf(f.About))
}

type RepairWaitsLong struct{ For model.Phrase }

func (f RepairWaitsLong) String() string {
	return fmt.Sprintf("The repair has waited more than %s for %s. berth goes on if that happens.", model.Span(model.StallAfter),
		either(f.For == nil, "its last write to take effect", model.Say(f.For)))
}

type AttemptsUsedUp struct{ Attempts int }

func (f AttemptsUsedUp) String() string {
	return fmt.Sprintf("berth has made its repair %s, and the operation is still blocked. Find out what undoes the repair before you allow "+
		"more attempts.", model.Count(f.Attempts, "time"))
}

type LookFailed struct {
	ID    model.ID
	Cause any
}

func (f LookFailed) String() string {
	return fmt.Sprintf("berth failed while looking at %s: %v.", f.ID, f.Cause)
}

type RepairAwaitsTurn struct{ PerMinute int }

func (f RepairAwaitsTurn) String() string {
	return fmt.Sprintf("The repair waits its turn, because berth starts at most %d a minute.", f.PerMinute)
}

type WriteDeferred struct {
	Write  model.Phrase
	Detail string
}

func (f WriteDeferred) String() string {
	return fmt.Sprintf("berth may not %s yet: %s.", model.Say(f.Write), cmp.Or(f.Detail, "a disruption budget forbids it"))
}

// WriteNotMade has the server's answer as its Detail.
type WriteNotMade struct {
	Write   model.Phrase
	Detail  string
	Retried bool
}

func (f WriteNotMade) String() string {
	return fmt.Sprintf("berth failed to %s: %s.", model.Say(f.Write), f.Detail) + when(f.Retried, " It keeps trying, at least once a minute.")
}

type WouldWrite struct{ Write *model.Write }

func (f WouldWrite) String() string { return "Dry run: berth would " + f.Write.Describe() + "." }

type PodInPlace struct{ Pod *store.Pod }

func (f PodInPlace) String() string {
	return fmt.Sprintf("Pod %s is on node %s.", f.Pod.Name, f.Pod.Node)
}

// maxMessage bounds an Event's message. A command that would pass it is left to `berth explain`, never cut.
const maxMessage = 4096

// EventMessage is a diagnosis as an Event tells it.
type EventMessage model.Diagnosis

func (f EventMessage) String() string {
	text := strings.TrimSpace(f.Cause + " " + f.Advice)
	if len(f.Commands) == 0 {
		return text
	}
	if whole := text + " Run: " + strings.Join(lists.Map(f.Commands, model.Command.String), " && "); len(whole) <= maxMessage {
		return whole
	}
	return text + " `berth explain` prints the command."
}
