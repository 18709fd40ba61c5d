package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth/berth/cmd/berth/internal/report"
	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/replay"
	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers"
)

// sampleLog records the repair of the sample dump's addon, one step a minute from 09:13.
func sampleLog(t *testing.T) string {
	dump, err := watchers.NewConverter(labels.Set{"app.kubernetes.io/name": "kubeblocks"}.AsSelector()).ReadDump([]string{sampleDump}, nil)
	require.NoError(t, err)
	var log bytes.Buffer
	engine, writer, now := fsm.New(model.DefaultSettings()), replay.NewWriter(&log, model.DefaultSettings(), "test"), dump.Newest
	step := func(in model.Input) []model.Decision {
		now = now.Add(time.Minute)
		in.Now, in.Mode = now, model.Acting
		return writer.Step(engine, in)
	}
	var first model.Input
	for _, f := range dump.Facts {
		first.Changes = append(first.Changes, store.Put(f))
	}
	for _, d := range step(first) {
		if d.Action == nil {
			continue
		}
		step(model.Input{Results: []model.Result{{Serial: d.Action.Serial, Outcome: model.Written, Charged: true}}})
		for _, phase := range []corev1.PodPhase{corev1.PodRunning, corev1.PodSucceeded} {
			pod := *engine.Snapshot().Get(d.Action.Object.Key).(*store.Pod)
			pod.Node, pod.Phase, pod.Started, pod.Unschedulable = d.Action.Node, phase, true, false
			step(model.Input{Changes: []store.Change{store.Put(&pod)}})
		}
	}
	require.NoError(t, writer.Flush())
	return log.String()
}

func replayed(t *testing.T, log, args string) printed {
	return printedBy(t, strings.NewReader(log), strings.Fields("replay - "+args)...)
}

func TestReplayPrintsATimelineAnOperation(t *testing.T) {
	log := sampleLog(t)
	p := replayed(t, log, "")
	assert.Zero(t, p.code)
	assert.Empty(t, p.err)
	assert.Regexp(
		t,
		`(?s)^Addon redis \(Job install-redis-addon\), 2026-03-01 UTC\n  09:13:00.000  line \d+  state   Waiting.*state   Blocked.*`+
			`action  bind pod install-redis-addon-x7k2p to node n1\n  09:14:00.000  line \d+  result  Written\n.*`+
			`state   Done[^\n]*\n\nCluster shop/orders .*InsufficientResources`,
		p.out,
	)

	assert.NotContains(t, replayed(t, log, "--operation cluster/orders").out, "redis")
	assert.NotContains(t, replayed(t, log, "--operation pod/install-redis-addon-x7k2p").out, "orders")
	assert.NotContains(t, replayed(t, log, "-n default").out, "orders")

	var line output
	require.NoError(t, json.Unmarshal([]byte(replayed(t, log, "--operation addon/redis -o json").out), &line))
	assert.Equal(t, "Done", line.Timeline.Events[len(line.Timeline.Events)-1].Code)
}

func TestReplayExplainsAMoment(t *testing.T) {
	log := sampleLog(t)
	early := replayed(t, log, "--operation addon/redis --until 2026-03-01T10:13:00+01:00")
	assert.Zero(t, early.code)
	assert.Regexp(t, `(?s)action  bind.*At line \d+, 2026-03-01T09:13:00Z:\n\nPod install-redis.*n1 \(kubeblocks-n1\)`, early.out)
	assert.NotContains(t, early.out, "Written")
	assert.Contains(t, replayed(t, log, "--operation addon/redis --until 9999").out, "Addon redis is Enabling")
	assert.Contains(t, replayed(t, log, "--until 9999 -o json").out, "\n"+`{"explanation":{"time":"2026-03-01T09:16:00Z","blocked":1,`)
}

func TestReplayVerifies(t *testing.T) {
	log := sampleLog(t)
	same := replayed(t, log, "--verify")
	assert.Zero(t, same.code)
	assert.Contains(t, same.out, "decide as recorded (steps: 4,")

	other := strings.Replace(log, `"verb":"Bind"`, `"verb":"Evict"`, 1)
	differs := replayed(t, other, "--verify")
	assert.Equal(t, 1, differs.code)
	assert.Regexp(t, `line \d+.*\n  recorded: .*Evict.*\n  replayed: .*Bind`, differs.out)
	assert.Regexp(t, `^{"verification":{"same":false,.*"recorded":{.*"code":"Evict".*"replayed":{.*"code":"Bind"`,
		replayed(t, other, "--verify -o json").out)
	assert.Contains(t, replayed(t, other, "").err, "decide otherwise than was recorded")

	cut := replayed(t, log[:len(log)-10], "--verify")
	assert.Zero(t, cut.code)
	assert.Contains(t, cut.err, "Warning: standard input: line ")
}

