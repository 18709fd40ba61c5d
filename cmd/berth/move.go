package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth/berth/cmd/berth/internal/carry"
	"github.com/berth/berth/cmd/berth/internal/report"
	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers"
)

// moving is one run of move.
type moving struct {
	*viewer
	format      *outputFormat
	selection   fsm.Selection
	nodeLabels  string
	yes, dryRun bool
	timeout     time.Duration
	parallel    int
	eventLog    string

	settings model.Settings
	cluster  *watchers.Watchers
	report   *report.MoveReport
}

func newMoveCommand(app *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "move (pod/NAME | node/NAME... | -l SELECTOR)",
		Short: "Move a replica off its node's own disk, or every such replica off some nodes",
		Long: `Move a replica whose volume is its node's own disk, or every such replica of some nodes, and lose no row.
It prints its plan and asks first. Before each step it asks the database engine which replicas hold the data.
It uses your own credentials, needs no daemon, and leaves each Cluster's spec and pod names as it found them.
If it is killed, run it again: it finishes or undoes what it began.
Exit code: 0 if every replica has arrived, 1 if something was refused or did not arrive, 2 on an error.`,
		Example: `  berth move node/n3 --dry-run
  berth move node/n3 node/n4
  berth move -l pool=old --parallel 4
  berth move pod/orders-db-1 -n shop --to n5 --yes`,
		ValidArgsFunction: cobra.FixedCompletions([]string{"pod/", "node/"}, cobra.ShellCompDirectiveNoFileComp|cobra.ShellCompDirectiveNoSpace),
	}
	m := &moving{viewer: &viewer{app: app, controls: newControls()}, format: addOutputFlag(command, "json", "yaml")}
	flags := command.Flags()
	flags.StringVar(&m.selection.To, "to", "", "With pod/NAME, the node to move it to; by default berth chooses")
	flags.StringVarP(&m.nodeLabels, "selector", "l", "", "Clear the nodes that have these labels")
	flags.BoolVarP(&m.yes, "yes", "y", false, "Do not ask first. Needed without a terminal")
	flags.BoolVar(&m.dryRun, "dry-run", false, "Print the plan, ask no database engine, and write nothing")
	flags.DurationVar(&m.timeout, "timeout", 0,
		"Give up after this long, and undo what can be undone; 0 waits for as long as there is progress")
	flags.IntVar(&m.parallel, "parallel", 2, "How many Clusters may have a replica moving at once")
	flags.BoolVar(&m.selection.WithoutCopy, "without-copy", false,
		"With pod/NAME of an engine that berth cannot ask: your word that the data on its volumes may go")
	flags.StringVar(&m.eventLog, "event-log", "", "Write what the move saw and decided to this file, for berth replay")
	command.RunE = func(command *cobra.Command, args []string) error {
		if err := m.parse(args); err != nil {
			return err
		}
		if err := m.connectMover(command.Context()); err != nil {
			return err
		}
		if err := m.run(command.Context()); err != nil {
			return err
		}
		if err := m.format.write(app.streams.Out, m.report, m.report.WriteText); err != nil || m.report.Succeeded {
			return err
		}
		return errFound
	}
	return command
}

func (m *moving) parse(args []string) (err error) {
	if len(args) == 2 && !strings.Contains(args[0], "/") {
		args = []string{strings.Join(args, "/")}
	}
	switch {
	case m.timeout < 0:
		return errors.New("--timeout cannot be negative")
	case m.parallel < 1:
		return errors.New("--parallel must be at least 1")
	case (len(args) == 0) == (m.nodeLabels == ""):
		return errors.New("say what to move: pod/NAME, one or more node/NAME, or -l SELECTOR")
	case m.nodeLabels != "":
		if m.selection.Labels, err = labels.Parse(m.nodeLabels); err != nil || m.selection.Labels.Empty() {
			return fmt.Errorf("--selector: %w", cmp.Or(err, errors.New("it is empty, and would select every node")))
		}
	}
	for _, subject := range args {
		word, name, _ := strings.Cut(subject, "/")
		switch kind, _ := kindNamed(word); {
		case name == "" || strings.Contains(name, "/") || kind != store.KindPod && !namesNodes(word):
			return fmt.Errorf("%q is neither pod/NAME nor node/NAME; a namespace goes in -n", subject)
		case kind == store.KindPod && len(args) > 1:
			return errors.New("name one pod, or any number of nodes")
		case kind == store.KindPod:
			scope, err := m.scope(args)
			m.selection.Pod = store.Key{Kind: kind, Namespace: scope.Namespace, Name: name}
			return err
		case !slices.Contains(m.selection.Nodes, name):
			m.selection.Nodes = append(m.selection.Nodes, name)
		}
	}
	switch {
	case m.selection.To != "":
		return errors.New("--to goes with pod/NAME; for a node, berth proves a target for each replica")
	case m.selection.WithoutCopy:
		return errors.New("--without-copy goes with pod/NAME: it is your word about one replica's data")
	}
	return nil
}

