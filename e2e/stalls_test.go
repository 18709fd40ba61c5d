package e2e_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/sim"
)

// stall is an operation that does not get on, and that berth explains but does not repair.
type stall struct {
	// subject gets the Event, and is named as in "Cluster/new".
	subject, namespace, reason string
	mentions                   []string
}

// refuseAllPods also writes the quota's status, since the lab runs no quota controller.
func refuseAllPods(t *testing.T, l *lab.Lab, namespace string) {
	t.Helper()
	none, quotas := corev1.ResourceList{corev1.ResourcePods: resource.MustParse("0")}, l.Client.CoreV1().ResourceQuotas(namespace)
	quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Name: "no-pods"}, Spec: corev1.ResourceQuotaSpec{Hard: none}}
	quota, err := quotas.Create(t.Context(), quota, metav1.CreateOptions{})
	require.NoError(t, err)
	quota.Status = corev1.ResourceQuotaStatus{Hard: none, Used: none}
	_, err = quotas.UpdateStatus(t.Context(), quota, metav1.UpdateOptions{})
	require.NoError(t, err)
}

// silence does what the node controller does when a kubelet stops answering, short of evicting its pods.
func silence(l *lab.Lab, node string) {
	now := metav1.Now()
	l.Nodes.Edit(node, func(n *corev1.Node) {
		n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown, LastTransitionTime: now}}
	}, "status")
	l.Nodes.Edit(node, func(n *corev1.Node) {
		n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoSchedule})
	})
	for _, pod := range l.Pods.List("") {
		if pod.Spec.NodeName != node {
			continue
		}
		l.Pods.Edit(lab.Key(pod), func(p *corev1.Pod) {
			for i, condition := range p.Status.Conditions {
				if condition.Type == corev1.PodReady {
					p.Status.Conditions[i].Status, p.Status.Conditions[i].LastTransitionTime = corev1.ConditionFalse, now
				}
			}
		}, "status")
	}
}

func raiseStalls(t *testing.T, l *lab.Lab) []stall {
	t.Helper()
	l.CreateNamespace("shop")
	refuseAllPods(t, l, "shop")
	uncordon := cordon(l, "n1", "n2")
	l.RunCluster(lab.Replicated(spreadOut("cut-off", 1, sim.Local)))
	silence(l, "n3")
	uncordon()

	l.Clusters.Create(spreadOut("shop/refused", 1, sim.Network))

	misspelt := &kb.Backup{ObjectMeta: lab.Meta("nihgtly")}
	copied := spreadOut("copy", 1, sim.Network)
	copied.Annotations = map[string]string{kb.AnnotationRestore: `{"db":{"name":"nihgtly","namespace":"default"}}`}
	l.Clusters.Create(copied)
	l.Ops.Create(lab.RestoreRequest("restore", "unborn", misspelt))

	l.RunCluster(spreadOut("busy", 2, sim.Network))
	startStuckScaling(l, "busy")
	behind := lab.ScaleOut("behind", "busy", "busy-db-0", "")
	behind.Spec.Force = false
	l.Ops.Create(behind)

	return []stall{
		{"OpsRequest/behind", "default", "Queued", []string{"OpsRequest grow", "busy-db-2"}},
		{"OpsRequest/restore", "default", "RequestFailed", []string{"nihgtly"}},
		{"Cluster/copy", "default", "BackupUnusable", []string{"nihgtly", "does not exist"}},
		{"Cluster/cut-off", "default", "NodeNotReady", []string{"cut-off-db-0", "n3", "only copy"}},
		{"Cluster/refused", "shop", "PodNotCreated", []string{"exceeded quota", "no-pods"}},
	}
}

// explainStall returns what `berth explain` says of a stall, which must be blocked.
func explainStall(t *testing.T, l *lab.Lab, s stall, flags ...string) explanation {
	t.Helper()
	printed := requireExit(t, l, 1, append([]string{"explain", s.subject, "--namespace", s.namespace, "-o", "json"}, flags...)...)
	var report struct{ Operations []explanation }
	require.NoError(t, json.Unmarshal([]byte(printed), &report), printed)
	i := slices.IndexFunc(report.Operations, func(e explanation) bool { return e.Blocked && e.Reason == s.reason })
	require.GreaterOrEqual(t, i, 0, "%s is not blocked by %s:\n%s", s.subject, s.reason, printed)
	for _, words := range s.mentions {
		assert.Contains(t, printed, words, s.subject)
	}
	return report.Operations[i]
}

// berth waits a minute before it calls some of these stalled, so they share a lab.
func TestRolesStallsAreExplainedAlikeByTheDaemonExplainAndADump(t *testing.T) {
	t.Parallel()
	l := rolesLab(t, 3)
	stalls := raiseStalls(t, l)

	b := l.StartBerth()

	for _, s := range stalls {
		t.Log(waitWarning(t, l, s.subject, s.reason, s.mentions...).Message)
	}
	dump := filepath.Join(t.TempDir(), "dump.yaml")
	require.NoError(t, os.WriteFile(dump, []byte(requireExit(t, l, 0, "dump")), 0o600))
	for _, s := range stalls {
		assert.Equal(t, explainStall(t, l, s), explainStall(t, l, s, "-f", dump), s.subject)
	}
	assert.Empty(t, written(b))

	t.Log("the commands show what they are said to")
	printed := func(s stall) string { return runCommands(t, l, explainStall(t, l, s)) }
	assert.Contains(t, printed(stalls[1]), "Failed")
	assert.Contains(t, printed(stalls[2]), "No resources found")
	assert.Contains(t, printed(stalls[4]), "exceeded quota")
	ahead, _ := shell(t, l, explainStall(t, l, stalls[0]).Commands[0]) // berth explain exits 1.
	assert.Contains(t, ahead, `"cancel":true`)
}
