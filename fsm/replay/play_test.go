package replay

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

var update = flag.Bool("update", false, "rewrite the golden transcripts")

func TestALogRepeatsItsDecisions(t *testing.T) {
	var live []model.Decision
	log := logOf(t, model.DefaultSettings(), func(c *cluster) {
		c.install("redis")
		live = c.decided
	})
	outlines, warnings := played(t, log)
	assert.Equal(t, outlinesOf(live), outlines)
	assert.Contains(t, strings.Join(outlines, "\n"), "Bind Pod kb-system/install-redis-addon-x")
	assert.Empty(t, warnings)
}

func TestTheHeadersSettingsApply(t *testing.T) {
	settings := model.DefaultSettings()
	settings.Disabled = []model.Repair{model.Place}
	outlines, _ := played(t, logOf(t, settings, func(c *cluster) { c.stick("redis") }))
	assert.Contains(t, strings.Join(outlines, "\n"), "Refused")
}

// Never record this file again: every later release must open it.
func TestFormatOneStillOpens(t *testing.T) {
	log, err := os.ReadFile("testdata/format-1.jsonl")
	require.NoError(t, err)
	for _, kind := range []recordType{
		headerRecord, putRecord, deleteRecord, resultRecord, stepRecord, decisionRecord, checkpointRecord, gapRecord,
	} {
		require.Contains(t, string(log), `{"type":"`+kind+`"`)
	}
	Check(t, "testdata/format-1.jsonl", "testdata/format-1.txt", *update)
}

func TestTheExamplesTranscript(t *testing.T) {
	Check(t, "testdata/addon.jsonl", "testdata/addon.txt", *update)
}

func TestTheLogsInTheDocs(t *testing.T) {
	for _, name := range []string{"addon", "restore", "rebuild"} {
		Check(t, "../../docs/examples/"+name+".jsonl", "testdata/demo-"+name+".txt", *update)
	}
}

func TestSavedLogsReadAlike(t *testing.T) {
	log := installLog(t)
	want, _ := played(t, log)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(log)
	require.NoError(t, err)
	var sorted []byte
	for line := range bytes.Lines(log) {
		var fields map[string]json.RawMessage
		require.NoError(t, json.Unmarshal(line, &fields))
		fields["addedLater"] = json.RawMessage(`{"a":[1]}`)
		line, err = json.Marshal(fields)
		require.NoError(t, err)
		sorted = append(append(sorted, line...), '\n')
	}
	for name, saved := range map[string][]byte{
		"CRLF":                        bytes.ReplaceAll(log, []byte("\n"), []byte("\r\n")),
		"byte-order mark":             append([]byte("\uFEFF"), log...),
		"UTF-16":                      utf16,
		"blank lines":                 bytes.ReplaceAll(log, []byte("\n"), []byte("\n \n")),
		"no last line ending":         bytes.TrimSpace(log),
		"sorted keys and a new field": sorted,
	} {
		t.Run(name, func(t *testing.T) {
			got, warnings := played(t, saved)
			assert.Equal(t, want, got)
			assert.Empty(t, warnings)
		})
	}
}

func TestALogCutAnywhereReplaysWhatCameBefore(t *testing.T) {
	log := installLog(t)
	whole, _ := played(t, log)
	for end := bytes.IndexByte(log, '\n'); end < len(log); end += 23 {
		outlines, warnings := played(t, log[:end])
		require.True(t, slices.Equal(whole[:len(outlines)], outlines), "cut at byte %d", end)
		if log[end] != '\n' && log[end-1] != '\n' {
			require.NotEmpty(t, warnings, "cut at byte %d", end)
			require.Contains(t, warnings[0], fmt.Sprintf("line %d: the last line is cut short", bytes.Count(log[:end], []byte("\n"))+1))
		}
	}
}

func TestARestartMayFollowAnyLine(t *testing.T) {
	log := installLog(t)
	whole, _ := played(t, log)
	var before []byte
	for line := range bytes.Lines(log) {
		before = append(before, line...)
		outlines, _ := played(t, slices.Concat(before, log))
		require.Equal(t, whole, outlines[len(outlines)-len(whole):])
	}
}