func namesNodes(word string) bool {
	return slices.Contains([]string{"node", "nodes", "no"}, strings.ToLower(word))
}

// run plans, asks and moves. It returns an error only if nothing has been written.
func (m *moving) run(interrupt context.Context) error {
	ctx, cancel := m.withTimeout(interrupt)
	defer cancel()
	cluster, err := m.read(ctx)
	if err != nil {
		return err
	}
	plan, err := cluster.Plan(m.selection)
	if err != nil {
		return err
	}
	m.report = report.NewMoving(m.selection, plan)
	if err := m.report.WritePlan(m.planOutput()); err != nil {
		return err
	}
	if m.dryRun || len(plan.Moves) == 0 {
		m.report.End(m.dryRun, "")
		return nil
	}
	if agreed, err := m.confirm(ctx); err != nil || !agreed {
		m.report.End(false, "The plan was not carried out.")
		return err
	}
	endings, err := m.carry(ctx, plan.Moves)
	if err != nil {
		return err
	}
	for _, ending := range endings {
		m.report.SetEnding(ending.Order, ending.Failure, ending.Wrote)
	}
	m.report.End(false, m.lookAgain(context.WithoutCancel(ctx), plan))
	return nil
}

// lookAgain notes what the moves have left behind. It returns a sentence if the nodes are not shown to be clear:
// they are not cordoned, so a replica may have come since the plan was made.
func (m *moving) lookAgain(ctx context.Context, plan fsm.NodeForecast) string {
	if !m.report.AllDone() {
		return ""
	}
	cluster, err := m.read(ctx)
	if err != nil {
		return "berth could not read the cluster after the moves. Run `berth check` to see how things stand."
	}
	for _, done := range plan.Moves {
		m.report.Notes = append(m.report.Notes, cluster.Aftermath(done)...)
	}
	if m.selection.Pod.Name != "" {
		return ""
	}
	// A deleted node is unknown once it has been cleared. The others are planned together, so that none is another's target.
	known := slices.DeleteFunc(slices.Clone(plan.Nodes), func(node string) bool {
		_, err := cluster.Plan(fsm.Selection{Nodes: []string{node}})
		return err != nil
	})
	if len(known) == 0 {
		return ""
	}
	if rest, err := cluster.Plan(fsm.Selection{Nodes: known}); err == nil && m.report.AddRest(rest) {
		return fmt.Sprintf("Pod %s also needs to be moved now. Run this command again.", rest.Moves[0].Object.Name)
	}
	return ""
}

func (m *moving) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if m.timeout == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, m.timeout, carry.Stopped("The time has run out."))
}

// planOutput leaves standard output to what a program may read.
func (m *moving) planOutput() io.Writer {
	if m.format.value != "" {
		return m.app.streams.ErrOut
	}
	return m.app.streams.Out
}

func (m *moving) confirm(ctx context.Context) (agreed bool, err error) {
	if m.yes {
		return true, nil
	}
	if file, isFile := m.app.streams.In.(*os.File); !isFile || !term.IsTerminal(int(file.Fd())) {
		return false, errors.New("there is no terminal to ask on, so nothing was moved; give --yes to carry out this plan")
	}
	fmt.Fprint(m.app.streams.ErrOut, "\nCarry out this plan? [y/N] ")
	var answer string
	err = interruptible(ctx, func() error {
		answer, _ = bufio.NewReader(m.app.streams.In).ReadString('\n') // the end of the input is a no
		return nil
	})
	return err == nil && slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))), err
}
