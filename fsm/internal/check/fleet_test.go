package check_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/check"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/store"
)

const day = 24 * 3600

// zoned puts the first nodes in the zones that some letters name. Volumes that are added later follow them.
func (w *world) zoned(letters string) {
	for i, letter := range letters {
		get[*store.Node](w, fmt.Sprint("n", i+1)).Labels[zone] = string(letter)
	}
}

// voting makes the engine one that needs a majority.
func (w *world) voting() {
	get[*store.ComponentDefinition](w, "engine").Service = store.Service{ServiceKind: "raft", ReadyHoldsData: true}
	get[*store.Workload](w, "a-db").VotingRoles = []string{"primary", "secondary"}
}

func (w *world) loose(class string, nodes ...string) {
	w.runningUnder(store.Policy{}, "a", class, nodes...)
}

func TestWhatOneFailureWouldCost(t *testing.T) {
	for name, test := range map[string]struct {
		zones string
		build func(w *world)
		// weak has the kinds, each with ! if its fix is proven.
		weak string
		says []string
	}{
		"well spread": {"abab", func(w *world) { w.running("a", "local", "n1", "n2") }, "", nil},
		"one zone":    {"aaaa", func(w *world) { w.running("a", "local", "n1", "n2") }, "", nil},
		"the only replica": {"abab", func(w *world) { w.loose("local", "n1") }, "LastCopyOnNode!",
			[]string{"node n1 would take the last copy", "raise replicas to 2", `"topologyKey":"kubernetes.io/hostname"`}},
		"the only replica, with no room for another": {"a", func(w *world) { w.loose("local", "n1") }, "LastCopyOnNode Unmovable",
			[]string{"not proven to fit"}},
		"both on one disk": {"aaaa", func(w *world) { w.loose("local", "n1", "n1") }, "LastCopyOnNode!",
			[]string{"berth move pod/a-db-1 --namespace=shop"}},
		"both on one node, on network volumes": {"aaa", func(w *world) { w.loose("network", "n1", "n1") }, "EveryReplicaOnNode!",
			[]string{"add the rule below"}},
		"a peer is down": {"aaaa", func(w *world) {
			w.running("a", "local", "n1", "n2")
			get[*store.Pod](w, "a-db-1").Ready = false
		}, "LastCopyOnNode Unmovable", []string{"a-db-1 is already down", "berth explain cluster/a"}},
		"all in one zone": {"aabb", func(w *world) { w.running("a", "local", "n1", "n2") }, "LastCopyInZone!",
			[]string{"zone a would take the last copy", "berth move pod/a-db-1"}},
		"all in one zone, on its volumes": {"aaab", func(w *world) { w.running("a", "zonal", "n1", "n2") }, "LastCopyInZone",
			[]string{"cannot leave their zone"}},
		"two voters on a node": {"aaaa", func(w *world) { w.loose("local", "n1", "n1", "n2"); w.voting() }, "MajorityOnNode!",
			[]string{"leaving 1 of 3 voters"}},
		"the same with no vote": {"aaaa", func(w *world) { w.loose("local", "n1", "n1", "n2") }, "", nil},
		"three voters in two zones": {"ababab", func(w *world) { w.running("a", "local", "n1", "n2", "n3"); w.voting() }, "MajorityInZone",
			[]string{"nodes in three"}},
		"three voters in one zone of two": {"aaabb", func(w *world) { w.running("a", "local", "n1", "n2", "n3"); w.voting() }, "LastCopyInZone",
			[]string{"berth move pod/a-db-1", "would then still take the majority"}},
		"a third zone is free": {"aababc", func(w *world) { w.running("a", "local", "n1", "n2", "n3"); w.voting() }, "MajorityInZone!",
			[]string{"n6 has room"}},
		"a learner has no vote": {"aaaaa", func(w *world) {
			w.running("a", "local", "n1", "n2", "n3")
			w.voting()
			asLearner(w, "a-db-2")
		}, "MajorityOnNode", []string{"node n1, or likewise of n2,", "leaving 1 of 2 voters"}},
		"no primary": {"aaaa", func(w *world) {
			w.running("a", "local", "n1", "n2")
			withoutRoles(w, "a-db", "a-db-0", "a-db-1")
		}, "CopiesUnknown", []string{"berth/ready-holds-data"}},
		"no node to move to": {"aa", func(w *world) { w.running("a", "local", "n1", "n2") }, "Unmovable", []string{"a-db-0 and a-db-1"}},
		"the nodes that seem roomiest are too small": {strings.Repeat("a", 14), func(w *world) {
			w.running("a", "local", "n1", "n2")
			for i := 3; i <= 12; i++ {
				get[*store.Node](w, fmt.Sprint("n", i)).Allocatable.CPU = 1000
			}
			w.hog("n13", 100)
			w.hog("n14", 100)
		}, "", nil},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(len(test.zones))
			w.zoned(test.zones)
			test.build(w)
			get[*store.Cluster](w, "a").Fragile = store.ParseFragile("backup")
			fleet := w.checker().Fleet(nil, check.DefaultMaxAge)
			require.Len(t, fleet.Clusters, 1)
			var kinds, text []string
			for _, weak := range lists.Filter(fleet.Clusters[0].Weaknesses, func(weak check.Weakness) bool { return !weak.Accepted }) {
				kinds = append(kinds, string(weak.Kind)+map[bool]string{true: "!"}[weak.Proven])
				text = append(append(text, weak.Cause, weak.Advice, string(weak.Rule)), weak.Commands...)
			}
			said := strings.Join(text, "\n")
			assert.Equal(t, test.weak, strings.Join(kinds, " "), said)
			assert.Equal(t, test.weak == "", fleet.Ending == check.EndsWell)
			assert.Equal(t, !strings.Contains(test.zones, "b"), fleet.Clusters[0].Zone == nil)
			for _, phrase := range test.says {
				assert.Contains(t, said, phrase)
			}
		})
	}
}

