package main

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/genericiooptions"
)

func TestStatusHasARowAnOperation(t *testing.T) {
	p := printedBy(t, nil, "status", "-f", sampleDump)
	assert.Equal(t, `NAMESPACE   KIND      NAME     STATE     POD                         NODE     AGE   `+
		`REASON                    HARM             WAITS FOR
<none>      Addon     redis    Blocked   install-redis-addon-x7k2p   <none>   12m   InheritedControllerRule   OperationStuck   `+
		`pod install-redis-addon-x7k2p to get a node (12m so far)
shop        Cluster   orders   Refused   orders-db-0                 <none>   12m   InsufficientResources     OperationStuck   `+
		"pod orders-db-0 to get a node (12m so far)\n", p.out)
	assert.Contains(t, p.err, "Refused means that berth has no safe repair")

	assert.Regexp(t,
		`^KIND .* REASON +HARM +TYPE +ATTEMPTS +VERDICT +REFUSAL +CAUSE +WAITS FOR\nAddon .* addon-install +0 +Repair +<none> +Pod`,
		printedBy(t, nil, "status", "-f", sampleDump, "-n", "default", "-o", "wide").out)

	asJSON := printedBy(t, nil, "status", "-f", sampleDump, "-o", "json")
	assert.Zero(t, asJSON.code)
	assert.Equal(t, []string{"redis", "orders"}, asJSON.subjects(t))

	assert.Equal(t, printed{err: "No operations.\n"}, printedBy(t, nil, "status", "-f", sampleDump, "cluster/books"))
	assert.Equal(t, 2, printedBy(t, nil, "status", "-f", sampleDump, "--watch").code)
}

func TestStatusWatchFollowsAnOperationToItsEnd(t *testing.T) {
	for format, stateOf := range map[string]func(line string) string{
		"": func(line string) string { return strings.Fields(line)[2] },
		"json": func(line string) string {
			var row struct{ State string }
			assert.NoError(t, json.Unmarshal([]byte(line), &row))
			return row.State
		},
	} {
		server := serveSample(t, forbidsNothing)
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		reader, writer := io.Pipe()
		code := make(chan int, 1)
		go func() {
			defer writer.Close()
			code <- execute(ctx, []string{"status", "-w", "-n", "default", "-o", format, "--kubeconfig", server.kubeconfig},
				genericiooptions.IOStreams{Out: writer, ErrOut: io.Discard})
		}()
		rows := bufio.NewScanner(reader)
		expect := func(state string) {
			require.True(t, rows.Scan(), "no row for %s", state)
			require.Equal(t, state, stateOf(rows.Text()))
		}
		if format == "" {
			expect("STATE")
		}
		expect("Blocked")

		pod := server.objects[slices.IndexFunc(server.objects, func(o unstructured.Unstructured) bool { return o.GetUID() == "pod-redis" })]
		for _, step := range [][2]string{{"Pending", "Scheduled"}, {"Running", "Running"}, {"Succeeded", "Done"}} {
			pod = *pod.DeepCopy()
			require.NoError(t, unstructured.SetNestedField(pod.Object, "n1", "spec", "nodeName"))
			pod.Object["status"] = map[string]any{"phase": step[0], "conditions": []any{
				map[string]any{"type": "PodScheduled", "status": "True", "lastTransitionTime": time.Now().Format(time.RFC3339)},
			}}
			server.podUpdates <- pod
			expect(step[1])
		}
		cancel()
		assert.False(t, rows.Scan(), rows.Text())
		assert.Zero(t, <-code)
	}
}

func TestStatusWatchGivesUpOnAKindThatItMayNotList(t *testing.T) {
	p := serveSample(t, func(resource, _ string) bool { return resource == "nodes" }).run("status --watch")
	assert.Equal(t, 2, p.code)
	assert.Contains(t, p.err, "cannot list and watch every Node")
}
