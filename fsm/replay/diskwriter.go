package replay

import (
	"errors"
	"fmt"
	"io"
)

// disk is the current file of a log.
type disk interface {
	io.WriteCloser
	size() int64
	// truncate cuts the file back to a size. If it cannot, the next write goes to a new file.
	truncate(size int64)
	// rotate makes the next write go to a new file.
	rotate()
}

// scribe is the goroutine of a Recorder that waits for the disk.
type scribe struct {
	recorder *Recorder
	disk     disk
	options  RecorderOptions
	writer   *Writer
	// limit is the size at which the present file is full.
	limit int64
	// awaiting is set while a checkpoint has been asked for; broken, while nothing else is worth writing.
	awaiting, broken bool
	// unwritten counts the queued records that were dropped; marked, all those that the gaps so far account for.
	unwritten, marked uint64
}

func (s *scribe) run() error {
	s.writer = continueLog(s.disk)
	// The header goes out at once, so that a daemon which never takes a step still leaves a valid log.
	s.attempt(func() {})
	for b := range s.recorder.queue {
		if s.broken && b.facts == nil || !s.write(&b) {
			s.unwritten += uint64(b.records())
			s.recorder.dropped.Add(uint64(b.records()))
		}
		s.recorder.queued.Add(-int64(b.records()))
	}
	var err error
	if lost := s.recorder.dropped.Load() - s.marked; lost > 0 && !s.attempt(func() { s.writer.gap(lost) }) {
		err = fmt.Errorf("event log: its last %d records are missing, and the gap could not be marked", lost)
	}
	return errors.Join(err, s.disk.Close())
}

func (s *scribe) write(b *batch) bool {
	if b.facts != nil && !s.resume(b) {
		return false
	}
	if !s.attempt(func() { s.writer.step(b.in, b.decisions) }) {
		return false
	}
	if s.disk.size() >= s.limit && !s.awaiting {
		s.awaiting = true
		s.recorder.wantsCheckpoint.Store(true)
	}
	return true
}

// resume writes a checkpoint: at the head of a new file if this one is full, and after a gap record if any is due.
func (s *scribe) resume(b *batch) bool {
	if s.limit > 0 && s.disk.size() >= s.limit {
		s.disk.rotate()
	}
	s.awaiting = false
	s.recorder.wantsCheckpoint.Store(false)
	start, lost := s.disk.size(), b.unqueued+s.unwritten-s.marked
	if !s.attempt(func() {
		if lost > 0 {
			s.writer.gap(lost)
		}
		s.writer.checkpoint(b.facts.Facts(), b.memory)
	}) {
		return false
	}
	if lost > 0 {
		s.recorder.logger.Info("the event log has resumed", "lostRecords", lost)
	}
	s.marked, s.broken = s.marked+lost, false
	// Were a file full as soon as it had its checkpoint, the log would hold nothing else.
	s.limit = max(s.options.MaxBytes, 2*(s.disk.size()-start))
	return true
}

// attempt writes some records, all or none, so that the file never has a torn line in its middle.
func (s *scribe) attempt(write func()) bool {
	start := s.disk.size()
	if start == 0 {
		s.writer.header(s.options.Settings, s.options.Version)
	}
	write()
	err := s.writer.Flush()
	if err == nil {
		return true
	}
	if !s.broken {
		s.recorder.logger.Warn("cannot write the event log, which will have a gap", "error", err.Error())
	}
	s.disk.truncate(start)
	s.writer, s.broken = continueLog(s.disk), true
	s.recorder.interrupted.Store(true)
	return false
}