func TestAFleetHasTheWorstFirst(t *testing.T) {
	w := newWorld(6)
	w.backUp(w.running("a-sound", "network", "n1", "n2"), "")
	w.backUp(w.running("b-stale", "network", "n1", "n2"), "").Completed -= 9 * day
	w.running("c-meant", "local", "n3").Fragile = store.ParseFragile("true")
	w.running("d-sole", "local", "n4")
	rows := func(namespaces ...string) []string {
		return lists.Map(w.checker().Fleet(namespaces, check.DefaultMaxAge).Clusters, func(c check.ClusterForecast) string {
			return c.Object.Name + " " + string(c.Ending)
		})
	}
	assert.Equal(t, []string{"d-sole RisksData", "b-stale Fails", "c-meant EndsWell", "a-sound EndsWell"}, rows())
	assert.Empty(t, rows("elsewhere"))

	w.gaps.Forbidden = []store.Kind{store.KindVolume}
	assert.Equal(t, check.CannotTell, w.checker().Fleet(nil, check.DefaultMaxAge).Ending)
}

func TestSeveralNodesOrAZoneAreLostTogether(t *testing.T) {
	voters := func(class string, nodes ...string) func(*world) {
		return func(w *world) { w.loose(class, nodes...); w.voting() }
	}
	mirrored := func(w *world) {
		w.loose("local", "n1")
		get[*store.Volume](w, "pv-data-a-db-0").Affinity.NodeSelectorTerms[0].MatchExpressions[0].Values = []string{"n1", "n2"}
	}
	for name, test := range map[string]struct {
		build   func(w *world)
		lost    string
		verdict string
		ending  check.Ending
	}{
		"one voter":          {voters("network", "n1", "n2", "n3"), "n1", "Outlives", check.EndsWell},
		"two voters":         {voters("network", "n1", "n2", "n3"), "n1 n2", "LosesMajority", check.GoesDown},
		"two on one node":    {voters("network", "n1", "n1", "n3"), "n1", "LosesMajority", check.GoesDown},
		"a sole voter":       {voters("network", "n1"), "n1", "LosesEveryReplica", check.EndsWell},
		"both disks":         {func(w *world) { w.loose("local", "n1", "n2") }, "n1 n2", "LosesLastCopy", check.RisksData},
		"a zone with one":    {voters("local", "n1", "n2", "n3"), "b", "Outlives", check.EndsWell},
		"a zone with two":    {voters("local", "n1", "n2", "n3"), "a", "LosesMajority", check.GoesDown},
		"a zone's volumes":   {func(w *world) { w.loose("zonal", "n1", "n3") }, "a", "LosesLastCopy", check.RisksData},
		"a zone's only pods": {func(w *world) { w.loose("network", "n1", "n3") }, "a", "LosesEveryReplica", check.GoesDown},
		"a voter is down already": {func(w *world) {
			voters("network", "n1", "n2", "n3")(w)
			get[*store.Pod](w, "a-db-2").Ready = false
		}, "n1", "LosesMajority", check.GoesDown},
		"a voter has no pod": {func(w *world) {
			voters("network", "n1", "n2", "n3")(w)
			remove[*store.Pod](w, "a-db-2")
		}, "n1", "LosesMajority", check.GoesDown},
		"the standby is down already": {func(w *world) {
			w.loose("network", "n1", "n2")
			get[*store.Pod](w, "a-db-1").Ready = false
		}, "n1", "LosesEveryReplica", check.GoesDown},
		"a stopped cluster's zone": {func(w *world) {
			w.loose("zonal", "n1")
			remove[*store.Pod](w, "a-db-0")
		}, "a", "LosesLastCopy", check.RisksData},
		"both nodes of a mirrored volume": {mirrored, "n1 n2", "LosesLastCopy", check.RisksData},
		"one of them":                     {mirrored, "n1", "LosesEveryReplica", check.EndsWell},
		"a volume that spans two zones": {func(w *world) {
			w.loose("zonal", "n1")
			get[*store.Volume](w, "pv-data-a-db-0").Affinity.NodeSelectorTerms[0].MatchExpressions[0].Values = []string{"a", "b"}
		}, "a", "LosesEveryReplica", check.GoesDown},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(4)
			test.build(w)
			f, err := w.checker().Nodes(strings.Fields(test.lost))
			if !strings.HasPrefix(test.lost, "n") {
				f, err = w.checker().Zone(test.lost)
			}
			require.NoError(t, err)
			require.Len(t, f.Databases, 1)
			assert.Equal(t, test.verdict, string(f.Databases[0].Verdict))
			expect(t, f.Forecast, test.ending)
		})
	}
	_, err := newWorld(2).checker().Zone("c")
	assert.ErrorContains(t, err, "a and b")
}