func TestDamageIsAnErrorWithItsLine(t *testing.T) {
	const (
		header   = `{"type":"header","format":1,"settings":{}}` + "\n"
		step     = `{"type":"step","time":"2026-03-01T09:00:00Z","mode":"acting"}` + "\n"
		decision = `{"type":"decision","decision":{"transition":{"to":"Waiting"}}}` + "\n"
	)
	for want, log := range map[string]string{
		"the log is empty":                   "\n",
		"line 1: not an event log":           "apiVersion: v1\n",
		"line 2: not an event log":           "\n" + step,
		`line 1: the field "format" has`:     `{"type":"header","format":"1"}` + "\n",
		"line 1: the log has format 4":       `{"type":"header","format":4,"settings":[]}` + "\n",
		"line 3: the log has format 7":       header + step + `{"type":"header","format":7}` + "\n",
		"line 2: not a record":               header + `{"type":"st` + "\n" + step,
		"line 3: not a record":               header + step + `{"type":"st` + "\n",
		`line 2: "boom\x1b" is not a type`:   header + `{"type":"boom\u001b"}`,
		`line 2: "Secret" is not a kind`:     header + `{"type":"put","kind":"Secret","fact":{"name":"x"}}` + "\n",
		"line 2: a put record needs":         header + `{"type":"put","kind":"Pod","fact":null}` + "\n",
		"line 3: a put record needs":         header + step + `{"type":"put","kind":"Pod","kind":"Node","fact":{"name":"x"}}` + "\n",
		`line 2: the field "fact.node" has`:  header + `{"type":"put","kind":"Pod","fact":{"name":"x","node":3}}` + "\n",
		"line 2: a delete record needs":      header + `{"type":"delete","kind":"Pod"}` + "\n",
		"line 2: a result record needs":      header + `{"type":"result","result":{"outcome":"Fine"}}` + "\n",
		"line 2: a step record needs":        header + strings.Replace(step, "acting", "dancing", 1),
		"line 2: a decision record needs":    header + `{"type":"decision","decision":{}}` + "\n",
		"line 3: no step accounts":           header + step + decision,
		"line 4: the step on line 2 lacks 1": header + strings.Replace(step, "}", `,"decisions":2}`, 1) + decision + step,
		"line 3: a step follows a gap":       header + `{"type":"gap","lost":3}` + "\n" + step,
		"line 2: the checkpoint's memory":    header + `{"type":"checkpoint","memory":[]}` + "\n",
		"line 3: a checkpoint follows a delete": header + `{"type":"delete","kind":"Pod","name":"x"}` + "\n" +
			`{"type":"checkpoint","memory":{}}` + "\n",
		"exceeded max depth":                     header + `{"type":"gap","x":` + strings.Repeat("[", 20_000) + "\n",
		"line 2: the line is longer than the li": header + strings.Repeat("x", maxLine+1),
	} {
		assert.ErrorContains(t, Verify(strings.NewReader(log)), want)
	}
}

func TestAFailedReadIsNotACutLine(t *testing.T) {
	log := installLog(t)
	assert.ErrorIs(t, Verify(io.MultiReader(bytes.NewReader(log[:len(log)-9]), iotest.ErrReader(os.ErrClosed))), os.ErrClosed)
}

func TestVerifyComparesAllButTheWording(t *testing.T) {
	log := string(installLog(t))
	edited := func(pattern, replacement string) io.Reader {
		changed := regexp.MustCompile(pattern).ReplaceAllString(log, replacement)
		require.NotEqual(t, log, changed, pattern)
		return strings.NewReader(changed)
	}
	require.NoError(t, Verify(edited(`"message":"`, `"message":"In other words: `)))

	for pattern, replacement := range map[string]string{
		`"to":"Running"`:                 `"to":"Waiting"`,
		`("verb":"Bind".*"node":")n.`:    `${1}n9`,
		`"verb":"Bind"`:                  `"verb":"Evict"`,
		`"reason":"PodBound"`:            `"reason":"PodEvicted"`,
		`"operation":{"kind":"Job"`:      `"operation":{"kind":"Pod"`,
		`,"decisions":1}\n.*\n`:          "}\n",
		`("mode":"syncing")}\n`:          `$1,"decisions":1}` + "\n" + `{"type":"decision","decision":{"transition":{"to":"Done"}}}` + "\n",
		`"settings":{"maxAttempts"`:      `"settings":{"dryRun":true,"maxAttempts"`,
		`(?m)^.*"name":"n[12]","uid.*\n`: "",
	} {
		var difference *Difference
		require.ErrorAs(t, Verify(edited(pattern, replacement)), &difference, pattern)
		assert.Regexp(t, `^the step on line \d+, at 2026.*\n  recorded: .+\n  replayed: .+$`, difference.Error())
	}
}

