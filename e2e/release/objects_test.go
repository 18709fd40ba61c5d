package release_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/sim"
	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers"
)

func TestStoredDumpsOpenWhole(t *testing.T) {
	t.Parallel()
	for _, path := range find(t, releases+"/*/dump.yaml") {
		dump, err := watchers.NewConverter(labels.Everything()).ReadDump([]string{path}, nil)
		require.NoError(t, err)
		assert.Empty(t, dump.Warnings, path)
		require.NoError(t, dump.Incomplete, path)
		released := readPromises(t, filepath.Join(filepath.Dir(path), "dump.txt"))
		assert.Empty(t, broken(released, describeDump(t, path)), path)

		withoutRoles := tempFile(t, bytes.ReplaceAll(read(t, path), []byte(kb.LabelRole), []byte("forgotten")))
		assert.NotEmpty(t, broken(released, describeDump(t, withoutRoles)))
	}
}

// describeDump lists the replicas that berth finds on each node of a dump.
func describeDump(t *testing.T, path string) promises {
	t.Helper()
	berth, described := berthWith(t, strings.NewReplacer("$DUMP", path)), promises{}
	for _, node := range lab.Nodes(4) {
		var report struct {
			Replicas []struct{ Namespace, Name, Role, Volume string }
		}
		result := berth("check node/" + node.Name + " --dump $DUMP -o json")
		require.NoError(t, json.Unmarshal([]byte(result.Stdout), &report), result.Stderr)
		for _, replica := range report.Replicas {
			described.Insert(fmt.Sprintf("node %s has %+v", node.Name, replica))
		}
	}
	return described
}

// Release aa68f3c moved a replica by scale-out, which left a request and an offline instance behind.
func TestWhatAnEarlierMoveLeftIsRecognised(t *testing.T) {
	t.Parallel()
	const path = releases + "/aa68f3c/dump.yaml"
	dump, err := watchers.NewConverter(labels.Everything()).ReadDump([]string{path}, nil)
	require.NoError(t, err)
	var moves []string
	for request := range store.All[*store.Request](store.New(dump.Facts...).Snapshot()) {
		if request.MadeFor == store.ForMove {
			moves = append(moves, request.Moves)
		}
	}
	require.Len(t, moves, 1)
	assert.Regexp(t, `^n\d/moved-db-\d$`, moves[0])

	explained := berthWith(t, strings.NewReplacer())("explain cluster/moved -f " + path)
	assert.Contains(t, explained.Stdout, "OfflineInstancesAtRisk")
	assert.Contains(t, explained.Stdout, filepath.Base(moves[0]))
}

// The annotation holds digests of the rules, so to parse it is not enough.
func TestStoredRenamingsAreStillKept(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{})
	l.StopKubeBlocks()
	l.Clusters.Create(lab.Database("admitted", 1, sim.Network, lab.OneReplicaPerNode("admitted")))
	l.StartAdmitting()
	applyRuleOf := func(cluster string) *kb.SchedulingPolicy {
		return l.Clusters.Edit("admitted", func(c *kb.Cluster) {
			c.Spec.ComponentSpecs[0].SchedulingPolicy = lab.OneReplicaPerNode(cluster)
		}).Spec.ComponentSpecs[0].SchedulingPolicy
	}
	require.Equal(t, lab.OneReplicaPerNode("old"), applyRuleOf("old"), "the control")
	applyRuleOf("admitted")

	for _, path := range find(t, releases+"/*/renamed.json") {
		l.Clusters.Annotate("admitted", annotationRenamed, string(read(t, path)))
		assert.Equal(t, lab.OneReplicaPerNode("admitted"), applyRuleOf("old"), path)
	}
}

const annotationRenamed = "berth/renamed"

// recordRenaming has the webhook rename the rule of a restore.
func recordRenaming(t *testing.T, l *lab.Lab, backup *kb.Backup) {
	admitted := l.Clusters.Create(l.RestoredCluster("admitted", backup, kb.Parallel))
	require.NotEmpty(t, admitted.Annotations[annotationRenamed])
	save(t, "renamed.json", []byte(admitted.Annotations[annotationRenamed]))
	l.Clusters.WaitPhase("admitted", kb.Running)
}

// recordDump has berth move a replica, and dumps what that leaves.
func recordDump(t *testing.T, l *lab.Lab) {
	l.DefineReplicated()
	l.RunCluster(lab.Replicated(lab.Database("moved", 2, sim.Local, lab.OneReplicaPerNode("moved"))))
	moved := l.Command("move", "pod/"+l.WaitRole("moved", lab.Secondary).Name, "--yes")
	require.Zero(t, moved.ExitCode, "%+v", moved)
	l.Settle()
	save(t, "dump.yaml", []byte(l.Command("dump").Stdout))
	savePromises(t, "dump", describeDump(t, filepath.Join(releases, *record, "dump.yaml")))
}