func TestABackupGivesNoFalseComfort(t *testing.T) {
	later := func(w *world, b *store.Backup, name, phase string, seconds store.Seconds) *store.Backup {
		next := *b
		next.Name, next.Phase, next.Completed = name, phase, b.Completed+seconds
		w.add(&next)
		return &next
	}
	for name, test := range map[string]struct {
		change        func(w *world, b *store.Backup)
		ending        check.Ending
		says, failing string
	}{
		"recent":                     {func(*world, *store.Backup) {}, check.EndsWell, "", ""},
		"old data in a young object": {func(_ *world, b *store.Backup) { b.Completed -= 212 * day }, check.Fails, "212d old", ""},
		"a schedule fails": {func(w *world, b *store.Backup) {
			b.Schedule = "daily"
			later(w, b, "first", "Failed", 60)
			later(w, b, "second", "Failed", 120)
			later(w, b, "by-hand", "Completed", 180).Schedule = ""
		}, check.EndsWell, "", "BackupSchedule daily has begun to fail: 2 Backups"},
		"a failure that has passed": {func(w *world, b *store.Backup) { later(w, b, "earlier", "Failed", -60) }, check.EndsWell, "", ""},
		"the newest lacks its parent": {func(w *world, b *store.Backup) { later(w, b, "changes", "Completed", 60).Parent = "gone" },
			check.EndsWell, "The newer Backup changes", ""},
		"the Cluster is gone, and the repository too": {func(w *world, _ *store.Backup) {
			remove[*store.Cluster](w, "a")
			remove[*store.BackupRepo](w, "repo")
		}, check.Sticks, "does not exist", ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(4)
			test.change(w, w.backUp(w.running("a", "network", "n1", "n2"), ""))
			rows := w.checker().Backups("", check.DefaultMaxAge)
			require.Len(t, rows, 1)
			expect(t, rows[0].Forecast, test.ending, test.says)
			failing := strings.Join(lists.Map(rows[0].Failing, func(f check.Failing) string { return f.Cause }), "")
			assert.Contains(t, failing, test.failing)
			assert.Equal(t, test.failing == "", failing == "")
			assert.NotEqual(t, check.EndsWell, w.checker().Backups("", time.Minute)[0].Ending)
		})
	}
}

