package main

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/cmd/berth/internal/report"
	"github.com/berth/berth/fsm"
)

const checkedCluster, checkedRestore = "testdata/check/cluster.yaml", "testdata/check/restore.yaml"

func checked(t *testing.T, stdin string, args ...string) printed {
	t.Helper()
	return printedBy(t, strings.NewReader(stdin), append([]string{"check", "--dump", checkedCluster}, args...)...)
}

func textOf(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

// The manual's test holds their text.
func TestCheckExitCodes(t *testing.T) {
	for args, code := range map[string]int{"backups": 0, "node/n3": 0, "node/n1": 1, "node n1": 1, "-f " + checkedRestore: 1} {
		assert.Equal(t, code, checked(t, "", strings.Fields(args)...).code, args)
		p := checked(t, "", strings.Fields(args+" -o json")...)
		var found struct{ Ending fsm.Ending }
		require.NoError(t, json.Unmarshal([]byte(p.out), &found), p.err)
		assert.Equal(t, code == 0, found.Ending == fsm.EndsWell, args)
	}
}

func TestCheckFixPrintsTheManifestAlone(t *testing.T) {
	const other = "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: notes}\ndata: {app.kubernetes.io/instance: orders}\n"
	written := textOf(t, checkedRestore) + other
	p := checked(t, written, "-f", "-", "--fix")
	assert.Equal(t, 1, p.code)
	assert.Equal(t, strings.Replace(written, "instance: orders  #", "instance: copy  #", 1), p.out)
	assert.Contains(t, p.err, "Renamed orders to copy")
	assert.Contains(t, p.err, "ConfigMap notes")

	again := checked(t, p.out, "-f", "-", "--fix")
	assert.Equal(t, 0, again.code, again.err)
	assert.Equal(t, p.out, again.out)
}

const rebuildRequest = `apiVersion: operations.kubeblocks.io/v1alpha1
kind: OpsRequest
metadata: {generateName: rebuild-}
spec:
  type: RebuildInstance
  clusterName: orders
  force: yes
  rebuildFrom: [{componentName: db, inPlace: true, instances: [{name: orders-db-1, targetNodeName: n3}]}]
`

func TestCheckGivesEachObjectItsEndingInJSON(t *testing.T) {
	ofPrimary := strings.Replace(rebuildRequest, "db-1", "db-0", 1)
	p := checked(t, rebuildRequest+"---\n"+ofPrimary, "-f", "-", "-f", checkedRestore, "-n", "shop", "-o", "json")
	assert.Equal(t, 1, p.code, p.err)
	var found report.ManifestCheck
	require.NoError(t, json.Unmarshal([]byte(p.out), &found))
	require.Len(t, found.Objects, 3)
	assert.Equal(t, []fsm.Ending{fsm.RisksData, fsm.EndsWell, fsm.RisksData, fsm.EndsTogether},
		[]fsm.Ending{found.Ending, found.Objects[0].Ending, found.Objects[1].Ending, found.Objects[2].Ending})
	assert.Equal(t, "standard input, line 10", found.Objects[1].Place)
	assert.Equal(t, []report.NodeNote{{Name: "n3"}}, found.Objects[0].Pods[0].Nodes[0].Examples)
}

func TestCheckNeverQuotesAPassword(t *testing.T) {
	const password = `"name": "nightly", "connectionPassword": "SECRET-MUST-NOT-LEAK"`
	written := strings.Replace(textOf(t, checkedRestore), `"name": "nightly"`, password, 1)
	assert.Equal(t, 1, checked(t, written, "-f", "-", "-o", "json").code)
	assert.Contains(t, checked(t, strings.Replace(written, "}}'", "'", 1), "-f", "-").out, "not the JSON that KubeBlocks expects")
}

func TestCheckCannotTellFromADumpThatLacksAKind(t *testing.T) {
	for _, kind := range []string{"Node", "Backup", "StorageClass"} {
		dump := strings.ReplaceAll(textOf(t, checkedCluster), "kind: "+kind+"\n", "kind: Other\n")
		for _, args := range [][]string{{"-f", checkedRestore}, {"backups"}} {
			p := printedBy(t, strings.NewReader(dump), append([]string{"check", "--dump", "-"}, args...)...)
			assert.Equal(t, 1, p.code, p.err)
			assert.Contains(t, p.out, "cannot be told")
			assert.Contains(t, p.out, "kinds: "+kind)
		}
	}
}

func TestCheckRefusesBadInput(t *testing.T) {
	restore := textOf(t, checkedRestore)
	for wanted, p := range map[string]printed{
		"say what to check":        checked(t, ""),
		"put -f before it":         checked(t, "", "restore.yaml"),
		"go with -f":               checked(t, "", "backups", "--fix"),
		"give either":              checked(t, "", "backups", "-f", checkedRestore),
		`there is no node "n9"`:    checked(t, "", "node/n9"),
		"nothing to check":         checked(t, "apiVersion: postgresql.cnpg.io/v1\nkind: Cluster\nmetadata: {name: a}\n", "-f", "-"),
		"no OpsRequest of the":     checked(t, strings.Replace(rebuildRequest, "RebuildInstance", "Restart", 1), "-f", "-"),
		"holds no KubeBlocks":      checked(t, "", "-f", "-"),
		"--namespace says":         checked(t, restore, "-f", "-", "-n", "other"),
		"value of the wrong type":  checked(t, strings.Replace(restore, "replicas: 2", "replicas: two", 1), "-f", "-"),
		"has no metadata.name":     checked(t, strings.Replace(restore, "  name: copy\n", "", 1), "-f", "-"),
		"metadata.name may hold":   checked(t, strings.Replace(restore, "name: copy", "name: My Copy", 1), "-f", "-"),
		"needs a spec.type":        checked(t, restore+"---\n"+strings.Replace(rebuildRequest, "RebuildInstance", "rebuild", 1), "-f", "-"),
		"the kind is not":          checked(t, restore+"---\n"+strings.Replace(restore, "kind: Cluster", "kind: cluster", 1), "-f", "-"),
		"both be standard input":   checked(t, "", "-f", "-", "--dump", "-"),
		"no such file":             checked(t, "", "-f", "absent.yaml"),
		`there is no repair "all"`: checked(t, restore, "-f", "-", "--disable", "all"),
	} {
		assert.Equal(t, 2, p.code, wanted)
		assert.Contains(t, p.err, wanted)
		assert.Empty(t, p.out, wanted)
	}
}

func TestAnItemWithNoKindIsNamed(t *testing.T) {
	const item = `{"apiVersion": "v1", "metadata": {"namespace": "shop", "name": "stray"}}`
	const node = `{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n9"}}`
	for form, list := range map[string]string{
		"JSON":      `{"apiVersion": "v1", "kind": "List", "items": [` + node + "," + item + "]}",
		"YAML":      "apiVersion: v1\nitems:\n- " + node + "\n- " + item + "\nkind: List\n",
		"flow YAML": "apiVersion: v1\nkind: List\nitems: [" + node + "," + item + "]\n",
	} {
		for _, p := range []printed{
			checked(t, list, "-f", "-"), checked(t, list, "backups", "--dump", "-"), printedBy(t, strings.NewReader(list), "explain", "-f", "-"),
		} {
			assert.Regexp(t, `item 2: .* no kind .*\(it is named shop/stray\)`, p.err, form)
		}
	}
}
