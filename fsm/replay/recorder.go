package replay

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const (
	// The queue holds pointers to facts, most of which the store holds anyway.
	maxQueuedSteps   = 8192
	maxQueuedRecords = 500_000
	// retryAfter paces the checkpoints that follow a gap: each makes the engine look at every operation again.
	retryAfter = 5 * time.Second
	closeWait  = 5 * time.Second
)

// RecorderOptions configures a Recorder.
type RecorderOptions struct {
	// Path is the current file. Earlier ones are Path.1, Path.2 and so on, newest first.
	Path string
	// MaxBytes is the size at which a file is rotated, or twice its checkpoint if that is more.
	MaxBytes int64
	// Keep is the number of earlier files that a rotation leaves.
	Keep     int
	Settings model.Settings
	// Version is the release of berth.
	Version string
	// Logger may be nil.
	Logger *slog.Logger
}

// Recorder writes a log to rotating files without ever making the engine's loop wait for the disk.
// Step and Close belong to that loop; Dropped may be called from anywhere.
type Recorder struct {
	queue   chan batch
	done    chan error
	logger  *slog.Logger
	queued  atomic.Int64
	dropped atomic.Uint64
	// wantsCheckpoint is how the diskWriter asks for a new file, and interrupted how it tells of a failed write.
	wantsCheckpoint, interrupted atomic.Bool

	// inGap is set from a lost step until a checkpoint has been queued, which is not tried before retryAt.
	inGap    bool
	retryAt  time.Time
	unqueued uint64
	closed   bool
}

// batch is one step, and the checkpoint that precedes it if there is one.
type batch struct {
	facts     *store.Snapshot
	memory    json.RawMessage
	in        model.Input
	decisions []model.Decision
	// review is set if the batch is one of admission, and no step.
	review *model.Review
	// unqueued counts the records before it that never reached the queue.
	unqueued uint64
}

func (b *batch) records() int { return len(b.in.Changes) + len(b.in.Results) + 1 + len(b.decisions) }

// NewRecorder starts a new file at options.Path. A log that is already there becomes Path.1.
func NewRecorder(options RecorderOptions) (*Recorder, error) {
	if options.MaxBytes <= 0 || options.Keep < 0 {
		return nil, fmt.Errorf("event log: the size limit must be positive and the files to keep not negative, got %d and %d",
			options.MaxBytes, options.Keep)
	}
	files, err := openFiles(options.Path, options.MaxBytes, options.Keep)
	if err != nil {
		return nil, fmt.Errorf("event log: %w", err)
	}
	return startRecorder(files, options), nil
}

func startRecorder(disk disk, options RecorderOptions) *Recorder {
	r := &Recorder{
		queue:  make(chan batch, maxQueuedSteps),
		done:   make(chan error, 1),
		logger: cmp.Or(options.Logger, slog.New(slog.DiscardHandler)),
	}
	r.wantsCheckpoint.Store(true)
	writer := &diskWriter{recorder: r, disk: disk, options: options, awaiting: true}
	go func() { r.done <- writer.run() }()
	return r
}

// Step steps the engine, and queues the input and the decisions. If the disk has failed or fallen behind, it drops
// them instead. The log then resumes with a checkpoint, so that what follows the gap still replays.
func (r *Recorder) Step(engine *fsm.Engine, in model.Input) []model.Decision {
	in = asLogged(in)
	if r.closed {
		return engine.Step(in)
	}
	if r.interrupted.Swap(false) {
		r.openGap(in.Now)
	}
	var b batch
	if r.checkpointDue(in.Now) {
		var err error
		if b.memory, err = json.Marshal(engine.Checkpoint()); err != nil {
			r.logger.Warn("cannot encode a checkpoint for the event log", "error", err.Error())
			r.openGap(in.Now)
		} else {
			b.facts, r.inGap = engine.Snapshot(), false
		}
	}
	decisions := engine.Step(in)
	in.Changes, in.Results = slices.Clone(in.Changes), slices.Clone(in.Results)
	b.in, b.decisions, b.unqueued = in, slices.Clone(decisions), r.unqueued
	r.submit(b)
	return decisions
}

func (r *Recorder) submit(b batch) {
	if !r.inGap && !r.enqueue(b) {
		r.logger.Warn("the event log cannot keep up, and will have a gap")
		r.openGap(b.in.Now)
	}
	if r.inGap {
		r.unqueued += uint64(b.records())
		r.dropped.Add(uint64(b.records()))
	}
}

func (r *Recorder) openGap(now time.Time) { r.inGap, r.retryAt = true, now.Add(retryAfter) }

func (r *Recorder) checkpointDue(now time.Time) bool {
	if !r.inGap {
		return r.wantsCheckpoint.Swap(false)
	}
	// A clock that was set back must not prolong the gap.
	wait := r.retryAt.Sub(now)
	return (wait <= 0 || wait > retryAfter) && r.queued.Load() == 0
}

// enqueue takes a step of any size into an empty queue, or a large cluster's first list could never be recorded.
func (r *Recorder) enqueue(b batch) bool {
	size := int64(b.records())
	if total := r.queued.Add(size); total == size || total <= maxQueuedRecords {
		select {
		case r.queue <- b:
			return true
		default:
		}
	}
	r.queued.Add(-size)
	return false
}

// Dropped returns the number of records that are missing from the log.
func (r *Recorder) Dropped() uint64 { return r.dropped.Load() }

// Close writes what is queued and closes the file. It gives up on a disk that takes longer than five seconds.
func (r *Recorder) Close() error {
	if r.closed {
		return nil
	}
	r.closed = true
	close(r.queue)
	select {
	case err := <-r.done:
		return err
	case <-time.After(closeWait):
		return errors.New("event log: gave up waiting for the disk; the last steps are missing")
	}
}
