package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/yaml"

	"github.com/berth/berth/cmd/berth/internal/report"
	"github.com/berth/berth/store"
)

const sampleDump = "testdata/explain/cluster.yaml"

// printed is how a read-only command ended.
type printed struct {
	code     int
	out, err string
}

func printedBy(t *testing.T, stdin io.Reader, args ...string) printed {
	t.Helper()
	var out, errOut bytes.Buffer
	code := execute(context.Background(), args, genericiooptions.IOStreams{In: stdin, Out: &out, ErrOut: &errOut})
	require.NotContains(t, out.String()+errOut.String(), "SECRET-MUST-NOT-LEAK")
	return printed{code: code, out: out.String(), err: errOut.String()}
}

func (p printed) report(t *testing.T) report.Report {
	t.Helper()
	var r report.Report
	require.NoError(t, json.Unmarshal([]byte(p.out), &r), p.err)
	return r
}

func (p printed) subjects(t *testing.T) (names []string) {
	for _, op := range p.report(t).Operations {
		names = append(names, op.Subject.Name)
	}
	return names
}

// sampleObjects returns the sample dump without some kinds.
func sampleObjects(t *testing.T, without ...string) []unstructured.Unstructured {
	text, err := os.ReadFile(sampleDump)
	require.NoError(t, err)
	var list unstructured.UnstructuredList
	require.NoError(t, yaml.Unmarshal(text, &list))
	return slices.DeleteFunc(list.Items, func(o unstructured.Unstructured) bool { return slices.Contains(without, o.GetKind()) })
}

func dumpOf(t *testing.T, objects []unstructured.Unstructured) io.Reader {
	text, err := json.Marshal(map[string]any{"kind": "List", "items": objects})
	require.NoError(t, err)
	return bytes.NewReader(text)
}

func TestExplainPutsTheCauseFirstAndNamesWhatDecides(t *testing.T) {
	p := printedBy(t, nil, "explain", "-f", sampleDump, "addon/redis")
	assert.Equal(t, 1, p.code)
	assert.Empty(t, p.err)
	assert.Regexp(t, `(?s)^Pod install-redis-addon-x7k2p [^\n]*anti-affinity[^\n]*\n\n`+
		`  Blocked  Addon redis .*InheritedControllerRule\n  Harm     Operation stuck\n`+
		`  Waits    for pod .* to get a node \(12m so far\)\n`+
		`  Chain    Addon redis\n.*Job kb-system/install-redis-addon\n.*Pod install-redis-addon-x7k2p\n`+
		`  Nodes    2 of 3 nodes: .*n1 \(kubeblocks-n1\)\n +n2 \(kubeblocks-n2\)\n +n3 .*pool=db:NoSchedule.*`+
		`  Origin   .*Helm value.*  Verdict  The berth daemon repairs this`, p.out)
	assert.NotContains(t, p.out, "\x1b")
}

func TestExplainAsJSONAndYAML(t *testing.T) {
	asJSON, asYAML := printedBy(t, nil, "explain", "-f", sampleDump, "-o", "json"), printedBy(t, nil, "explain", "-f", sampleDump, "-oyaml")
	assert.Equal(t, []int{1, 1}, []int{asJSON.code, asYAML.code})
	converted, err := yaml.YAMLToJSON([]byte(asYAML.out))
	require.NoError(t, err)
	assert.JSONEq(t, asJSON.out, string(converted))

	// Scripts rely on these names, so they are spelled out here.
	for _, field := range []string{
		`"time": "2026-03-01T09:12:00Z"`, `"blocked": 2`, `"operations": [`, `"subject": {`, `"object": {`, `"machine": "addon-install"`,
		`"state": "Blocked"`, `"pod": "orders-db-0"`, `"started": "2026-03-01T09:00:00Z"`, `"blocked": true`, `"cause": `, `"chain": [`,
		`"reason": "InheritedControllerRule"`, `"reason": "InsufficientResources"`, `"nodes": [`, `"reasons": [`, `"summary": `, `"count": 2`,
		`"examples": [`, `"detail": "kubeblocks-n1"`, `"origin": `, `"verdict": "Repair"`, `"verdict": "Manual"`, `"advice": `,
		`"harm": "OperationStuck"`,
	} {
		assert.Contains(t, asJSON.out, field)
	}
}

