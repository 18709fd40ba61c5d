package dump

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers/internal/convert"
	"github.com/berth/berth/watchers/internal/facttest"
)

const (
	secret = facttest.Secret

	nodeYAML = "apiVersion: v1\nkind: Node\nmetadata:\n  name: n1\n"
	podYAML  = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: p\n  namespace: default\nspec:\n  nodeName: n1\n"
	nodeJSON = `{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n1"}}`
	podJSON  = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p", "namespace": "default"}, "spec": {"nodeName": "n1"}}`
	listYAML = "apiVersion: v1\nitems:\n- " + nodeJSON + "\n- " + podJSON + "\nkind: List\n"
	listJSON = `{"apiVersion": "v1", "items": [` + nodeJSON + ",\n" + podJSON + `], "kind": "List"}`
)

var nodeAndPod = []store.Fact{
	&store.Node{Meta: store.Meta{Name: "n1"}},
	&store.Pod{Meta: store.Meta{Namespace: "default", Name: "p"}, Node: "n1", Spec: &store.PodSpec{}},
}

func readText(text string) (*Dump, error) {
	return Read(convert.New(nil), []string{"-"}, strings.NewReader(text))
}

func utf16(order unicode.Endianness, text string) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
	return encoded
}

var soundDumps = map[string]string{
	"a YAML list":                listYAML,
	"as kubectl writes":          blockList,
	"as kubectl writes, in CRLF": strings.ReplaceAll(blockList, "\n", "\r\n"),
	"indented items":             "kind: List\nitems: # all\n\n  -\n    " + nodeJSON + "\n  - " + podJSON + "\n...\n",
	"a typed list in YAML":       nodeYAML + "---\napiVersion: v1\nitems:\n- {metadata: {name: p}, spec: {nodeName: n1}}\nkind: PodList\n",
	"a JSON list":                listJSON,
	"documents in any order":     "# saved\n---\n" + podYAML + "---\n---\n" + nodeYAML + "---\n",
	"concatenated JSON":          podJSON + "\n" + nodeJSON + nodeJSON,
	"JSON as documents":          podJSON + "\n---\n" + nodeJSON,
	"a bare array":               "[" + podJSON + "," + nodeJSON + "]",
	"typed lists": `{"apiVersion": "v1", "kind": "NodeList", "items": [{"metadata": {"name": "n1"}}]}
{"apiVersion": "v1", "kind": "PodList", "items": [{"metadata": {"name": "p", "namespace": "default"}, "spec": {"nodeName": "n1"}}]}`,
	"an empty list beside":    listYAML + "---\napiVersion: v1\nitems: []\nkind: List\n",
	"unknown kinds":           listYAML + "---\napiVersion: velero.io/v1\nkind: Backup\nspec: 1\n",
	"CRLF":                    strings.ReplaceAll(podYAML+"---\n"+nodeYAML, "\n", "\r\n"),
	"a byte-order mark":       "\ufeff" + listJSON,
	"UTF-16 from PowerShell":  utf16(unicode.LittleEndian, listYAML),
	"big-endian UTF-16":       utf16(unicode.BigEndian, listJSON),
	"a pod with no namespace": nodeYAML + "---\n" + strings.ReplaceAll(podYAML, "  namespace: default\n", ""),
	"a node with a namespace": nodeYAML + "  namespace: db\n---\n" + podYAML,
	"anchors from a YAML tool": "- {apiVersion: &v v1, kind: Node, metadata: {name: &n n1}}\n" +
		"- {apiVersion: *v, kind: Pod, metadata: {name: p}, spec: {nodeName: *n}}",
}

func TestEveryFormOfADumpGivesTheSameFacts(t *testing.T) {
	for name, text := range soundDumps {
		t.Run(name, func(t *testing.T) {
			dump, err := readText(text)
			require.NoError(t, err)
			assert.Equal(t, &Dump{Facts: nodeAndPod}, dump)
		})
	}
}

