package replay

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

func ofAddon(name string) Selector {
	return func(_ *store.Snapshot, _ model.ID, subject store.Key) bool { return subject.Name == name }
}

// requireFaithfulCut cuts out the install of redis, and judges the excerpt by replaying it, whatever it says of itself.
func requireFaithfulCut(t *testing.T, log []byte) []byte {
	excerpt, err := Cut(bytes.NewReader(log), ofAddon("redis"), Options{})
	require.NoError(t, err)
	own := func(log []byte) []string {
		outlines, _ := played(t, log)
		return slices.DeleteFunc(outlines, func(line string) bool { return !strings.HasPrefix(line, "Job kb-system/install-redis") })
	}
	require.NotEmpty(t, own(log))
	assert.Equal(t, own(log), own(excerpt.Log))
	assert.True(t, excerpt.Faithful)
	return excerpt.Log
}

func TestCutKeepsOnlyWhatAnOperationRead(t *testing.T) {
	cut := requireFaithfulCut(t, logOf(t, model.DefaultSettings(), func(c *cluster) {
		for i := range 50 {
			c.put(bystander(i))
		}
		c.install("mysql")
		c.install("redis")
		c.install("kafka")
	}))
	for _, other := range []string{"web-", "mysql", "kafka"} {
		assert.NotContains(t, string(cut), other)
	}
}

func TestCutKeepsBystandersThatDecidedTheNode(t *testing.T) {
	cut := requireFaithfulCut(t, logOf(t, model.DefaultSettings(), func(c *cluster) {
		heavy := bystander(0)
		heavy.Node, heavy.Spec.Requests.CPU = "n1", 3900
		c.put(heavy)
		c.install("redis")
	}))
	assert.Contains(t, string(cut), "web-0")
}

func TestCutGoesThroughCheckpoints(t *testing.T) {
	path := filepath.Join(t.TempDir(), "events.log")
	recordRun(t, RecorderOptions{Path: path, MaxBytes: 1, Keep: 100}, func(c *cluster) {
		c.install("mysql")
		pod := c.stick("redis")
		binding := c.awaitBinding(pod)
		for i := range 60 {
			c.put(bystander(i % 2))
		}
		c.finish(pod, binding)
	})
	logs := logsAt(t, path)
	requireFaithfulCut(t, slices.Concat(logs...))

	late := slices.IndexFunc(logs, func(log []byte) bool { return bytes.Contains(log, []byte(`"text":"bind pod install-redis`)) })
	require.Positive(t, late, "a file begins while the binding is in flight")
	requireFaithfulCut(t, slices.Concat(logs[late:]...))
}

func TestCutSaysWhenOtherOperationsMattered(t *testing.T) {
	settings := model.DefaultSettings()
	settings.RepairsPerMinute = 1
	log := logOf(t, settings, func(c *cluster) {
		c.install("mysql")
		c.install("redis")
	})
	excerpt, err := Cut(bytes.NewReader(log), ofAddon("redis"), Options{})
	require.NoError(t, err)
	assert.False(t, excerpt.Faithful)

	_, err = Cut(bytes.NewReader(log), ofAddon("absent"), Options{})
	assert.ErrorIs(t, err, ErrNoOperation)
}
