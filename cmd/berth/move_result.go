package main

import (
	"context"
	"fmt"
	"io"

	"github.com/berth/berth/cmd/berth/internal/move"
	"github.com/berth/berth/cmd/berth/internal/report"
	"github.com/berth/berth/store"
)

// conclude prints the result. An error that comes before any request is only an error.
func (m *moving) conclude(ctx context.Context, err error) error {
	if err != nil && !move.IsStopped(err) && len(m.mover.Done) == 0 && m.mover.Begun == nil {
		return err
	}
	m.noteAftermath(ctx)
	succeeded := err == nil && !m.report.Refused()
	m.report.End(m.mover.Done, m.mover.Begun, succeeded, m.summary(err))
	asText := m.report.WriteText
	if m.dryRun {
		asText = func(out io.Writer, _ report.Style) error { return m.report.WriteRequests(out) }
	}
	switch writeErr := m.format.write(m.app.streams.Out, m.report, asText); {
	case writeErr != nil || succeeded:
		return writeErr
	case err != nil && !move.IsStopped(err):
		return err
	}
	return errFound
}

func (m *moving) noteAftermath(ctx context.Context) {
	if len(m.mover.Done) == 0 {
		return
	}
	cluster, err := m.read(ctx)
	if err != nil {
		m.report.Notes = append(m.report.Notes, "berth could not read what the moves have left behind. Run this command again to see that.")
		return
	}
	for _, done := range m.mover.Done {
		m.report.Notes = append(m.report.Notes, cluster.Aftermath(done)...)
	}
}

func (m *moving) summary(err error) string {
	switch {
	case err != nil:
		text := "The move did not finish."
		if move.IsStopped(err) {
			text = err.Error()
		}
		if begun := m.mover.Begun; begun != nil {
			text += fmt.Sprintf(" berth leaves OpsRequest %s as it is. If that is still running, this command takes it up again.", begun.Request)
		}
		return text
	case m.dryRun:
		return "This was a dry run, and nothing was written."
	case m.report.Refused() && len(m.mover.Done) == 0:
		return "Nothing was moved, and nothing was written."
	case m.report.Refused():
		return "Some replicas were not moved."
	case m.selection.Object.Kind == store.KindNode:
		return fmt.Sprintf("No replica needs the disk of node %s. berth does not look at what other applications keep there.",
			m.selection.Object.Name)
	case len(m.mover.Done) == 0:
		return "Nothing needed to be moved."
	}
	return "The move is complete. To move this replica again, name another node with --to."
}
