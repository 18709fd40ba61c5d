package release_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/replay"
	"github.com/berth/berth/store"
)

// TestWritesAreThoseOfTheRelease replays what release eb02ce6 logged in the scenarios. States and notices may differ.
// That release also helped to rebuild the last copy of the data, which now takes an approval, so such a request has one here.
// And it restarted a replica of any engine, which now takes the engine's word or its owner's.
func TestWritesAreThoseOfTheRelease(t *testing.T) {
	for _, path := range find(t, "testdata/scenarios/*.jsonl.gz") {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".jsonl.gz"), func(t *testing.T) {
			t.Parallel()
			recorded, replayed := replayWrites(t, vouched(approved(unzip(t, path))))
			assert.Equal(t, recorded, replayed, "to see both timelines: gzip -dc e2e/release/%s | berth replay -", path)
		})
	}
}

// approved annotates the requests that rebuild the only replica of a cluster, and no others.
func approved(log []byte) []byte {
	for line := range bytes.Lines(log) {
		var record struct {
			Kind store.Kind
			Fact store.Cluster
		}
		_ = json.Unmarshal(line, &record) // other records have none of these fields
		if parts := record.Fact.Parts; record.Kind == store.KindCluster && len(parts) == 1 && parts[0].Replicas == 1 {
			request := `"type":"RebuildInstance","cluster":"` + record.Fact.Name + `"`
			log = bytes.ReplaceAll(log, []byte(request+`,"phase"`), []byte(request+`,"approved":true,"phase"`))
		}
	}
	return log
}

// vouched gives each Component a definition with the owner's word, in the runs that may restart a replica.
func vouched(log []byte) (changed []byte) {
	const definition = `{"type":"put","kind":"ComponentDefinition","fact":{"name":"db","phase":"Available","readyHoldsData":true}}` + "\n"
	const component = `{"type":"put","kind":"Component","fact":{`
	for _, run := range splitRuns(log) {
		if bytes.Contains(run, []byte(`"moveStarted":true`)) {
			run = bytes.ReplaceAll(run, []byte(component), []byte(component+`"definition":"db",`))
			run = bytes.Replace(run, []byte(`{"type":"put"`), []byte(definition+`{"type":"put"`), 1)
		}
		changed = append(changed, run...)
	}
	return changed
}

func TestAReplicaOfAnUnknownEngineIsNoLongerRestarted(t *testing.T) {
	recorded, replayed := replayWrites(t, unzip(t, "testdata/scenarios/RebuiltPodThatStartedOnTheWrongNodeMovesOnlyWhenAsked.jsonl.gz"))
	assert.NotEmpty(t, recorded)
	assert.Empty(t, replayed)
}

func TestTheLastCopyIsNoLongerRebuiltUnasked(t *testing.T) {
	recorded, replayed := replayWrites(t, unzip(t, "testdata/scenarios/NamespacesLimitRepairsButNotProofs.jsonl.gz"))
	assert.NotEmpty(t, recorded)
	assert.Empty(t, replayed)
}

func TestAChangedWriteIsNoticed(t *testing.T) {
	for name, change := range map[string]struct{ log, from, to string }{
		"a repair that is no longer made": {"AddonIsInstalledAndUninstalled", `"settings":{`, `"settings":{"disabled":["place"],`},
		"another verb":                    {"AddonIsInstalledAndUninstalled", `"verb":"Bind"`, `"verb":"Evict"`},
		"another edit":                    {"RestoreByAnnotationIsRewritten", `"to":"new"`, `"to":"other"`},
	} {
		t.Run(name, func(t *testing.T) {
			log := unzip(t, "testdata/scenarios/"+change.log+".jsonl.gz")
			recorded, replayed := replayWrites(t, bytes.ReplaceAll(log, []byte(change.from), []byte(change.to)))
			assert.NotEqual(t, recorded, replayed)
		})
	}
}

// writes lists the actions of each operation in order, under keys such as "run 1: Addon redis".
type writes map[string][]string

// replayWrites returns the actions that a log holds, and those that today's engine takes on the same input.
func replayWrites(t *testing.T, log []byte) (recorded, replayed writes) {
	t.Helper()
	recorded, replayed = writes{}, writes{}
	for i, run := range splitRuns(log) {
		var header struct{ Settings model.Settings }
		require.NoError(t, json.NewDecoder(bytes.NewReader(run)).Decode(&header))
		engine := fsm.New(header.Settings)
		label := fmt.Sprint("run ", i+1)
		then, now := newHistory(label, recorded), newHistory(label, replayed)

		_, err := replay.Play(bytes.NewReader(run), replay.Options{OnStep: func(step *replay.LoggedStep) error {
			in := step.Input
			in.Results = now.renumber(in.Results, then)
			then.add(step.Recorded)
			now.add(engine.Step(in))
			return nil
		}})
		require.NoError(t, err)
	}
	return recorded, replayed
}

// splitRuns cuts a log before each header, which is where the daemon started or the log was rotated.
func splitRuns(log []byte) (runs [][]byte) {
	for line := range bytes.Lines(log) {
		if bytes.HasPrefix(line, []byte(`{"type":"header"`)) {
			runs = append(runs, nil)
		}
		last := len(runs) - 1
		runs[last] = append(runs[last], line...)
	}
	return runs
}

// position names an action whatever its serial, which depends on the order in which an engine visits operations.
type position struct {
	operation string
	index     int
}

// history collects the actions of one run.
type history struct {
	label     string
	writes    writes
	positions map[uint64]position
	serials   map[position]uint64
}

func newHistory(label string, into writes) *history {
	return &history{label: label, writes: into, positions: map[uint64]position{}, serials: map[position]uint64{}}
}

func (h *history) add(decisions []model.Decision) {
	for _, decision := range decisions {
		if decision.Action == nil {
			continue
		}
		operation := h.label + ": " + decision.Operation.String()
		at := position{operation, len(h.writes[operation])}
		h.positions[decision.Action.Serial], h.serials[at] = at, decision.Action.Serial
		h.writes[operation] = append(h.writes[operation], describeWrite(decision.Action))
	}
}

// renumber addresses the results of another history's actions to the same actions of this one.
func (h *history) renumber(results []model.Result, from *history) (own []model.Result) {
	for _, result := range results {
		if serial, taken := h.serials[from.positions[result.Serial]]; taken {
			result.Serial = serial
			own = append(own, result)
		}
	}
	return own
}

func describeWrite(a *model.Action) string {
	tolerations, _ := json.Marshal(a.Tolerations) // strings and numbers cannot fail
	return fmt.Sprintf("%s %s uid=%s pod=%s node=%s edits=%v tolerations=%s",
		a.Verb, a.Object.Key, a.Object.UID, a.Pod, a.Node, a.Edits, tolerations)
}

// find fails if nothing matches, so that lost test data cannot pass for a check.
func find(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	require.NoError(t, err)
	require.NotEmpty(t, paths, pattern)
	return paths
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return content
}

func unzip(t *testing.T, path string) []byte {
	t.Helper()
	reader, err := gzip.NewReader(bytes.NewReader(read(t, path)))
	require.NoError(t, err)
	content, err := io.ReadAll(reader)
	require.NoError(t, err)
	return content
}
