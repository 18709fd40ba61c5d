package replay

import (
	"io"
	"time"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/internal/loop"
	"github.com/berth/berth/store"
)

// LoggedStep is one step of a log, run through today's machines. A review by the webhook counts as a step whose input has
// only a time, and which leaves the engine as it was.
type LoggedStep struct {
	// Line is where its step record stands. The recorded decisions follow it.
	Line  int
	Input model.Input
	// Recorded is what the log says was decided, and Decisions what was decided now.
	Recorded, Decisions []model.Decision
	// ActionsOnly is set in a log of format 1, of which Verify compares only the actions. Its writer told a change of
	// state as one jump, where the machines now tell each arrow.
	ActionsOnly bool
	// Engine is as the step left it, until the next one.
	Engine *fsm.Engine

	// resumed is set on the first step after a checkpoint.
	resumed bool
	// partial is set when the log ends before the last of the step's decisions.
	partial bool
	// review is set for a review, and seen is what that saw otherwise than the engine.
	review *model.Review
	seen   []store.Change
}

// Options configures a run through a log. The zero value runs all of it.
type Options struct {
	// UntilLine and UntilTime, where set, end the run before the first step beyond them.
	UntilLine int
	UntilTime time.Time
	// OnStep is called after each step. An error ends the run, and is returned.
	OnStep func(*LoggedStep) error
	// OnWarning is told of each gap, and of an end that a crash has cut short.
	OnWarning func(string)
}

func (o *Options) endsBefore(step *LoggedStep) bool {
	return o.UntilLine > 0 && step.Line > o.UntilLine || !o.UntilTime.IsZero() && step.Input.Now.After(o.UntilTime)
}

// End is where a run through a log stopped.
type End struct {
	// Engine is as the last step left it; nil if there was none.
	Engine *fsm.Engine
	// Line and Time are those of the last step.
	Line  int
	Time  time.Time
	Steps int
}

// Play runs a log through the machines. It holds the cluster in memory, and a few steps of the log at a time.
// An error about the log's content begins with the line number.
func Play(log io.Reader, options Options) (End, error) {
	var (
		end                  End
		l                    *loop.Loop
		settings             model.Settings
		resumed, actionsOnly bool
	)
	for e, err := range entries(log, options.OnWarning) {
		switch {
		case err != nil:
			return end, err
		case e.header != nil:
			settings, actionsOnly = *e.header.Settings, e.header.Format == 1
			l = loop.New(fsm.New(settings))
		case e.checkpoint != nil:
			l.Engine, resumed = fsm.Resume(settings, e.checkpoint.facts, e.checkpoint.memory), true
		case options.endsBefore(e.step):
			return end, nil
		default:
			if e.step.Engine, e.step.ActionsOnly = l.Engine, actionsOnly; e.step.review != nil {
				e.step.Decisions, _ = fsm.Admit(settings, l.Engine.Snapshot().With(e.step.seen...), *e.step.review)
			} else {
				e.step.Decisions, e.step.resumed, resumed = l.Step(e.step.Input), resumed, false
			}
			end = End{Engine: l.Engine, Line: e.step.Line, Time: e.step.Input.Now, Steps: end.Steps + 1}
			if options.OnStep != nil {
				if err := options.OnStep(e.step); err != nil {
					return end, err
				}
			}
		}
	}
	return end, nil
}
