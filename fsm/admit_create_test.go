package fsm_test

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// aboutToRestore has old on n1 and n2, a repository that every node can mount, and the Cluster new with old's rule.
// As it stands, both of its replicas would go to n3.
func aboutToRestore(t *testing.T) *scenario {
	s := backedUp(t, "local", "n1", "n2")
	s.networkRepo()
	get[*store.Backup](s, "nightly").HasVolumes = true
	cluster := s.addCluster("new", 2, apartFrom("old"))
	cluster.Restoring, cluster.Phase = map[string]store.Key{"db": nightly}, ""
	cluster.Parts[0].Spec = &store.PartSpec{Claims: []store.ClaimTemplate{{Name: "data", ClaimSpec: newClaim(home, "", "local").ClaimSpec}}}
	s.remove(get[*store.Component](s, "new-db"))
	cluster.Parts[0].Spec.Definition = "db"
	s.add(&store.ComponentDefinition{Meta: meta("", "db")})
	return s
}

func admitCluster(s *scenario) admission {
	return s.admit(model.Review{Cluster: unstored[*store.Cluster](s, "new")})
}

// withLocalRepo needs the restore pods to share n1, and gives them volumes that the database pods can take from there.
func withLocalRepo(s *scenario) {
	s.provision(newClaim(home, "repo", "local"), "n1")
	get[*store.Cluster](s, "new").Parts[0].Spec.Claims[0].Class = "network"
}

func TestAdmissionRenamesANewCluster(t *testing.T) {
	s := aboutToRestore(t)
	cluster := unstored[*store.Cluster](s, "new")
	a := s.admit(model.Review{Cluster: cluster})
	require.Equal(t, []string{"write SelectorsRenamed"}, a.told, a.says)
	assert.Equal(t, []model.Edit{{Path: renamedAt, From: "old", To: "new"}}, a.mutation.Edits)
	assert.Contains(t, a.reads, model.Read{Key: nightly})

	cluster.Policies[0].Policy = apartFrom("new")
	assert.Empty(t, s.admit(model.Review{Cluster: cluster}).told, "a second time")

	s.add(cluster)
	s.remove(get[*store.Backup](s, "nightly"))
	assert.Equal(t, a.mutation, s.update(apartFrom("old"), model.Review{Renamed: a.mutation.Renamed}).mutation)
}

func TestAdmissionSaysWhatARenamedClusterStillNeeds(t *testing.T) {
	s := aboutToRestore(t)
	withLocalRepo(s)
	assert.Equal(t, []string{"write SelectorsRenamed", "finding SiblingDeadlock"}, admitCluster(s).told)

	s = aboutToRestore(t)
	withLocalRepo(s)
	s.settings.DryRun = true
	assert.Contains(t, admitCluster(s).told, "dry-run DryRun")
}

func TestAdmissionDoesNotRename(t *testing.T) {
	const together = "finding StaleSelector"
	cases := map[string]withheld{
		"with no good end": {func(s *scenario) { s.provision(newClaim(home, "repo", "local"), "n1") }, "finding PodAntiAffinity"},
		"if the end needs a repair that is off": {func(s *scenario) {
			withLocalRepo(s)
			s.settings.Disabled = []model.Repair{model.Place}
		}, "finding PodAntiAffinity"},
		"a rule that the Backup lacks": {func(s *scenario) {
			get[*store.Backup](s, "nightly").Policies, get[*store.Cluster](s, "new").Parts[0].Replicas = nil, 1
		}, ""},
		"with no Backup": {func(s *scenario) { s.remove(get[*store.Backup](s, "nightly")) }, "finding BackupUnusable"},
		"with no restore": {func(s *scenario) {
			get[*store.Cluster](s, "new").Restoring, get[*store.Cluster](s, "new").Parts[0].Replicas = nil, 1
		}, ""},
		"an ignored Cluster": {func(s *scenario) { get[*store.Cluster](s, "new").Ignored = true }, "refusal Ignored, " + together},
	}
	forbidden := controls(model.Rewrite, home)
	for name, c := range forbidden {
		if c.told != "" {
			forbidden[name] = withheld{c.change, c.told + ", " + together}
		}
	}
	maps.Copy(cases, forbidden)
	variants(t, aboutToRestore, cases, leftAlone(admitCluster))
}

func TestAdmissionLeavesACreationThatWillBeRejected(t *testing.T) {
	s := aboutToRestore(t)
	taken := get[*store.Cluster](s, "new")
	assert.Equal(t, admission{reads: []model.Read{{Key: store.KeyOf(taken)}}}, s.admit(model.Review{Cluster: clone(taken)}))
}

func TestAdmissionReadsNoNameThatCannotExist(t *testing.T) {
	s := aboutToRestore(t)
	get[*store.Cluster](s, "new").Restoring["db"] = store.Key{Kind: store.KindBackup, Namespace: home, Name: "a/b"}
	a := admitCluster(s)
	assert.Equal(t, []string{"finding BackupUnusable"}, a.told)
	assert.Empty(t, a.reads)
}

func TestAdmissionWarnsOfARequest(t *testing.T) {
	restoreBy := func(s *scenario) *store.Request {
		// KubeBlocks up to 0.9 renames nothing itself.
		source := unstored[*store.Cluster](s, "new")
		source.Parts[0].Spec.MergesPolicies, source.Restoring = true, nil
		get[*store.Backup](s, "nightly").Cluster = source
		return &store.Request{Meta: store.Meta{Namespace: home, Name: "r"}, Type: "Restore", Cluster: "new", Backup: &nightly}
	}
	s := aboutToRestore(t)
	request := restoreBy(s)
	a := s.admit(model.Review{Request: request})
	assert.Nil(t, a.mutation)
	assert.Equal(t, []string{"finding StaleSelector", "finding InheritedSelector"}, a.told)
	assert.Contains(t, a.says, "The webhook will rename")

	s.settings.Disabled = []model.Repair{model.Rewrite}
	assert.Equal(t, []string{"finding StaleSelector"}, s.admit(model.Review{Request: request}).told)

	request.Type = "Restart"
	assert.Equal(t, admission{}, s.admit(model.Review{Request: request}), "a type that berth does not foresee")
}
