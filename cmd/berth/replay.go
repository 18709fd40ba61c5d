package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/cmd/berth/internal/report"
	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/replay"
)

// replayer holds the flags of `berth replay`.
type replayer struct {
	app                          *app
	format                       *outputFormat
	operation, since, until, cut string
	verify, summary              bool

	scope   fsm.Query
	period  report.Since
	options replay.Options
}

func newReplayCommand(app *app) *cobra.Command {
	r := &replayer{app: app}
	command := &cobra.Command{
		Use:   "replay FILE",
		Short: "Run an event log through the machines, with no cluster",
		Long: `Run a log of "berth run --event-log" through the machines, and print a timeline for each operation.
FILE may be - for standard input. -n narrows the timelines to one namespace.

Exit code: 0, or 1 if --verify or --cut finds that the decisions differ, or 2 on an error.`,
		Example: `  berth replay events.log
  berth replay events.log --since 12h --summary
  berth replay events.log --operation cluster/orders --until 2026-03-01T09:30:00Z
  berth replay events.log --verify
  berth replay events.log --operation opsrequest/rebuild-1 --cut incident.jsonl`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("replay takes one event log; for several, oldest first: cat FILE.2 FILE.1 FILE | berth replay -")
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			return interruptible(command.Context(), func() error { return r.run(args[0]) })
		},
	}
	flags := command.Flags()
	flags.StringVar(&r.operation, "operation", "", "Follow only the operations of this KIND/NAME")
	flags.StringVar(&r.since, "since", "",
		"Show only the operations that were open at or after this RFC 3339 time, or this long before the log's end, such as 12h")
	flags.BoolVar(&r.summary, "summary", false, "Show only the operations in which berth wrote or warned, one line each")
	flags.StringVar(&r.until, "until", "", "Stop at this line number or RFC 3339 time, and explain that moment")
	flags.BoolVar(&r.verify, "verify", false, "Compare today's decisions with the recorded ones, and show the first difference")
	flags.StringVar(&r.cut, "cut", "", "Write --operation, with the facts that it depends on, to this new file")
	r.format = addOutputFlag(command, "json")
	cobra.CheckErr(command.RegisterFlagCompletionFunc("operation", completeKinds))
	return command
}

func (r *replayer) run(path string) error {
	if err := r.readFlags(); err != nil {
		return err
	}
	collectGarbageAt(replayGCPercent)
	log, name := r.app.streams.In, "standard input"
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		log, name = file, report.Clean(path)
	}
	r.options.OnWarning = func(text string) { r.app.warn(name + ": " + text) }
	var err error
	switch {
	case r.cut != "":
		err = r.cutFrom(log)
	case r.verify:
		err = r.compare(log)
	case r.summary:
		err = r.summarize(log)
	default:
		err = r.showTimelines(log)
	}
	if errors.Is(err, replay.ErrNoOperation) {
		err = fmt.Errorf("%w: %q", err, r.operation)
	}
	if err != nil && !errors.Is(err, errFound) {
		return fmt.Errorf("%s: %w", name, err)
	}
	return err
}

func (r *replayer) readFlags() (err error) {
	switch {
	case r.verify && (r.operation != "" || r.cut != ""):
		return errors.New("--verify compares the whole log; it goes with neither --operation nor --cut")
	case r.cut != "" && (r.operation == "" || r.format.value != ""):
		return errors.New("--cut needs --operation KIND/NAME, and takes no -o")
	case (r.verify || r.cut != "") && (r.summary || r.since != ""):
		return errors.New("--since and --summary go with neither --verify nor --cut")
	case r.operation != "":
		if r.scope, err = parseQuery(r.operation); err != nil {
			return fmt.Errorf("--operation: %w", err)
		}
	}
	r.scope.Namespace = *r.app.kube.Namespace
	if err := cmp.Or(r.readSince(), r.readUntil()); err != nil {
		return err
	}
	if until := r.options.UntilTime; !until.IsZero() && r.period.Time.After(until) {
		return fmt.Errorf("--since %s is after --until %s", r.since, r.until)
	}
	return nil
}

func (r *replayer) readSince() (err error) {
	if r.since == "" {
		return nil
	}
	if ago, err := time.ParseDuration(r.since); err == nil && ago > 0 {
		r.period.Ago = ago
		return nil
	}
	if r.period.Time, err = time.Parse(time.RFC3339, r.since); err != nil {
		return fmt.Errorf("--since %q is neither a positive duration in h, m or s, such as 12h, "+
			"nor a time with its zone, such as 2026-03-01T09:30:00Z", r.since)
	}
	return nil
}

func (r *replayer) readUntil() error {
	if r.until == "" {
		return nil
	}
	if line, err := strconv.Atoi(r.until); err == nil && line > 0 {
		r.options.UntilLine = line
		return nil
	}
	at, err := time.Parse(time.RFC3339, r.until)
	if err != nil {
		return fmt.Errorf("--until %q is neither a line number nor a time with its zone, such as 2026-03-01T09:30:00Z", r.until)
	}
	// A timeline shows milliseconds, and a time copied from it is to include its own step.
	r.options.UntilTime = at.Add(time.Millisecond - 1)
	return nil
}

// output is one line of -o json.
type output struct {
	Timeline     *report.Timeline     `json:"timeline,omitempty"`
	Summary      *report.Summary      `json:"summary,omitempty"`
	Explanation  *report.Report       `json:"explanation,omitempty"`
	Verification *report.Verification `json:"verification,omitempty"`
}

