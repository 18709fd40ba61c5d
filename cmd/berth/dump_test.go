package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestADumpExplainsAsTheClusterDoes(t *testing.T) {
	server := serveSample(t, forbidsNothing)
	for _, args := range []string{"dump", "dump -A -o json"} {
		dumped := server.run(args)
		require.Equal(t, printed{out: dumped.out}, dumped)
		live, fromDump := server.run("explain -A -o json"), printedBy(t, strings.NewReader(dumped.out), "explain", "-f", "-", "-o", "json")
		assert.Equal(t, printed{code: 1, out: fromDump.out}, fromDump)
		assert.Equal(t, live.report(t).Operations, fromDump.report(t).Operations)
	}
	assert.Contains(t, server.run("dump -n shop").err, "covers every namespace")
}

func TestAKindWithNoObjectsIsNotMissingFromADump(t *testing.T) {
	server := serveSample(t, forbidsNothing)
	server.objects = sampleObjects(t, "StorageClass")
	assert.Nil(t, printedBy(t, strings.NewReader(server.run("dump").out), "explain", "-f", "-", "-o", "json").report(t).Missing)
}

func TestADumpRemembersWhatItMayNotList(t *testing.T) {
	server := serveSample(t, func(resource, namespace string) bool { return resource != "nodes" && namespace != "shop" })
	dumped := server.run("dump")
	assert.Zero(t, dumped.code)
	assert.Contains(t, dumped.err, "may not list")
	live := server.run("explain -o json").report(t)
	fromDump := printedBy(t, strings.NewReader(dumped.out), "explain", "-f", "-", "-o", "json").report(t)
	assert.Equal(t, live.Operations, fromDump.Operations)
	assert.Equal(t, live.Missing, fromDump.Missing)

	refused := server.run("dump -A")
	assert.Equal(t, printed{code: 2, err: refused.err}, refused)
}

func TestACutDumpNeverExitsZero(t *testing.T) {
	whole := serveSample(t, forbidsNothing).run("dump").out
	for cut := 1; cut < 20; cut++ {
		for _, command := range []string{"explain", "status"} {
			p := printedBy(t, strings.NewReader(whole[:len(whole)*cut/20]), command, "-f", "-")
			require.NotZero(t, p.code, cut)
			assert.NotContains(t, p.out, "Nothing is blocked")
		}
	}
	lastLineLost := strings.TrimSuffix(whole, "kind: List\n")
	r := printedBy(t, strings.NewReader(lastLineLost), "explain", "-f", "-", "addon/redis", "-o", "json").report(t)
	assert.Equal(t, "Undecided", r.Operations[0].Verdict)
}

func TestADumpWithNoReadablePodNeverExitsZero(t *testing.T) {
	objects := sampleObjects(t)
	for _, object := range objects {
		if object.GetKind() == "Pod" {
			object.Object["spec"] = "pasted over"
		}
	}
	objects = slices.DeleteFunc(objects, func(o unstructured.Unstructured) bool { return o.GetKind() != "Pod" && o.GetKind() != "Node" })
	p := printedBy(t, dumpOf(t, objects), "explain", "-f", "-")
	assert.Equal(t, printed{code: 2, err: p.err}, p)
	assert.Contains(t, p.err, "every pod in standard input was left out")
}