func TestReplayComparesOnlyTheActionsOfFormatOne(t *testing.T) {
	otherState := strings.Replace(sampleLog(t), `"to":"Blocked"`, `"to":"Waiting"`, 1)
	require.Equal(t, 1, replayed(t, otherState, "--verify").code)

	formatOne := regexp.MustCompile(`"format":\d+`).ReplaceAllString(otherState, `"format":1`)
	same := replayed(t, formatOne, "--verify")
	assert.Zero(t, same.code)
	assert.Contains(t, same.out, "only its actions were compared")
	assert.Equal(t, 1, replayed(t, strings.Replace(formatOne, `"verb":"Bind"`, `"verb":"Evict"`, 1), "--verify").code)
}

// quietHours adds a tick at noon. The addon's repair ended at 09:16, and the Cluster's pod is still blocked.
const quietHours = `{"type":"step","time":"2026-03-01T12:00:00Z","mode":"acting"}` + "\n"

func TestReplaySinceKeepsTheOperationsThatWereOpen(t *testing.T) {
	log := sampleLog(t) + quietHours
	for since, hasAddon := range map[string]bool{
		"3h": true, "2h44m": true, "2h43m": false, "2026-03-01T09:16:00Z": true, "2026-03-01T10:17:00+01:00": false,
	} {
		for _, form := range []string{"", " --summary", " -o json"} {
			p := replayed(t, log, "--since "+since+form)
			assert.Zero(t, p.code, p.err)
			assert.Equal(t, hasAddon, strings.Contains(p.out, "redis"), since+form)
			assert.Contains(t, p.out, "orders", since+form)
		}
	}
}

func TestReplaySummarizesWhatBerthWroteAndWarned(t *testing.T) {
	log := sampleLog(t)
	p := replayed(t, log, "--summary")
	assert.Regexp(t, `^FIRST \(UTC\) +OPERATION +STATE +WRITES +WARNINGS\n`+
		`2026-03-01 09:13:00 +Addon redis \(Job install-redis-addon\) +Done +PodBound +InheritedControllerRule\n`+
		`2026-03-01 09:13:00 +Cluster shop/orders .* <none> +InsufficientResources\n$`, p.out)

	var line output
	require.NoError(t, json.Unmarshal([]byte(replayed(t, log+log, "--summary --operation addon/redis -o json").out), &line))
	assert.Equal(t, []report.ReasonCount{{Reason: "PodBound", Count: 2}}, line.Summary.Writes)

	unwarned := replayed(t, log, "--summary --operation cluster/orders --until 2026-03-01T09:13:00Z")
	assert.Empty(t, unwarned.out)
	assert.Contains(t, unwarned.err, "No operation in which berth wrote or warned")

	damaged := replayed(t, log+"garbage\n"+log, "--summary")
	assert.Equal(t, 2, damaged.code)
	assert.Equal(t, p.out, damaged.out)
}

func TestReplayCutsOneOperation(t *testing.T) {
	log, out := sampleLog(t), filepath.Join(t.TempDir(), "cut.jsonl")
	p := replayed(t, log, "--operation addon/redis --cut "+out)
	assert.Zero(t, p.code, p.err)
	assert.Contains(t, p.out, "gives the same decisions")
	cut, err := os.ReadFile(out)
	require.NoError(t, err)
	assert.NotContains(t, string(cut), "orders")
	assert.Zero(t, printedBy(t, nil, "replay", out, "--verify").code)
	assert.Contains(t, printedBy(t, nil, "replay", out).out, "state   Done")

	again := replayed(t, log, "--operation cluster/orders --cut "+out)
	assert.Equal(t, 2, again.code)
	assert.Contains(t, again.err, "file exists")
}

func TestReplayRejectsBadInput(t *testing.T) {
	log := sampleLog(t)
	for args, want := range map[string]string{
		"--operation addon/absent":               `no such operation: "addon/absent"`,
		"--operation redis":                      "is not KIND/NAME",
		"--until 09:13":                          "neither a line number nor a time",
		"--until 1":                              "no step as early",
		"--cut out":                              "--cut needs --operation",
		"--verify --operation addon/redis":       "goes with neither",
		"--since yesterday":                      "neither a positive duration",
		"--since -1h":                            "neither a positive duration",
		"--since 2026-03-02T00:00:00Z":           "no step as late",
		"--summary --since 2026-03-02T00:00:00Z": "no step as late",
		"--since 2026-03-01T09:15:00Z --until 2026-03-01T09:14:00Z": "is after --until",
		"--summary --verify": "go with neither",
		"another":            "takes one event log",
	} {
		p := replayed(t, log, args)
		assert.Equal(t, 2, p.code, args)
		assert.Contains(t, p.err, want, args)
	}
	damaged := replayed(t, log+"garbage\n"+log, "")
	assert.Equal(t, 2, damaged.code)
	assert.Regexp(t, `standard input: line \d+: not a record`, damaged.err)
	assert.Contains(t, damaged.out, "Cluster shop/orders", "what came before the damage is shown")
	assert.Contains(t, printedBy(t, nil, "replay", sampleDump).err, sampleDump+": line 1: not an event log")
}
