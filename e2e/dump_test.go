package e2e_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/watchers"
)

func TestADumpGivesTheLiveVerdictsAndHoldsNoSecret(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{})
	l.Clusters.Create(l.RestoredCluster("new", backupBesideItsSource(l), kb.Parallel))
	pod := l.WaitUnschedulable(lab.RestorePods("new"))
	_, err := l.Client.CoreV1().Events(pod.Namespace).Create(t.Context(), &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Name: "mount"},
		InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Type:           corev1.EventTypeWarning, Reason: "FailedMount", LastTimestamp: metav1.Now(),
		Message: `MountVolume.SetUp failed for volume "repo" : mount -o password=` + lab.Password,
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	l.Settle()
	whole, err := os.ReadFile(l.Dump())
	require.NoError(t, err)
	require.Contains(t, string(whole), lab.Password, "kubectl's dump holds it")

	operations := func(args ...string) []map[string]any {
		var report struct{ Operations []map[string]any }
		require.NoError(t, json.Unmarshal([]byte(requireExit(t, l, 1, append(args, "-o", "json")...)), &report))
		return report.Operations
	}
	for _, format := range []string{"yaml", "json"} {
		dumped := requireExit(t, l, 0, "dump", "-o", format)
		assert.NotContains(t, dumped, lab.Password)
		assert.Regexp(t, `MountVolume.SetUp failed for volume \\?"repo`, dumped)
		path := filepath.Join(t.TempDir(), "dump."+format)
		require.NoError(t, os.WriteFile(path, []byte(dumped), 0o600))

		fromDump := operations("explain", "-f", path)
		assert.Equal(t, operations("explain", "-A"), fromDump)
		assert.Equal(t, "Repair", fromDump[0]["verdict"])

		cluster, err := watchers.New(l.Config, watchers.Options{})
		require.NoError(t, err)
		live, _, err := cluster.ReadAll(t.Context())
		require.NoError(t, err)
		read, err := watchers.NewConverter(nil).ReadDump([]string{path}, nil)
		require.NoError(t, err)
		assert.ElementsMatch(t, live, read.Facts)
	}
}
