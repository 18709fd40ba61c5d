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

// diskWriter is the goroutine of a Recorder that waits for the disk.
type diskWriter struct {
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

func (w *diskWriter) run() error {
	w.writer = continueLog(w.disk)
	// The header goes out at once, so that a daemon which never takes a step still leaves a valid log.
	w.attempt(func() {})
	for b := range w.recorder.queue {
		if w.broken && b.facts == nil || !w.write(&b) {
			w.unwritten += uint64(b.records())
			w.recorder.dropped.Add(uint64(b.records()))
		}
		w.recorder.queued.Add(-int64(b.records()))
	}
	var err error
	if lost := w.recorder.dropped.Load() - w.marked; lost > 0 && !w.attempt(func() { w.writer.gap(lost) }) {
		err = fmt.Errorf("event log: its last %d records are missing, and the gap could not be marked", lost)
	}
	return errors.Join(err, w.disk.Close())
}

func (w *diskWriter) write(b *batch) bool {
	if b.facts != nil && !w.resume(b) {
		return false
	}
	write := func() { w.writer.step(b.in, b.decisions) }
	if b.review != nil {
		write = func() { w.writer.Review(b.in.Changes, *b.review, b.decisions) }
	}
	if !w.attempt(write) {
		return false
	}
	if w.disk.size() >= w.limit && !w.awaiting {
		w.awaiting = true
		w.recorder.wantsCheckpoint.Store(true)
	}
	return true
}

// resume writes a checkpoint: at the head of a new file if this one is full, and after a gap record if any is due.
func (w *diskWriter) resume(b *batch) bool {
	if w.limit > 0 && w.disk.size() >= w.limit {
		w.disk.rotate()
	}
	w.awaiting = false
	w.recorder.wantsCheckpoint.Store(false)
	start, lost := w.disk.size(), b.unqueued+w.unwritten-w.marked
	if !w.attempt(func() {
		if lost > 0 {
			w.writer.gap(lost)
		}
		w.writer.checkpoint(b.facts.Facts(), b.memory)
	}) {
		return false
	}
	if lost > 0 {
		w.recorder.logger.Info("the event log has resumed", "lostRecords", lost)
	}
	w.marked, w.broken = w.marked+lost, false
	// Were a file full as soon as it had its checkpoint, the log would hold nothing else.
	w.limit = max(w.options.MaxBytes, 2*(w.disk.size()-start))
	return true
}

// attempt writes some records, all or none, so that the file never has a torn line in its middle.
func (w *diskWriter) attempt(write func()) bool {
	start := w.disk.size()
	if start == 0 {
		w.writer.header(w.options.Settings, w.options.Version)
	}
	write()
	err := w.writer.Flush()
	if err == nil {
		return true
	}
	if !w.broken {
		w.recorder.logger.Warn("cannot write the event log, which will have a gap", "error", err.Error())
	}
	w.disk.truncate(start)
	w.writer, w.broken = continueLog(w.disk), true
	w.recorder.interrupted.Store(true)
	return false
}