func TestFilesAndFolders(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "ticket/deep/empty"), 0o700))
	for name, text := range map[string]string{
		"ticket/nodes.YML": nodeYAML, "ticket/deep/pods.json": podJSON, "ticket/notes.txt": "{",
		"ticket/._nodes.yml": "\x00\x05", "pod.txt": podYAML, "bad.yaml": "a: [",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	require.NoError(t, os.Symlink("ticket", filepath.Join(dir, "link")))
	t.Chdir(dir)

	for _, paths := range [][]string{{"ticket"}, {"link"}, {"pod.txt", "ticket/nodes.YML"}, {"ticket/deep/", "-"}} {
		dump, err := Read(convert.New(nil), paths, strings.NewReader(nodeYAML))
		require.NoError(t, err)
		assert.Equal(t, &Dump{Facts: nodeAndPod}, dump, paths)
	}
	for path, cause := range map[string]string{
		"missing.yaml": "missing.yaml: no such file", "ticket/deep/empty": "holds no .yaml", ".": "bad.yaml: line 1",
	} {
		_, err := Read(convert.New(nil), []string{path}, nil)
		require.ErrorContains(t, err, cause)
	}
}

func TestTheLaterCopyOfAnObjectWins(t *testing.T) {
	older, newer := nodeYAML+"  resourceVersion: \"9\"\n", nodeYAML+"  resourceVersion: \"10\"\nspec: {unschedulable: true}\n"
	for _, text := range []string{older + "---\n" + newer, newer + "---\n" + older + "---\n" + nodeYAML} {
		dump, err := readText(text)
		require.NoError(t, err)
		assert.Equal(t, []store.Fact{&store.Node{Meta: store.Meta{Name: "n1"}, Cordoned: true}}, dump.Facts)
	}
}

func TestNewestIgnoresTimesThatLieAhead(t *testing.T) {
	dump, err := readText(nodeYAML + `  creationTimestamp: "2026-01-01T00:00:00Z"
  deletionTimestamp: "2030-01-01T00:00:00Z"
  annotations: {time: "2030-01-01T00:00:00Z"}
status:
  expiration: "2030-01-01T00:00:00Z"
  conditions: [{lastHeartbeatTime: 2026-01-02T03:00:00+03:00}]`)
	require.NoError(t, err)
	assert.Equal(t, time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC), dump.Newest)
}

func TestWhatIsLeftOutIsAWarning(t *testing.T) {
	for more, warning := range map[string]string{
		"- apiVersion: v1\n  kind: Pod\n  metadata: {name: bad}\n  spec: {containers: " + secret + "}": `line 7, item 1: ` +
			`left out, because "Pod default/bad" is malformed: the field spec.containers`,
		"apiVersion: v1\nkind: Pod\nmetadata: {name: bad, labels: {1: a}}": "a key that is not a string",
		"apiVersion: v1\nkind: Pod\n---\n" + nodeYAML:                      "no metadata",
		"{apiVersion: v1, kind: pod}":                                      "not one capitalised word",
		"password: " + secret:                                              "line 7: left out, because it has no kind",
		"- " + secret:                                                      "not an object",
		"apiVersion: v1\nitems: []":                                        "may have been cut short",
	} {
		dump, err := readText(listYAML + "---\n" + more)
		require.NoError(t, err)
		assert.Equal(t, nodeAndPod, dump.Facts)
		require.Len(t, dump.Warnings, 1)
		assert.Contains(t, dump.Warnings[0], warning)
		assert.NotContains(t, dump.Warnings[0], secret)
	}
}