func TestAProofIsSharedOnlyByRestoresThatAreAlike(t *testing.T) {
	for name, differ := range map[string]func(w *world, b *store.Backup){
		"its repository": func(w *world, b *store.Backup) { b.RepoClaim = w.claim("repo", "local", "n1").Name },
		"its size":       func(_ *world, b *store.Backup) { b.Cluster.Parts[0].Spec.Requests.CPU = 9000 },
		"a pod that repels it": func(w *world, _ *store.Backup) {
			for _, node := range []string{"n1", "n2", "n3"} {
				spec := &store.PodSpec{Policy: apartFrom("b-restored")}
				w.add(&store.Pod{Meta: meta(home, "shy-"+node), Node: node, Phase: corev1.PodRunning, Spec: spec})
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(4)
			w.backUp(w.running("a", "local", "n1", "n2"), "")
			differ(w, w.backUp(w.running("b", "local", "n3", "n4"), ""))
			rows := w.checker().Backups("", check.DefaultMaxAge)
			assert.Equal(t, []check.Ending{check.EndsWell, check.Sticks}, []check.Ending{rows[0].Ending, rows[1].Ending})
		})
	}
}

func TestARestoreThatCannotFitHasARoute(t *testing.T) {
	route := func(nodes int, policy store.Policy, change func(*world)) *check.Route {
		w := newWorld(nodes)
		backup := w.backUp(w.runningUnder(policy, "a", "local", "n1", "n2"), "n1")
		change(w)
		byManifest, byRequest := w.checker().Check(restoreOf(backup, "local")), w.checker().Backups("", check.DefaultMaxAge)[0]
		assert.NotEqual(t, check.EndsWell, byRequest.Ending)
		require.Equal(t, byManifest.Route == nil, byRequest.Route == nil, byManifest.Sentences())
		return byRequest.Route
	}
	for _, policy := range []store.Policy{apartFrom("a"), {}} {
		found := route(3, policy, func(*world) {})
		require.NotNil(t, found)
		assert.Equal(t, []string{"/spec/componentSpecs/0/replicas"}, found.Replicas)
		assert.Contains(t, found.Steps[0].Command, `{"op":"add","path":"/spec/componentSpecs/0/replicas","value":1}`)
		assert.Contains(t, found.Steps[0].Command, `apiVersion: apps.kubeblocks.io/v1{"\n"}kind: Cluster`)
		assert.Contains(t, found.Steps[len(found.Steps)-1].Command, `"op":"replace","path":"/spec/componentSpecs/0/replicas","value":2`)
	}
	assert.Nil(t, route(2, apartFrom("a"), func(w *world) { w.hog("n2", 2000) }), "the scale-out would not fit")
	assert.Nil(t, route(3, apartFrom("a"), func(w *world) { w.hog("n1", 2000) }), "not even one replica would")
	assert.Nil(t, route(3, apartFrom("a"), func(w *world) { withoutRoles(w, "a-db") }), "no primary would fill the others")
}

func TestARestoreWithNoRuleIsWarnedOf(t *testing.T) {
	w := newWorld(3)
	backup := w.backUp(w.runningUnder(store.Policy{}, "a", "local", "n1", "n2"), "")
	remove[*store.Pod](w, "a-db-0")
	remove[*store.Pod](w, "a-db-1")
	expect(t, w.checker().Check(restoreOf(backup, "local")), check.EndsWell, "No rule keeps the replicas of db apart")
}
