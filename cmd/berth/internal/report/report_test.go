package report

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/replay"
	"github.com/berth/berth/store"
)

func explained(t *testing.T, style Style) string {
	op := operationOf(&model.Operation{Diagnosis: &model.Diagnosis{
		Blocked: true, Cause: strings.Repeat("A long cause. ", 20), Verdict: model.NeedsPerson, Advice: strings.Repeat("Much advice. ", 20),
		Commands: []model.Command{{"kubectl", "patch", "-p", strings.Repeat("$(x) ", 30)}},
	}})
	var out strings.Builder
	require.NoError(t, (&Report{Blocked: 1, Operations: []Operation{op}}).WriteExplanation(&out, style))
	return out.String()
}

func TestATerminalWrapsProseButNeverACommand(t *testing.T) {
	var long []string
	for line := range strings.SplitSeq(explained(t, Style{Width: 60}), "\n") {
		if utf8.RuneCountInString(line) > 60 {
			long = append(long, line)
		}
	}
	assert.Equal(t, []string{"  Run      kubectl patch -p '" + strings.Repeat("$(x) ", 30) + "'"}, long)
}

func TestColourIsForTerminalsOnly(t *testing.T) {
	assert.Contains(t, explained(t, Style{Colour: true}), "\x1b[1;33mA person must act.\x1b[0m")
	assert.NotContains(t, explained(t, Style{}), "\x1b")

	file, err := os.Create(t.TempDir() + "/out")
	require.NoError(t, err)
	defer file.Close()
	assert.Zero(t, StyleOf(file))
}

func TestHostileTextStaysText(t *testing.T) {
	const text = "größe's \x1b[2J\u009b\u202e\x7f\U000e0001\n"
	assert.Equal(t, `größe's \x1b[2J\u009b\u202e\x7f\U000e0001\n`, Clean(text))

	var out bytes.Buffer
	require.NoError(t, WriteJSONLine(&out, text))
	assert.Equal(t, strings.TrimSpace(out.String()), Clean(strings.TrimSpace(out.String())))
	var decoded string
	require.NoError(t, json.Unmarshal(out.Bytes(), &decoded))
	assert.Equal(t, text, decoded)
}

func TestAnEndlessOperationIsPrintedInParts(t *testing.T) {
	var parts []*Timeline
	timelines := NewTimelines(fsm.Query{}, Since{}, func(part *Timeline) error {
		parts = append(parts, part)
		return nil
	})
	step := &replay.LoggedStep{Engine: fsm.New(model.DefaultSettings()), Input: model.Input{Now: time.Unix(0, 0)}}
	from := model.State("")
	for range maxEvents + 1 {
		step.Decisions = []model.Decision{{
			Operation: model.ID{Key: store.Key{Kind: store.KindJob, Name: "j"}}, Transition: &model.Transition{From: from, To: model.Blocked},
		}}
		require.NoError(t, timelines.Add(step))
		from = model.Waiting
	}
	require.Len(t, parts, 1)
	require.NoError(t, timelines.Finish(replay.End{}))
	require.Len(t, parts, 2)
	assert.Equal(t, []bool{false, true}, []bool{parts[0].Continued, parts[1].Continued})
	assert.Len(t, parts[1].Events, 1)
}

func TestNoOperationsIsAnEmptyList(t *testing.T) {
	text, err := json.Marshal(New(new(fsm.Assessment)))
	require.NoError(t, err)
	assert.Contains(t, string(text), `"operations":[]`)
}
