package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/berth/berth/cmd/berth/internal/report"
	"github.com/berth/berth/fsm"
)

func (p printed) outcome(t *testing.T) (outcome report.WaitReport) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(p.out), &outcome), p.err)
	return outcome
}

func TestWaitSucceedsOnObservedPods(t *testing.T) {
	server := serveSample(t, forbidsNothing)
	assert.Equal(t, printed{out: "Cluster default/books is as its spec asks. Running and Ready: books-db-0 on n2.\n"},
		server.run("wait cluster/books -n default"))

	outcome := server.run("wait cluster books -n default -o json").outcome(t)
	assert.Equal(t, fsm.WaitSucceeded, outcome.Result)
	assert.Equal(t, []report.PodOnNode{{Name: "books-db-0", Node: "n2"}}, outcome.Pods)
}

func TestWaitExplainsWhatNeedsAPerson(t *testing.T) {
	server := serveSample(t, forbidsNothing)
	p := server.run("wait cluster/orders --blocked-for 0s")
	assert.Equal(t, 1, p.code)
	assert.Regexp(t, `(?s)InsufficientResources.*Cluster shop/orders is blocked, and needs a person`, p.out)

	p = server.run("wait addon/redis --blocked-for 0s --timeout 1ms -o json")
	assert.Equal(t, 1, p.code)
	assert.Equal(t, fsm.WaitTimedOut, p.outcome(t).Result, "a repair needs no person")
	assert.Contains(t, p.err, "The berth daemon repairs this")
}

func TestWaitRefusesBadArguments(t *testing.T) {
	server := serveSample(t, forbidsNothing)
	for args, cause := range map[string]string{
		"wait": "accepts between 1 and 2", "wait cluster/books": "try -n default", "wait orders": "is not KIND/NAME",
		"wait cluster/orders --timeout -1s": "cannot be negative", "wait cluster/orders --timeout 5": "missing unit",
	} {
		p := server.run(args)
		assert.Equal(t, 2, p.code, args)
		assert.Contains(t, p.err, cause, args)
	}
}

func TestWaitIsNotFooledByThePhaseOfACluster(t *testing.T) {
	for name, forbids := range map[string]func(resource, namespace string) bool{
		"watching":                     forbidsNothing,
		"with rights in one namespace": func(_, namespace string) bool { return namespace != "default" },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := serveSample(t, forbids)
			var ready any
			server.edit("pod-books", func(pod *unstructured.Unstructured) {
				ready, pod.Object["status"] = pod.Object["status"], map[string]any{"phase": "Pending"}
				pod.Object["metadata"].(map[string]any)["creationTimestamp"] = "2999-01-01T00:00:00Z" // so that it is never overdue
			})
			progress, writer := io.Pipe()
			var out bytes.Buffer
			code := make(chan int, 1)
			go func() {
				defer writer.Close()
				args := []string{"wait", "cluster/books", "-n", "default", "--timeout", "2m", "--kubeconfig", server.kubeconfig}
				code <- execute(t.Context(), args, genericiooptions.IOStreams{Out: &out, ErrOut: writer})
			}()
			lines := bufio.NewScanner(progress)
			require.True(t, lines.Scan())
			assert.Contains(t, lines.Text(), "pod books-db-0 to start")

			running := server.edit("pod-books", func(pod *unstructured.Unstructured) { pod.Object["status"] = ready })
			go func() {
				select {
				case server.podUpdates <- running:
				case <-t.Context().Done():
				}
			}()
			_, _ = io.Copy(io.Discard, progress)
			assert.Zero(t, <-code)
			assert.Contains(t, out.String(), "books-db-0 on n2")
		})
	}
}
