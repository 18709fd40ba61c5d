package replay

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// patient waits after each step until the diskWriter has done what it can, which makes a test repeatable.
type patient struct{ *Recorder }

func (p patient) Step(engine *fsm.Engine, in model.Input) []model.Decision {
	defer synctest.Wait()
	return p.Recorder.Step(engine, in)
}

func recordRun(t *testing.T, options RecorderOptions, script func(*cluster)) {
	synctest.Test(t, func(t *testing.T) {
		options.Settings = model.DefaultSettings()
		recorder, err := NewRecorder(options)
		require.NoError(t, err)
		script(newCluster(t, patient{recorder}, options.Settings))
		require.NoError(t, recorder.Close())
		assert.Zero(t, recorder.Dropped())
	})
}

// logsAt returns the files of a log, oldest first.
func logsAt(t *testing.T, path string) [][]byte {
	var logs [][]byte
	for f := (files{path: path}); exists(f.numbered(len(logs))); {
		log, err := os.ReadFile(f.numbered(len(logs)))
		require.NoError(t, err)
		info, err := os.Stat(f.numbered(len(logs)))
		require.NoError(t, err)
		assert.Equal(t, os.FileMode(0o600), info.Mode().Perm())
		logs = append(logs, log)
	}
	slices.Reverse(logs)
	return logs
}

func installMany(c *cluster) {
	for i := range 8 {
		c.install(fmt.Sprint("addon", i))
	}
}

func TestEachRotatedFileReplaysAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "events.log")
	var live []model.Decision
	recordRun(t, RecorderOptions{Path: path, MaxBytes: 4 << 10, Keep: 100}, func(c *cluster) {
		installMany(c)
		live = c.decided
	})
	logs := logsAt(t, path)
	require.Greater(t, len(logs), 5)
	var replayed []string
	for _, log := range logs {
		outlines, warnings := played(t, log)
		assert.Empty(t, warnings)
		replayed = append(replayed, outlines...)
	}
	assert.Equal(t, outlinesOf(live), replayed)
	joined, _ := played(t, slices.Concat(logs...))
	assert.Equal(t, replayed, joined)
}

func TestRotationKeepsTheNewestFiles(t *testing.T) {
	for _, keep := range []int{0, 2} {
		path := filepath.Join(t.TempDir(), "events.log")
		recordRun(t, RecorderOptions{Path: path, MaxBytes: 4 << 10, Keep: keep}, installMany)
		logs := logsAt(t, path)
		assert.Len(t, logs, keep+1)
		assert.Contains(t, string(logs[keep]), "addon7")
	}
}

func TestACheckpointLargerThanAFileDoesNotRotateEveryStep(t *testing.T) {
	path := filepath.Join(t.TempDir(), "events.log")
	recordRun(t, RecorderOptions{Path: path, MaxBytes: 1 << 10, Keep: 100}, func(c *cluster) {
		var pods []store.Fact
		for i := range 100 {
			pods = append(pods, bystander(i))
		}
		c.put(pods...)
		for range 100 {
			c.put()
		}
	})
	assert.LessOrEqual(t, len(logsAt(t, path)), 3)
}

func TestACrashLoopDoesNotPushOutTheFirstLog(t *testing.T) {
	options := RecorderOptions{Path: filepath.Join(t.TempDir(), "events.log"), MaxBytes: 1 << 20, Keep: 2}
	recordRun(t, options, func(c *cluster) { c.install("redis") })
	first := logsAt(t, options.Path)[0]
	for range 6 {
		recordRun(t, options, func(*cluster) {})
	}
	logs := logsAt(t, options.Path)
	require.Len(t, logs, 7)
	assert.Equal(t, first, logs[0])

	options.MaxBytes = int64(len(logs[6]) + 1)
	recordRun(t, options, func(*cluster) {})
	assert.Len(t, logsAt(t, options.Path), 3, "past their share of the disk, they do go")
}

func TestTheRecorderRefusesWhatIsNotALog(t *testing.T) {
	dir := t.TempDir()
	notes := filepath.Join(dir, "notes.txt")
	require.NoError(t, os.WriteFile(notes, []byte("mine"), 0o600))
	for path, want := range map[string]string{
		notes: "is not an event log", dir: "is not a regular file", filepath.Join(dir, "absent", "log"): "no such file or directory",
	} {
		_, err := NewRecorder(RecorderOptions{Path: path, MaxBytes: 1})
		require.ErrorContains(t, err, want)
	}
	_, err := NewRecorder(RecorderOptions{Path: filepath.Join(dir, "log")})
	require.ErrorContains(t, err, "must be positive")
	assert.FileExists(t, notes)
}