func TestExplainSelectsByName(t *testing.T) {
	for selection, want := range map[string][]string{
		"":                                  {"redis", "orders"},
		"-n shop":                           {"redis", "orders"},
		"-n default":                        {"redis"},
		"addon/redis -n shop":               {"redis"},
		"job/install-redis-addon":           {"redis"},
		"po/install-redis-addon-x7k2p":      {"redis"},
		"cluster/orders":                    {"orders"},
		"Clusters orders":                   {"orders"},
		"cluster.apps.kubeblocks.io/orders": {"orders"},
		"its/orders-db":                     {"orders"},
		"pods/orders-db-0 -n default -A":    {"orders"},
	} {
		p := printedBy(t, nil, append([]string{"explain", "-f", sampleDump, "-o", "json"}, strings.Fields(selection)...)...)
		assert.Equal(t, want, p.subjects(t), selection)
		assert.Equal(t, 1, p.code, selection)
	}
}

func TestExplainSaysThatAnObjectIsHealthy(t *testing.T) {
	p := printedBy(t, nil, "explain", "-f", sampleDump, "cluster/books")
	assert.Equal(t, printed{out: "Cluster default/books is as its spec asks. Running and Ready: books-db-0 on n2.\n"}, p)

	p = printedBy(t, nil, "explain", "-f", sampleDump, "pod/books-db-0")
	assert.Zero(t, p.code)
	assert.Regexp(t, `is running on node n2\.\nNode n2 does not match its node affinity \(disk In ssd\), but that is only a preference`, p.out)

	objects := sampleObjects(t)
	objects[1].SetLabels(map[string]string{"disk": "ssd"})
	assert.NotContains(t, printedBy(t, dumpOf(t, objects), "explain", "-f", "-", "pod/books-db-0").out, "preference")
}

func TestExplainHintsAtOtherNamespaces(t *testing.T) {
	objects := slices.DeleteFunc(sampleObjects(t), func(o unstructured.Unstructured) bool { return strings.Contains(o.GetName(), "redis") })
	assert.Equal(t, printed{out: "Nothing is blocked in the namespace default.\n1 operation is blocked in other namespaces; -A shows all.\n"},
		printedBy(t, dumpOf(t, objects), "explain", "-f", "-", "-n", "default"))
}

func TestExplainTakesTheDaemonsSettings(t *testing.T) {
	op := printedBy(t, nil, "explain", "-f", sampleDump, "addon/redis", "--disable", "place", "-o", "json").report(t).Operations[0]
	assert.Equal(t, []string{"Manual", "RepairDisabled"}, []string{op.Verdict, op.Refusal})
}

func TestExplainRejectsBadInput(t *testing.T) {
	for args, want := range map[string]string{
		"-f " + sampleDump + " cluster/absent":        `there is no Cluster "absent" in the files`,
		"-f " + sampleDump + " cluster/orders -n web": `in the namespace "web" in the files; try -n shop`,
		"-f " + sampleDump + " deployment/x":          "use one of addon, backup,",
		"-f " + sampleDump + " orders":                "is not KIND/NAME",
		"-f " + sampleDump + " cluster/shop/orders":   "a namespace goes in -n",
		"-f " + sampleDump + " more.yaml":             "its own --dump",
		"-f " + sampleDump + " -o wide":               "use json or yaml",
		sampleDump:                                    "put --dump before it",
		"-f absent.yaml":                              "absent.yaml",
		"-f -":                                        "no object that berth reads",
	} {
		p := printedBy(t, strings.NewReader("{apiVersion: v1, kind: Secret, metadata: {name: x}}"), strings.Fields("explain "+args)...)
		assert.Equal(t, 2, p.code, args)
		assert.Empty(t, p.out, args)
		assert.Contains(t, p.err, want, args)
	}
}

func TestAPartialDumpGetsNoVerdictAndACommand(t *testing.T) {
	for _, kind := range []string{"Node", "Job", "PersistentVolumeClaim", "StorageClass", "InstanceSet"} {
		subject := "cluster/orders"
		if kind == "Job" {
			subject = "addon/redis"
		}
		p := printedBy(t, dumpOf(t, sampleObjects(t, kind)), "explain", "-f", "-", subject, "-o", "json")
		r := p.report(t)
		assert.Equal(t, 1, p.code, kind)
		require.Len(t, r.Operations, 1, kind)
		assert.Equal(t, "Undecided", r.Operations[0].Verdict, kind)
		assert.Empty(t, r.Operations[0].Commands, kind)
		require.NotNil(t, r.Missing, kind)
		assert.Contains(t, r.Missing.Kinds, store.Kind(kind))
		assert.Equal(t, "berth dump > dump.yaml", r.Missing.Command)
	}
	assert.Nil(t, printedBy(t, nil, "explain", "-f", sampleDump, "-o", "json").report(t).Missing)
	assert.Regexp(t, `(?s)berth cannot tell.\s+berth was not shown every Pod.*hold no Pod\..*\n  berth dump `,
		printedBy(t, dumpOf(t, sampleObjects(t, "Pod")), "explain", "-f", "-").out)
}