var brokenDumps = map[string]struct{ text, want string }{
	"bad indentation": {
		nodeYAML + "---\na: " + secret + "\n  b: c\n", "standard input: line 7: not valid YAML: mapping values are not allowed",
	},
	"a fault after many items": {strings.Replace(blockList, "name: p", "name: p: "+secret, 1), "line 16: not valid YAML: mapping values"},
	"an item's unknown anchor": {strings.Replace(blockList, "name: p", "name: *"+secret, 1), "after item 1: not valid YAML"},
	"an open quote":            {nodeYAML + "  uid: \"" + secret, "line 5: not valid YAML"},
	"an unknown anchor":        {nodeYAML + "---\na: *" + secret, "document 2: not valid YAML"},
	"a wrong tag":              {"a: !!int " + secret, "document 1: not valid YAML"},
	"a list as a key":          {"? [" + secret + "]\n: a", "document 1: not valid YAML"},
	"colour codes":             {"a: \x1b[31m" + secret, "control characters are not allowed"},
	"lists joined with no ---": {listYAML + listYAML, `line 6: a key is repeated; if outputs were joined, put a line "---" between them`},
	"a table":                  {"NAME READY\n" + secret + " 1/1\n", "line 1: this is not a Kubernetes object"},
	"broken JSON":              {nodeJSON + "\n\n{\n\"a\": 1,\n\"b\": " + secret + "}", "line 5: not valid JSON"},
	"JSON cut short":           {listJSON[:len(listJSON)-30], "line 2: the JSON ends too soon"},
	"deep YAML":                {strings.Repeat("[", 300) + strings.Repeat("]", 300), "deeper than 200 levels"},
	"bottomless YAML":          {strings.Repeat("[", 20_000), "deeper than 200 levels"},
	"bottomless JSON":          {strings.Repeat(`{"a":`, 20_000), "deeper than 200 levels"},
	"runaway aliases": {
		"a: &a [x,x,x,x,x,x,x,x,x]\nb: &b [*a,*a,*a,*a,*a,*a,*a,*a]\nc: &c [*b,*b,*b,*b,*b,*b,*b,*b]\n" +
			"d: &d [*c,*c,*c,*c,*c,*c,*c,*c]\ne: [*d,*d,*d,*d,*d,*d,*d,*d]",
		"excessive aliasing",
	},
}

func TestABrokenFileGetsItsPlaceAndNoneOfItsContent(t *testing.T) {
	for name, test := range brokenDumps {
		t.Run(name, func(t *testing.T) {
			_, err := readText(test.text)
			require.ErrorContains(t, err, test.want)
			assert.NotContains(t, err.Error(), secret[:6])
		})
	}
}

func TestAFilePastTheLimitIsRefusedUnread(t *testing.T) {
	path := filepath.Join(t.TempDir(), "huge.yaml")
	require.NoError(t, os.WriteFile(path, nil, 0o600))
	require.NoError(t, os.Truncate(path, maxFileSize+1))
	_, err := Read(convert.New(nil), []string{path}, nil)
	require.ErrorContains(t, err, "huge.yaml: it is larger than 256 MiB")
}

func TestAFailedReadIsAnError(t *testing.T) {
	reader, writer := io.Pipe()
	writer.CloseWithError(io.ErrClosedPipe)
	_, err := Read(convert.New(nil), []string{"-"}, io.MultiReader(strings.NewReader(nodeYAML), reader))
	require.ErrorIs(t, err, io.ErrClosedPipe)
}

func FuzzDump(f *testing.F) {
	for _, text := range soundDumps {
		f.Add(text)
	}
	for _, broken := range brokenDumps {
		f.Add(broken.text[:min(len(broken.text), 1000)])
	}
	f.Add(`{apiVersion: apps.kubeblocks.io/v1, kind: Cluster, metadata: {name: x, annotations: {kubeblocks.io/ops-request: '[{}]'}},
  spec: {shardings: [{template: {instances: [{name: t, schedulingPolicy: {}}]}}]}}`)
	f.Add(`{apiVersion: workloads.kubeblocks.io/v1alpha1, kind: InstanceSet, metadata: {name: x},
  spec: {template: {spec: {containers: [{resources: {limits: {cpu: 1e3}}}]}}, instances: [{name: t, schedulingPolicy: {affinity: {}}}]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		dump, err := readText(text)
		if err != nil {
			require.ErrorContains(t, err, "standard input: ")
			return
		}
		for _, fact := range dump.Facts {
			facttest.RequireReplayable(t, fact)
		}
		store.New(dump.Facts...)
	})
}