// troubledDisk is a real file that can be made full or slow.
type troubledDisk struct {
	*files
	mu      sync.Mutex
	full    bool
	stalled chan struct{}
}

func (d *troubledDisk) set(full bool, stalled chan struct{}) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.full, d.stalled = full, stalled
}

func (d *troubledDisk) Write(p []byte) (int, error) {
	d.mu.Lock()
	full, stalled := d.full, d.stalled
	d.mu.Unlock()
	if stalled != nil {
		<-stalled
	}
	if full {
		n, _ := d.files.Write(p[:len(p)/2])
		return n, syscall.ENOSPC
	}
	return d.files.Write(p)
}

func onTroubledDisk(t *testing.T, script func(*testing.T, *cluster, *troubledDisk, *Recorder)) {
	synctest.Test(t, func(t *testing.T) {
		options := RecorderOptions{MaxBytes: 1 << 30, Settings: model.DefaultSettings()}
		files, err := openFiles(filepath.Join(t.TempDir(), "events.log"), options.MaxBytes, 1)
		require.NoError(t, err)
		disk := &troubledDisk{files: files}
		recorder := startRecorder(disk, options)
		script(t, newCluster(t, patient{recorder}, options.Settings), disk, recorder)
	})
}

// requireOneGap checks that the log accounts for every record, and returns what it decides.
func requireOneGap(t *testing.T, c *cluster, disk *troubledDisk, recorder *Recorder) string {
	require.NoError(t, recorder.Close())
	log := logsAt(t, disk.path)[0]
	outlines, warnings := played(t, log)
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], fmt.Sprintf(": %d records were lost", recorder.Dropped()))

	written := 0
	_, err := Play(bytes.NewReader(log), Options{OnStep: func(step *LoggedStep) error {
		written += len(step.Input.Changes) + len(step.Input.Results) + 1 + len(step.Recorded)
		return nil
	}})
	require.NoError(t, err)
	assert.Equal(t, c.records, written+int(recorder.Dropped()))
	return strings.Join(outlines, "\n")
}

func TestAFullDiskLeavesAGapAndTheRestReplays(t *testing.T) {
	onTroubledDisk(t, func(t *testing.T, c *cluster, disk *troubledDisk, recorder *Recorder) {
		disk.set(true, nil)
		c.install("lost")
		pod := c.stick("redis")
		binding := c.awaitBinding(pod)
		disk.set(false, nil)
		for range 7 {
			c.put()
		}
		c.finish(pod, binding)

		decided := requireOneGap(t, c, disk, recorder)
		assert.NotContains(t, decided, "lost")
		assert.NotContains(t, decided, "Bind")
		assert.Contains(t, decided, "PodBound", "the checkpoint remembers the action in flight")
	})
}

func TestAStalledDiskNeverHoldsUpARepair(t *testing.T) {
	onTroubledDisk(t, func(t *testing.T, c *cluster, disk *troubledDisk, recorder *Recorder) {
		stalled := make(chan struct{})
		disk.set(false, stalled)
		for range maxQueuedSteps + 10 {
			c.put()
		}
		c.install("lost")
		assert.Positive(t, recorder.Dropped())
		close(stalled)
		synctest.Wait()
		for range 7 {
			c.put()
		}
		c.install("redis")
		assert.Contains(t, requireOneGap(t, c, disk, recorder), "Bind Pod kb-system/install-redis")
	})
}

func TestCloseMarksAGapAtTheEnd(t *testing.T) {
	onTroubledDisk(t, func(t *testing.T, c *cluster, disk *troubledDisk, recorder *Recorder) {
		disk.set(true, nil)
		c.stick("redis")
		disk.set(false, nil)
		requireOneGap(t, c, disk, recorder)
	})
}

func TestCloseGivesUpOnAStalledDisk(t *testing.T) {
	onTroubledDisk(t, func(t *testing.T, c *cluster, disk *troubledDisk, recorder *Recorder) {
		stalled := make(chan struct{})
		defer close(stalled)
		disk.set(false, stalled)
		c.put()
		require.ErrorContains(t, recorder.Close(), "gave up")
		c.install("redis")
	})
}
