package e2e_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/lab"
)

// shell runs a command that berth printed, as a person who pastes it would. They agree to the plan of a move.
func shell(t *testing.T, l *lab.Lab, command string) (output string, err error) {
	t.Helper()
	berth, err := lab.Binary()
	require.NoError(t, err)
	if strings.HasPrefix(command, "berth move ") {
		command += " --yes"
	}
	sh := exec.CommandContext(t.Context(), "sh", "-c", command)
	sh.Env = append(os.Environ(), "KUBECONFIG="+l.Kubeconfig, "KUBECACHEDIR="+filepath.Join(l.Dir, "kubectl"),
		"PATH="+filepath.Dir(berth)+string(filepath.ListSeparator)+os.Getenv("PATH"))
	printed, err := sh.CombinedOutput()
	return string(printed), err
}

// runInShell is shell for a command that must succeed.
func runInShell(t *testing.T, l *lab.Lab, command string) string {
	t.Helper()
	output, err := shell(t, l, command)
	require.NoError(t, err, "%s\n%s", command, output)
	return output
}

// followAdvice runs the command that an Event ends with.
func followAdvice(t *testing.T, l *lab.Lab, event *corev1.Event) {
	t.Helper()
	_, command, found := strings.Cut(event.Message, " Run: ")
	require.True(t, found, "the Event gives no command: %s", event.Message)
	runInShell(t, l, command)
}

// explanation is what `berth explain -o json` says of one operation.
type explanation struct {
	Blocked                  bool
	Reason, Verdict, Refusal string
	Commands                 []string
}

// explainLive returns the one operation of an object that has a cause.
func explainLive(t *testing.T, l *lab.Lab, object string) explanation {
	t.Helper()
	result := l.Command("explain", object, "-o", "json")
	var report struct{ Operations []explanation }
	require.NoError(t, json.Unmarshal([]byte(result.Stdout), &report), result.Stderr)
	found := slices.DeleteFunc(report.Operations, func(e explanation) bool { return e.Reason == "" })
	require.Len(t, found, 1, result.Stdout)
	assert.Equal(t, map[bool]int{false: 0, true: 1}[found[0].Blocked], result.ExitCode)
	return found[0]
}

// followExplanation runs the commands that `berth explain` prints for a cause.
func followExplanation(t *testing.T, l *lab.Lab, object, reason string) {
	t.Helper()
	explained := explainLive(t, l, object)
	require.Equal(t, reason, explained.Reason)
	runCommands(t, l, explained)
}

func runCommands(t *testing.T, l *lab.Lab, explained explanation) (output string) {
	t.Helper()
	require.NotEmpty(t, explained.Commands, explained.Reason)
	for _, command := range explained.Commands {
		output += runInShell(t, l, command)
	}
	return output
}

// waitWarning returns berth's Warning about an object, which must mention each of some words.
func waitWarning(t *testing.T, l *lab.Lab, object, reason string, mentions ...string) *corev1.Event {
	t.Helper()
	event := l.WaitEvent(object, reason)
	assert.Equal(t, corev1.EventTypeWarning, event.Type, event.Message)
	for _, words := range mentions {
		assert.Contains(t, event.Message, words)
	}
	return event
}

func requireNoWrites(t *testing.T, l *lab.Lab, b *lab.Berth) {
	t.Helper()
	l.Settle()
	require.Empty(t, written(b))
}

// written describes each write that berth tried, as in "delete pods default/a-db-0: 200".
func written(b *lab.Berth) []string {
	var writes []string
	for _, request := range b.Repairs() {
		writes = append(writes, request.String())
	}
	return writes
}

// targetsOf names the objects of an action's accepted requests.
func targetsOf(b *lab.Berth, action string) []string {
	var names []string
	for _, request := range b.Did(action) {
		names = append(names, request.Name)
	}
	return names
}

// requireSwitchedOff runs berth without one repair, which each of some objects needs.
func requireSwitchedOff(t *testing.T, l *lab.Lab, repair string, objects ...string) {
	t.Helper()
	b := l.StartBerth("--disable", repair)
	for _, object := range objects {
		waitWarning(t, l, object, "RepairDisabled", repair)
	}
	requireNoWrites(t, l, b)
	b.Stop()
}

// runClusters starts Clusters side by side, and waits until all are Running.
func runClusters(l *lab.Lab, clusters ...*kb.Cluster) {
	for _, cluster := range clusters {
		l.Clusters.Create(cluster)
	}
	for _, cluster := range clusters {
		l.Clusters.WaitPhase(lab.Key(cluster), kb.Running)
	}
}

// spreadOut is a Database with one replica on a node.
func spreadOut(key string, replicas int32, class string) *kb.Cluster {
	return lab.Database(key, replicas, class, lab.OneReplicaPerNode(lab.Meta(key).Name))
}

func cordon(l *lab.Lab, nodes ...string) (undo func()) {
	setCordoned(l, true, nodes...)
	return func() { setCordoned(l, false, nodes...) }
}

func setCordoned(l *lab.Lab, cordoned bool, nodes ...string) {
	for _, node := range nodes {
		l.Nodes.Edit(node, func(n *corev1.Node) { n.Spec.Unschedulable = cordoned })
	}
}

func dedicate(l *lab.Lab, to string, nodes ...string) {
	for _, node := range nodes {
		l.Nodes.Edit(node, func(n *corev1.Node) {
			n.Spec.Taints = []corev1.Taint{{Key: "dedicated", Value: to, Effect: corev1.TaintEffectNoSchedule}}
		})
	}
}

// waitPodStuck returns the Unschedulable pod of a name.
func waitPodStuck(l *lab.Lab, name string) *corev1.Pod {
	return l.WaitUnschedulable(kb.LabelPodName + "=" + name + "," + kb.LabelManagedBy + "=kubeblocks")
}

// requireAllStuck is RequireStuck for several pods, at the price of one.
func requireAllStuck(t *testing.T, l *lab.Lab, pods ...*corev1.Pod) {
	t.Helper()
	l.Settle()
	for _, pod := range pods {
		now := l.Pods.Get(lab.Key(pod))
		require.Equal(t, pod.UID, now.UID, pod.Name)
		require.Empty(t, now.Spec.NodeName, pod.Name)
	}
}
