package release_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/sim"
	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/replay"
	"github.com/berth/berth/store"
)

func TestStoredEventLogsOpenWhole(t *testing.T) {
	if *record != "" {
		recordStoredData(t)
	}
	for _, path := range find(t, releases+"/*/events.jsonl") {
		log := read(t, path)
		require.Regexp(t, `"type":"checkpoint".*"operations":`, string(log), "%s has a checkpoint in the middle of an operation", path)
		assert.Empty(t, lostFromLog(t, log), path)
	}
}

func TestWhatALogLosesIsNoticed(t *testing.T) {
	log := read(t, releases+"/eb02ce6/events.jsonl")
	// A field that today's code does not know is what a field that it has dropped or renamed would be.
	for _, holder := range []string{"settings", "fact", "result", "decision", "action", "memory"} {
		changed := bytes.ReplaceAll(log, []byte(`"`+holder+`":{"`), []byte(`"`+holder+`":{"forgotten":1,"`))
		assert.Contains(t, strings.Join(lostFromLog(t, changed), "\n"), holder+".forgotten")
	}
	assert.Contains(t, strings.Join(lostFromLog(t, log[:len(log)-10]), "\n"), "left out")
}

func TestStoredAnnotationsOpenWhole(t *testing.T) {
	for _, path := range find(t, releases+"/*/annotations.jsonl") {
		for annotation := range strings.Lines(string(read(t, path))) {
			assert.Empty(t, lostFromAnnotation(t, annotation), path)

			assert.NotEmpty(t, lostFromAnnotation(t, strings.ReplaceAll(annotation, `"attempts"`, `"tries"`)))
			assert.NotEmpty(t, lostFromAnnotation(t, strings.ReplaceAll(annotation, `"v":`, `"v":100`)))
		}
	}
}

func lostFromAnnotation(t *testing.T, annotation string) []string {
	t.Helper()
	var stored struct{ Operations json.RawMessage }
	require.NoError(t, json.Unmarshal([]byte(annotation), &stored))
	return lost(t, stored.Operations, store.ParseLedger(annotation).Operations)
}

// logRecord is what a line of a log holds in types that a later release can change.
type logRecord struct {
	Settings *model.Settings `json:"settings,omitempty"`
	Fact     store.Fact      `json:"fact,omitempty"`
	Result   *model.Result   `json:"result,omitempty"`
	Decision *model.Decision `json:"decision,omitempty"`
	Review   *model.Review   `json:"review,omitempty"`
	Memory   *fsm.Memory     `json:"memory,omitempty"`
}

// lostFromLog lists what today's code skips or forgets when it reads a log.
func lostFromLog(t *testing.T, log []byte) (losses []string) {
	t.Helper()
	counted := map[string]int{}
	_, err := replay.Play(bytes.NewReader(log), replay.Options{
		OnWarning: func(warning string) { losses = append(losses, warning) },
		OnStep: func(step *replay.LoggedStep) error {
			counted["step"]++
			counted["result"] += len(step.Input.Results)
			counted["decision"] += len(step.Recorded)
			return nil
		},
	})
	require.NoError(t, err)
	if len(losses) > 0 {
		return losses
	}
	for recordType, count := range counted {
		stored := bytes.Count(log, fmt.Appendf(nil, `{"type":%q`, recordType))
		if recordType == "step" { // A review is played as one.
			stored += bytes.Count(log, []byte(`{"type":"review"`))
		}
		if count != stored {
			losses = append(losses, fmt.Sprintf("%d of %d %s records were read", count, stored, recordType))
		}
	}
	for line := range bytes.Lines(log) {
		losses = append(losses, lostFromRecord(t, line)...)
	}
	return losses
}

func lostFromRecord(t *testing.T, line []byte) []string {
	t.Helper()
	var head struct{ Kind store.Kind }
	require.NoError(t, json.Unmarshal(line, &head))
	var decoded logRecord
	if head.Kind != "" {
		decoded.Fact = store.Blank(head.Kind)
	}
	require.NoError(t, json.Unmarshal(line, &decoded))
	// The fields at the top of a record are the reader's own, and Play has shown that it knows them.
	return slices.DeleteFunc(lost(t, line, decoded), func(loss string) bool {
		path, _, _ := strings.Cut(loss, " ")
		return !strings.Contains(path, ".")
	})
}

// lost lists the values of a stored document that are not in what was decoded from it.
func lost(t *testing.T, stored []byte, decoded any) []string {
	t.Helper()
	valuesOf := func(text []byte) promises {
		var document any
		require.NoError(t, json.Unmarshal(text, &document))
		values := promises{}
		for path, value := range leaves(document) {
			values.Insert(path + " " + value)
		}
		return values
	}
	encoded, err := json.Marshal(decoded)
	require.NoError(t, err)
	return broken(valuesOf(stored), valuesOf(encoded))
}

// recordStoredData has berth repair a restore and a rebuild, and saves its event log and the annotations that it wrote.
func recordStoredData(t *testing.T) {
	l := lab.New(t, lab.Options{})
	l.RunRepo(sim.Local)
	backup := l.RunBackup("nightly", l.RunCluster(lab.Database("old", 1, sim.Local, lab.OneReplicaPerNode("old"))))
	l.Clusters.Create(l.RestoredCluster("new", backup, kb.Parallel))
	l.WaitUnschedulable(lab.RestorePods("new"))
	l.RunCluster(lab.Database("out", 2, sim.Network, nil))
	target := sim.Node("n4", "zone-1")
	target.Labels[corev1.LabelHostname] = "host-4"
	l.Nodes.Create(target)
	l.Ops.Create(lab.ScaleOut("out", "out", "out-db-1", target.Name))
	l.WaitUnschedulable(kb.LabelPodName + "=out-db-2")

	// A file that is full at once is followed by one that begins with a checkpoint.
	path := filepath.Join(t.TempDir(), "events")
	daemon := l.StartAdmitting("--event-log", path, "--event-log-max-size", "1", "--event-log-keep", "9")
	l.Clusters.WaitPhase("new", kb.Running)
	l.WaitSucceed("out")
	recordRenaming(t, l, backup)
	daemon.Stop()

	var log []byte
	for _, file := range slices.Backward(find(t, path+"*")) {
		log = append(log, read(t, file)...)
	}
	save(t, "events.jsonl", log)
	cluster, instanceSet := l.Clusters.Get("new"), l.InstanceSets.Get("out-db")
	save(t, "annotations.jsonl", fmt.Appendf(nil, "%s\n%s\n",
		cluster.Annotations[store.AnnotationLedger], instanceSet.Annotations[store.AnnotationLedger]))
	recordDump(t, l)
}
