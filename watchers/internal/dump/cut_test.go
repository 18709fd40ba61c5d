package dump

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers/internal/convert"
)

// blockList is written as kubectl writes, with the kind last.
const blockList = `apiVersion: v1
items:
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      note: |
        items:
        - not an item
    name: n1

# a comment
- apiVersion: v1
  kind: Pod
  metadata:
    name: p
  spec:
    nodeName: n1
kind: List
`

func TestNoCutOfAListPassesForWhole(t *testing.T) {
	for _, whole := range []string{blockList, listJSON} {
		for length := len("apiVersion: v"); length < len(strings.TrimSpace(whole)); length++ {
			if dump, err := readText(whole[:length]); err == nil {
				require.Error(t, dump.Incomplete, whole[:length])
				require.True(t, dump.CutShort)
			}
		}
	}
}

func TestSignsOfACutWhereNothingClosesTheFile(t *testing.T) {
	const served = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: p\n  uid: u\n  creationTimestamp: '2026-01-01T00:00:00Z'\n"
	const node = "{apiVersion: v1, kind: Node, metadata: {name: n, uid: u, creationTimestamp: '2026-01-01T00:00:00Z'}}"
	for end, want := range map[string]string{
		"apiVersion: v1\n":                                        "was cut off",
		"apiVersion: v1\nkind: Pod\n":                             "was cut off",
		"apiVersion: batch/v1\nkind: Job\nmetadata:\n  name: j\n": "was cut off",
		"apiVersion: v1\nkind: ConfigM":                           "ends in the middle of a line",
		served:                                                    "was cut off",
		served + "status:\n  phase: Pen":                          "ends in the middle of a line",
		served + "status:\n  phase: Pending\n":                    "",
		served + "status: {phase: Pending}":                       "",
	} {
		asItem := "apiVersion: v1\nkind: List\nitems:\n- " + node + "\n- " + strings.TrimRight(strings.ReplaceAll(end, "\n", "\n  "), " ")
		for _, text := range []string{"---\n" + node + "\n---\n" + end, asItem} {
			dump, err := readText(text)
			require.NoError(t, err)
			if want == "" {
				require.NoError(t, dump.Incomplete, text)
			} else {
				require.ErrorContains(t, dump.Incomplete, want, text)
			}
		}
	}
}

func TestADumpWhosePodsAreAllMalformedIsIncomplete(t *testing.T) {
	const malformed = "{apiVersion: v1, kind: Pod, metadata: {name: bad}, spec: 1}\n---\n"
	dump, err := readText(malformed + nodeYAML)
	require.NoError(t, err)
	require.ErrorContains(t, dump.Incomplete, "every pod in standard input was left out")

	dump, err = readText(malformed + podYAML)
	require.NoError(t, err)
	require.NoError(t, dump.Incomplete)
}

func TestFilesThatDisagreeGetOneWarning(t *testing.T) {
	t.Chdir(t.TempDir())
	at := func(version string) string {
		versioned := strings.NewReplacer("metadata:\n", "metadata:\n  resourceVersion: '"+version+"'\n")
		return versioned.Replace(nodeYAML + "---\n" + podYAML)
	}
	for name, text := range map[string]string{"early.yaml": at("9"), "copy.yaml": at("9"), "late.yaml": at("10")} {
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
	dump, err := Read(convert.New(nil), []string{"late.yaml", "early.yaml"}, nil)
	require.NoError(t, err)
	require.Len(t, dump.Warnings, 1)
	assert.Contains(t, dump.Warnings[0], `early.yaml and late.yaml disagree: they hold "Node n1" at different versions`)

	dump, err = Read(convert.New(nil), []string{"copy.yaml", "early.yaml"}, nil)
	require.NoError(t, err)
	assert.Empty(t, dump.Warnings)
}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	taken := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	// Each of these is something else to YAML unless it is quoted.
	const labelled = `{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "1e3", "labels": {"1": "0o14", "n": "2026-01-01"}}}`
	contents := Contents{
		Taken: taken, Objects: [][]byte{[]byte(labelled), []byte(nodeJSON), []byte(podJSON)},
		Forbidden: map[store.Kind]error{store.KindJob: errors.New("forbidden")},
	}
	for _, asJSON := range []bool{false, true} {
		var out strings.Builder
		require.NoError(t, Write(&out, contents, asJSON))
		assert.Equal(t, asJSON, json.Valid([]byte(out.String())))
		dump, err := readText(out.String())
		require.NoError(t, err)
		assert.Equal(t, &store.Namespace{Meta: store.Meta{Name: "1e3"}, Labels: "1=0o14,n=2026-01-01"}, dump.Facts[0])
		assert.Equal(t, nodeAndPod, dump.Facts[1:])
		assert.Empty(t, dump.Warnings)
		assert.Equal(t, taken, dump.Newest)
		assert.Equal(t, []store.Kind{store.KindJob}, dump.Forbidden)
		assert.Contains(t, dump.Listed, store.KindClaim)
	}
}
