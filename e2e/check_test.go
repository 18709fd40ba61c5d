package e2e_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/sim"
	"github.com/berth/berth/watchers"
)

func saved(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "saved.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// asReader returns the flag for a user who has the rights that berth cannot do without, less those on one resource.
func asReader(t *testing.T, l *lab.Lab, without string) string {
	t.Helper()
	named, rbac := metav1.ObjectMeta{Name: "reader-without-" + without}, l.Client.RbacV1()
	role := &rbacv1.ClusterRole{ObjectMeta: named}
	for _, right := range watchers.Rights() {
		if right.Resource != without {
			role.Rules = append(role.Rules,
				rbacv1.PolicyRule{Verbs: []string{right.Verb}, APIGroups: []string{right.Group}, Resources: []string{right.Resource}})
		}
	}
	_, err := rbac.ClusterRoles().Create(t.Context(), role, metav1.CreateOptions{})
	require.NoError(t, err)
	_, err = rbac.ClusterRoleBindings().Create(t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: named, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: named.Name},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: named.Name}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	l.Eventually("the rights are in force", func() bool { return l.Command("status", "--as="+named.Name).ExitCode == 0 })
	return "--as=" + named.Name
}

func TestRolesCheckForeseesARestoreAndADrain(t *testing.T) {
	t.Parallel()
	l := rolesLab(t, 3)
	l.RunRepo(lab.ObjectStorage)
	source := l.RunCluster(lab.Replicated(spreadOut("old", 2, sim.Local)))
	standby := l.WaitRole("old", lab.Secondary)
	assert.Contains(t, requireExit(t, l, 1, "check", "backups"), "no Completed Backup")
	restored := l.RestoredCluster("new", l.RunBackup("nightly", source), kb.Parallel)
	requireExit(t, l, 0, "check", "backups")
	text, err := yaml.Marshal(restored)
	require.NoError(t, err)
	manifest := saved(t, "# Kept in Git.\napiVersion: apps.kubeblocks.io/v1\nkind: Cluster\n"+string(text))

	t.Log("the same answer live, from a dump, and under a role from before berth read definitions")
	live := requireExit(t, l, 1, "check", "-f", manifest)
	assert.Contains(t, live, "ends with replicas together")
	assert.NotContains(t, live, lab.Password)
	assert.Equal(t, live, requireExit(t, l, 1, "check", "-f", manifest, "--dump", saved(t, requireExit(t, l, 0, "dump"))))
	assert.Contains(t, requireExit(t, l, 1, "check", "-f", manifest, asReader(t, l, "definitions")), "ends with replicas together")
	assert.Contains(t, requireExit(t, l, 1, "check", "backups", asReader(t, l, "persistentvolumes")), "cannot be told")

	t.Log("the corrected manifest does end well")
	fixed := l.Command("check", "-f", manifest, "--fix").Stdout
	assert.Contains(t, fixed, "# Kept in Git.")
	requireExit(t, l, 0, "check", "-f", saved(t, fixed))
	l.Apply(fixed)
	requireRestored(t, l, "new")
	assert.NotEqual(t, l.NodeOf("new-db-0"), l.NodeOf("new-db-1"))
	assert.Contains(t, requireExit(t, l, 0, "check", "-f", saved(t, fixed)), "No pod needs a node")
	l.Clusters.Delete("new")
	l.Eventually("the copy is gone", func() bool { return l.Clusters.Find("new") == nil && len(l.DatabasePods("new")) == 0 })

	t.Log("the moves clear the standby's node")
	node := "node/" + standby.Spec.NodeName
	assert.Contains(t, requireExit(t, l, 1, "check", node), "allow-single-copy")
	l.Nodes.Create(sim.Node("n4", "zone-1"))
	var drain struct{ Moves []struct{ Command string } }
	require.NoError(t, json.Unmarshal([]byte(requireExit(t, l, 1, "check", node, "-o", "json")), &drain))
	require.Len(t, drain.Moves, 2)
	for _, move := range drain.Moves {
		runInShell(t, l, move.Command)
	}
	assert.NotEqual(t, standby.Spec.NodeName, l.NodeOf(standby.Name))
	assert.Contains(t, requireExit(t, l, 0, "check", node), "no replica")
}