func TestAnUnreadablePodIsNotTakenForAllClear(t *testing.T) {
	objects := sampleObjects(t)
	for _, object := range objects {
		if uid := object.GetUID(); uid == "pod-redis" || uid == "pod-orders" {
			object.Object["spec"] = "pasted over"
		}
	}
	p := printedBy(t, dumpOf(t, objects), "explain", "-f", "-")
	assert.Equal(t, 2, strings.Count(p.out, "berth was not shown every Pod, so this may be wrong."), "the owners seem to have no pod")
	assert.Equal(t, 2, strings.Count(p.err, "Warning: standard input"))
	assert.Equal(t, 1, p.code)

	ownerless := slices.DeleteFunc(objects, func(o unstructured.Unstructured) bool { return o.GetKind() != "Pod" && o.GetKind() != "Node" })
	p = printedBy(t, dumpOf(t, ownerless), "explain", "-f", "-")
	assert.Contains(t, p.out, "Nothing is blocked, as far as berth was shown.")
	assert.Equal(t, 2, p.code)
}

func TestFiveThousandNodesFitAScreen(t *testing.T) {
	objects := sampleObjects(t)
	for i := range 4997 {
		node := objects[1].DeepCopy()
		node.SetName(fmt.Sprint("node-", i))
		taints := []any{map[string]any{"key": fmt.Sprint("team-", i%50), "effect": "NoSchedule"}}
		require.NoError(t, unstructured.SetNestedSlice(node.Object, taints, "spec", "taints"))
		objects = append(objects, *node)
	}
	p := printedBy(t, dumpOf(t, objects), "explain", "-f", "-", "cluster/orders")
	assert.Contains(t, p.out, "100 of 5000")
	assert.LessOrEqual(t, strings.Count(p.out, "\n"), 24, p.out)
}

func TestClusterTextCannotDriveTheTerminal(t *testing.T) {
	const hostile = "\x1b]0;x\a\u009b2J\u202e\U000e0001\r\nforged\t"
	objects := sampleObjects(t)
	for i := range objects {
		if name := objects[i].GetName(); name == "n3" || name == "orders-db-0" {
			objects[i].SetName(name + hostile)
		}
	}
	for _, args := range []string{"explain", "explain -o json", "explain -o yaml", "status -o wide"} {
		p := printedBy(t, dumpOf(t, objects), strings.Fields(args+" -f -")...)
		assert.Contains(t, p.out, "forged", args)
		assert.NotRegexp(t, "[\x1b\a\u009b\u202e\r\t]|\nforged", p.out+p.err, args)
	}
}

func TestCompletionOffersKindsAndNames(t *testing.T) {
	for args, want := range map[string]string{
		"explain back":                                  "backup/\nbackuprepo/\n:6\n",
		"explain -f " + sampleDump + " cluster/":        "cluster/books\ncluster/orders\n:4\n",
		"explain -f " + sampleDump + " -n shop po o":    "orders-db-0\n:4\n",
		"status -f " + sampleDump + " -n shop addon/re": "addon/redis\n:4\n",
		"replay log --operation ops":                    "opsrequest/\n:6\n",
	} {
		assert.Equal(t, want, printedBy(t, nil, strings.Fields("__complete "+args)...).out, args)
	}
}

func TestADumpAndAManifestAreToldApart(t *testing.T) {
	const manifest = "testdata/check/restore.yaml"
	assert.Equal(t, printedBy(t, nil, "explain", "-f", sampleDump), printedBy(t, nil, "explain", "--dump", sampleDump))
	for args, want := range map[string]string{
		"explain --dump " + manifest:                       "this is a manifest, and not a dump",
		"status -f " + manifest:                            "this is a manifest, and not a dump",
		"check clusters --dump " + manifest:                "this is a manifest, and not a dump",
		"check -f " + sampleDump + " --dump " + sampleDump: "this is a dump of a cluster, and not a manifest",
	} {
		got := printedBy(t, nil, strings.Fields(args)...)
		assert.Equal(t, 2, got.code, args)
		assert.Contains(t, got.err, want, args)
	}
}
