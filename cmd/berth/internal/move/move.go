// Package move carries out the plan of `berth move`, one request at a time. It keeps no state of its own: each turn
// begins with a fresh read of the cluster, so a run that is interrupted can be taken up by another.
package move

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/berth/berth/fsm"
)

const (
	// settleFor is how long KubeBlocks and the engine get to show, in roles and availability, what a request has done.
	settleFor = 2 * time.Minute
	lookEvery = 2 * time.Second
	// roleLag is how far a role label may be behind the engine. A replica that has just become the primary must not be wiped.
	roleLag = 10 * time.Second
)

// Cluster is a fresh read of the cluster. *fsm.Checker is one.
type Cluster interface {
	Plan(fsm.Selection) (fsm.NodeForecast, error)
	Awaited(fsm.Move) string
}

// Stopped is the error of a move that was refused or did not arrive.
type Stopped string

func (s Stopped) Error() string { return string(s) }

func stopped(why string, args ...any) error { return Stopped(fmt.Sprintf(why, args...)) }

// Mover makes moves.
type Mover struct {
	Read   func(context.Context) (Cluster, error)
	Create func(context.Context, fsm.Move) error
	// Follow returns nil once a move's request has succeeded.
	Follow func(context.Context, fsm.Move) error
	// Tell gets each sentence of progress.
	Tell func(string)

	// Done lists the moves that are complete, and Begun is the one whose request exists and has yet to be.
	Done  []fsm.Move
	Begun *fsm.Move
}

// Finish follows a move whose request exists until its effect is observed.
func (m *Mover) Finish(ctx context.Context, move fsm.Move) error {
	m.Begun = &move
	if err := m.Follow(ctx, move); err != nil {
		return err
	}
	err := m.until(ctx, func(cluster Cluster) string {
		if awaited := cluster.Awaited(move); awaited != "" {
			return fmt.Sprintf("OpsRequest %s has succeeded, but berth has yet to see its effect: it waits for %s.", move.Request, awaited)
		}
		return ""
	})
	if err == nil {
		m.Done, m.Begun = append(m.Done, move), nil
	}
	return err
}

// Carry makes the agreed moves of a selection, and stops at the first that fails.
func (m *Mover) Carry(ctx context.Context, selection fsm.Selection) error {
	// Whether a replica needs a switchover is decided when its turn comes.
	selection.Agreed = slices.DeleteFunc(slices.Clone(selection.Agreed), func(move fsm.Move) bool { return move.Kind == fsm.Switchover })
	for len(selection.Agreed) > 0 {
		next, err := m.prove(ctx, selection)
		if err != nil {
			return err
		}
		repeats := func(done fsm.Move) bool { return done.Object == next.Object && done.Kind == next.Kind }
		if next.Kind == fsm.Switchover && slices.ContainsFunc(m.Done, repeats) {
			return stopped("%s has become the primary again since its switchover. Find out why before you move it.", next.Object.Name)
		}
		switch err := m.Create(ctx, next); {
		case apierrors.IsAlreadyExists(err):
			return stopped("OpsRequest %s/%s exists already, and berth makes no second request for one pod. "+
				"If it has ended, find out why with `berth explain`, delete it, and run this command again.", next.Object.Namespace, next.Request)
		case err != nil:
			return fmt.Errorf("cannot create OpsRequest %s: %w", next.Request, err)
		}
		m.Tell(fmt.Sprintf("Created OpsRequest %s/%s.", next.Object.Namespace, next.Request))
		if err := m.Finish(ctx, next); err != nil {
			return err
		}
		if next.Kind != fsm.Switchover {
			selection.Agreed = slices.DeleteFunc(selection.Agreed, func(move fsm.Move) bool { return move.Object == next.Object })
		}
	}
	return nil
}

// prove returns the next move. A rebuild in place deletes volumes at once, so its proof must have held for roleLag.
func (m *Mover) prove(ctx context.Context, selection fsm.Selection) (next fsm.Move, err error) {
	var since time.Time
	err = m.until(ctx, func(cluster Cluster) string {
		move, obstacle := nextMove(cluster, selection)
		if obstacle != "" || move.Request != next.Request {
			next, since = move, time.Now()
		}
		if obstacle == "" && move.Kind == fsm.RebuildInPlace && time.Since(since) < roleLag {
			return fmt.Sprintf("berth waits to see that the roles around %s hold steady.", move.Object.Name)
		}
		return obstacle
	})
	return next, err
}

// nextMove proves all the remaining moves again, and returns the first or else why there is none.
func nextMove(cluster Cluster, selection fsm.Selection) (next fsm.Move, obstacle string) {
	plan, err := cluster.Plan(selection)
	switch {
	case err != nil:
		return next, "The plan no longer holds: " + err.Error() + "."
	case len(plan.Moves) > 0:
		return plan.Moves[0], ""
	}
	for _, replica := range plan.Replicas {
		if replica.Unmoved != "" {
			return next, fmt.Sprintf("%s cannot be moved as planned. %s", replica.Name, replica.Unmoved)
		}
	}
	return next, fmt.Sprintf("%s is no longer where the plan had it.", selection.Agreed[0].Object.Name)
}

// until reads the cluster until look finds no obstacle in it. If one stays for settleFor, that is the error.
func (m *Mover) until(ctx context.Context, look func(Cluster) (obstacle string)) error {
	told := ""
	for giveUp := time.Now().Add(settleFor); ; {
		var obstacle string
		if cluster, err := m.Read(ctx); err != nil {
			obstacle = "berth cannot read the cluster: " + err.Error() + "."
		} else if obstacle = look(cluster); obstacle == "" {
			return nil
		}
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case time.Now().After(giveUp):
			return Stopped(obstacle)
		case obstacle != told:
			m.Tell(obstacle)
			told = obstacle
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(lookEvery):
		}
	}
}

// IsStopped tells a move that was refused or did not arrive from an error.
func IsStopped(err error) bool { return errors.As(err, new(Stopped)) }
