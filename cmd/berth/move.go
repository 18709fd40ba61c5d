package main

import (
	"bufio"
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

	"github.com/berth/berth/cmd/berth/internal/move"
	"github.com/berth/berth/cmd/berth/internal/report"
	"github.com/berth/berth/fsm"
	"github.com/berth/berth/store"
)

// moving is one run of move.
type moving struct {
	*viewer
	format      *outputFormat
	selection   fsm.Selection
	yes, dryRun bool
	timeout     time.Duration

	mover  move.Mover
	report *report.Moving
	// read returns a fresh view of the cluster.
	read func(context.Context) (*fsm.Checker, error)
}

func newMoveCommand(app *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "move (pod/NAME | node/NAME)",
		Short: "Move a replica off its node's own disk, or every such replica off a node",
		Long: `Move a replica whose volume is its node's own disk, or every such replica of a node, by asking KubeBlocks to rebuild it.

It prints its plan and asks first. It uses your own credentials, needs no daemon, and writes nothing but OpsRequests.
If it is interrupted, run it again: it takes up the same requests.

Exit code: 0 if every replica has arrived, 1 if something was refused or did not arrive, 2 on an error.`,
		Example: `  berth move node/n3 --dry-run
  berth move node/n3
  berth move pod/orders-db-1 -n shop --to n5 --yes`,
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: cobra.FixedCompletions([]string{"pod/", "node/"}, cobra.ShellCompDirectiveNoFileComp|cobra.ShellCompDirectiveNoSpace),
	}
	m := &moving{viewer: &viewer{app: app, controls: newControls()}, format: addOutputFlag(command, "json", "yaml")}
	flags := command.Flags()
	flags.StringVar(&m.selection.To, "to", "", "With pod/NAME, the node to move it to; by default berth chooses")
	flags.BoolVarP(&m.yes, "yes", "y", false, "Do not ask first. Needed without a terminal")
	flags.BoolVar(&m.dryRun, "dry-run", false, "Print the plan on standard error and the requests on standard output, and write nothing")
	flags.DurationVar(&m.timeout, "timeout", 0,
		"Stop waiting after this long, and leave the present request running; 0 waits for as long as it takes")
	command.RunE = func(command *cobra.Command, args []string) error {
		if err := m.parse(strings.Join(args, "/")); err != nil {
			return err
		}
		if err := m.connectMover(command.Context()); err != nil {
			return err
		}
		return m.conclude(command.Context(), m.run(command.Context()))
	}
	return command
}

func (m *moving) parse(subject string) error {
	word, name, _ := strings.Cut(subject, "/")
	kind, _ := report.KindNamed(word)
	switch {
	case m.timeout < 0:
		return errors.New("--timeout cannot be negative")
	case name == "" || strings.Contains(name, "/") || kind != store.KindPod && !namesNodes(word):
		return fmt.Errorf("%q is neither pod/NAME nor node/NAME; a namespace goes in -n", subject)
	case kind == store.KindPod:
		scope, err := m.scope([]string{subject})
		m.selection.Object = store.Key{Kind: kind, Namespace: scope.Namespace, Name: name}
		return err
	case m.selection.To != "":
		return errors.New("--to goes with pod/NAME; for a node, berth proves a target for each replica")
	}
	m.selection.Object = store.Key{Kind: store.KindNode, Name: name}
	return nil
}

func namesNodes(word string) bool {
	return slices.Contains([]string{"node", "nodes", "no"}, strings.ToLower(word))
}

// run takes up what an earlier run began, and then plans, asks and moves.
func (m *moving) run(interrupt context.Context) error {
	m.report = report.NewMoving(m.selection)
	ctx, cancel := m.withTimeout(interrupt)
	defer cancel()
	cluster, err := m.read(ctx)
	if err != nil {
		return err
	}
	if begun := cluster.Begun(m.selection); len(begun) > 0 {
		if err := m.takeUp(ctx, begun); err != nil {
			return err
		}
		if m.selection.Object.Kind == store.KindPod && m.hasArrived(begun[len(begun)-1]) {
			return nil
		}
		if cluster, err = m.read(ctx); err != nil {
			return err
		}
	}
	plan, err := cluster.Plan(m.selection)
	if err != nil {
		return err
	}
	m.report.SetPlan(plan, m.selection.To)
	if err := m.report.WritePlan(m.planOutput()); err != nil || m.dryRun || len(plan.Moves) == 0 {
		return err
	}
	if err := m.confirm(ctx); err != nil {
		return err
	}
	m.selection.Agreed = plan.Moves
	if err := m.mover.Carry(ctx, m.selection); err != nil || m.selection.Object.Kind != store.KindNode {
		return err
	}
	return m.requireCleared(ctx)
}

// requireCleared looks for replicas that have come to the node since the plan was made, as it is not cordoned.
func (m *moving) requireCleared(ctx context.Context) error {
	cluster, err := m.read(ctx)
	if err != nil {
		return err
	}
	rest, err := cluster.Plan(fsm.Selection{Object: m.selection.Object})
	if err != nil {
		return nil //nolint:nilerr // The node has been deleted, and no replica is left that needs it.
	}
	if m.report.SetRest(rest); len(rest.Moves) > 0 {
		return move.Stopped(fmt.Sprintf("Pod %s also needs to be moved now. Run this command again.", rest.Moves[0].Object.Name))
	}
	return nil
}

func (m *moving) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if m.timeout == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, m.timeout, move.Stopped("The time has run out."))
}

func (m *moving) takeUp(ctx context.Context, begun []fsm.Move) error {
	for _, earlier := range begun {
		m.mover.Tell(fmt.Sprintf("An earlier run has made OpsRequest %s for %s.", earlier.Request, earlier.Object))
		if m.dryRun {
			continue
		}
		if err := m.mover.Finish(ctx, earlier); err != nil {
			return err
		}
	}
	return nil
}

// hasArrived reports whether an earlier move is the very one that is asked for, so that asking again makes no second.
func (m *moving) hasArrived(earlier fsm.Move) bool {
	return earlier.Kind != fsm.Switchover && (m.selection.To == "" || m.selection.To == earlier.To)
}

// planOutput leaves standard output to what a program may read.
func (m *moving) planOutput() io.Writer {
	if m.dryRun || m.format.value != "" {
		return m.app.streams.ErrOut
	}
	return m.app.streams.Out
}

func (m *moving) confirm(ctx context.Context) error {
	if m.yes {
		return nil
	}
	if file, isFile := m.app.streams.In.(*os.File); !isFile || !term.IsTerminal(int(file.Fd())) {
		return errors.New("there is no terminal to ask on, so nothing was moved; give --yes to carry out this plan")
	}
	fmt.Fprint(m.app.streams.ErrOut, "\nCarry out this plan? [y/N] ")
	var answer string
	err := interruptible(ctx, func() error {
		answer, _ = bufio.NewReader(m.app.streams.In).ReadString('\n') // the end of the input is a no
		return nil
	})
	if err == nil && !slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))) {
		return move.Stopped("The plan was not carried out.")
	}
	return err
}