func (r *replayer) print(line output, forPerson func(io.Writer, report.Style) error) error {
	if r.format.value == "json" {
		return report.WriteJSONLine(r.app.streams.Out, line)
	}
	return forPerson(r.app.streams.Out, report.StyleOf(r.app.streams.Out))
}

func (r *replayer) showTimelines(log io.Reader) error {
	timelines := report.NewTimelines(r.scope, r.period, func(t *report.Timeline) error { return r.print(output{Timeline: t}, t.Write) })
	diverged := false
	r.options.OnStep = func(step *replay.LoggedStep) error {
		if !diverged && step.Verify() != nil {
			diverged = true
			r.options.OnWarning(fmt.Sprintf("line %d: today's machines, shown here, decide otherwise than was recorded; see --verify", step.Line))
		}
		return timelines.Add(step)
	}
	end, err := replay.Play(log, r.options)
	// What came before the damage is still worth having.
	if err := cmp.Or(err, timelines.Finish(end)); err != nil {
		return err
	}
	if err := r.checkPeriod(end); err != nil {
		return err
	}
	switch begun, shown := timelines.Count(); {
	case r.operation != "" && begun == 0:
		return replay.ErrNoOperation
	case r.until != "":
		return r.explain(end)
	case shown == 0:
		fmt.Fprintf(r.app.streams.ErrOut, "No operations (steps: %d).\n", end.Steps)
	}
	return nil
}

// checkPeriod keeps a log that does not cover the period from passing for a quiet one.
func (r *replayer) checkPeriod(end replay.End) error {
	switch {
	case r.until != "" && end.Engine == nil:
		return fmt.Errorf("the log has no step as early as --until %s", r.until)
	case end.Engine != nil && r.period.Time.After(end.Time):
		return fmt.Errorf("the log has no step as late as --since %s; its last is at %s", r.since, end.Time.Format(time.RFC3339))
	}
	return nil
}

func (r *replayer) summarize(log io.Reader) error {
	summaries := report.NewSummaries(r.scope, r.period)
	r.options.OnStep = summaries.Add
	end, damage := replay.Play(log, r.options)
	if err := r.checkPeriod(end); err != nil || end.Steps == 0 && damage != nil {
		return cmp.Or(damage, err)
	}
	// What came before the damage is still worth having.
	return cmp.Or(r.printSummaries(summaries.Finish(end), end), damage)
}

func (r *replayer) printSummaries(summaries []*report.Summary, end replay.End) error {
	if len(summaries) == 0 {
		fmt.Fprintf(r.app.streams.ErrOut, "No operation in which berth wrote or warned (steps: %d).\n", end.Steps)
		return nil
	}
	if r.format.value != "json" {
		return report.WriteSummaries(r.app.streams.Out, summaries)
	}
	for _, summary := range summaries {
		if err := report.WriteJSONLine(r.app.streams.Out, output{Summary: summary}); err != nil {
			return err
		}
	}
	return nil
}

func (r *replayer) explain(end replay.End) error {
	assessment, err := fsm.SightOf(end.Engine, model.Settings{}, fsm.Evidence{Now: end.Time}).Assess(r.scope)
	found := report.New(assessment)
	if err != nil {
		r.app.warn("at that moment, " + err.Error())
		return nil //nolint:nilerr // the object has gone by then, and its timeline is the answer
	}
	return r.print(output{Explanation: found}, func(out io.Writer, style report.Style) error {
		fmt.Fprintf(out, "At line %d, %s:\n\n", end.Line, end.Time.Format(time.RFC3339Nano))
		return found.WriteExplanation(out, style)
	})
}

func (r *replayer) compare(log io.Reader) error {
	decisions, actionsOnly := 0, false
	r.options.OnStep = func(step *replay.LoggedStep) error {
		decisions += len(step.Recorded)
		actionsOnly = actionsOnly || step.ActionsOnly
		return step.Verify()
	}
	end, err := replay.Play(log, r.options)
	var difference *replay.Difference
	if err != nil && !errors.As(err, &difference) {
		return err
	}
	result := report.NewVerification(end, decisions, difference)
	result.ActionsOnly = actionsOnly
	if err := r.print(output{Verification: result}, result.Write); err != nil || result.Same {
		return err
	}
	return errFound
}

func (r *replayer) cutFrom(log io.Reader) error {
	source, canReread := log.(io.ReadSeeker)
	if canReread {
		_, err := source.Seek(0, io.SeekCurrent)
		canReread = err == nil
	}
	if !canReread {
		return errors.New("--cut reads the log several times, so it needs a file")
	}
	excerpt, err := replay.Cut(source, r.scope.Selects, r.options)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(r.cut, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return fmt.Errorf("--cut: %w", err)
	}
	_, err = file.Write(excerpt.Log)
	if err := errors.Join(err, file.Close()); err != nil {
		return errors.Join(fmt.Errorf("--cut: %w", err), os.Remove(r.cut))
	}
	for _, id := range excerpt.Operations {
		fmt.Fprintln(r.app.streams.Out, report.Clean(fmt.Sprintf("Cut %s into %s.", id, r.cut)))
	}
	if !excerpt.Faithful {
		r.app.warn("the cut does not give the same decisions as the whole log. Other operations may have held this one back, " +
			"through the cap on repairs or a reserved node.")
		return errFound
	}
	fmt.Fprintf(r.app.streams.Out, "It takes %d bytes, and gives the same decisions as the whole log.\n", len(excerpt.Log))
	return nil
}