func TestPlayStopsAtALineOrATime(t *testing.T) {
	log := installLog(t)
	byTime, err := Play(bytes.NewReader(log), Options{UntilTime: epoch.Add(2 * time.Second)})
	require.NoError(t, err)
	assert.Equal(t, 2, byTime.Steps)
	require.Len(t, byTime.Engine.Operations(), 1)
	assert.Equal(t, model.ControllerRule, byTime.Engine.Operations()[0].Diagnosis.Reason)

	for line, steps := range map[int]int{byTime.Line: 2, byTime.Line - 1: 1} {
		byLine, err := Play(bytes.NewReader(log), Options{UntilLine: line})
		require.NoError(t, err)
		assert.Equal(t, steps, byLine.Steps)
	}
}

type failures []string

func (*failures) Helper() {}

func (f *failures) Errorf(format string, args ...any) { *f = append(*f, fmt.Sprintf(format, args...)) }

func TestCheckComparesWithTheGoldenTranscript(t *testing.T) {
	log, golden := filepath.Join(t.TempDir(), "log"), filepath.Join(t.TempDir(), "golden")
	require.NoError(t, os.WriteFile(log, installLog(t), 0o600))
	check := func(update bool) (failed failures) {
		Check(&failed, log, golden, update)
		return failed
	}
	assert.Len(t, check(false), 1, "no golden file yet")
	assert.Empty(t, check(true))
	assert.Empty(t, check(false))

	text, err := os.ReadFile(golden)
	require.NoError(t, err)
	for _, other := range []string{
		strings.Replace(string(text), "Bind", "Evict", 1), string(text) + "more\n", string(text[:len(text)-1]), "",
	} {
		require.NoError(t, os.WriteFile(golden, []byte(other), 0o600))
		failed := check(false)
		require.Len(t, failed, 1)
		assert.Contains(t, failed[0], "but the machines now decide")
	}
}

// churn is a log of a cluster of 1,000 pods, each of which changes once a round, 100 to a step.
func churn(t testing.TB, rounds int) []byte {
	return logOf(t, model.DefaultSettings(), func(c *cluster) {
		var facts []store.Fact
		for i := range rounds * 1000 {
			pod := bystander(i % 1000)
			pod.Created += store.Seconds(i)
			if facts = append(facts, pod); len(facts) == 100 {
				c.put(facts...)
				facts = nil
			}
		}
	})
}

func TestMemoryFollowsTheClusterAndNotTheLog(t *testing.T) {
	log := churn(t, 30)
	heap := map[int]uint64{}
	steps := 0
	_, err := Play(bytes.NewReader(log), Options{OnStep: func(*LoggedStep) error {
		if steps++; steps == 30 || steps == 300 {
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			heap[steps] = stats.HeapAlloc
		}
		return nil
	}})
	require.NoError(t, err)
	require.Len(t, heap, 2)
	assert.Less(t, heap[300], heap[30]+uint64(len(log))/10)
	runtime.KeepAlive(log)
}

func FuzzPlay(f *testing.F) {
	fixture, err := os.ReadFile("testdata/format-1.jsonl")
	require.NoError(f, err)
	f.Add(fixture)
	f.Add(installLog(f))
	f.Fuzz(func(t *testing.T, log []byte) {
		var first, second strings.Builder
		if err := Transcript(&first, bytes.NewReader(log)); err != nil {
			require.Regexp(t, `^(line \d+: |the log is empty)`, err.Error())
			return
		}
		require.NoError(t, Transcript(&second, iotest.HalfReader(bytes.NewReader(log))))
		require.Equal(t, first.String(), second.String())
	})
}
