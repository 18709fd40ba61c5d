package check_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/fsm/internal/check"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/store"
)

func TestANode(t *testing.T) {
	for name, test := range map[string]struct {
		nodes           int
		build           func(w *world)
		ending          check.Ending
		replicas, moves []string
		says            string
	}{
		"with no replica": {2, func(w *world) { w.running("a", "local", "n2") }, check.EndsWell, nil, nil, ""},
		"a standby on a network volume": {3, func(w *world) { w.running("a", "network", "n2", "n1") }, check.EndsWell,
			[]string{"a-db-1 network Rescheduled Rescheduled"}, []string{"Cordon n1", "Reschedule a-db-1"}, ""},
		"the only node of its zone": {2, func(w *world) { w.running("a", "zonal", "n1") }, check.Sticks,
			[]string{"a-db-0 zonal Stranded Stranded"}, nil, "autoscaler"},
		"room for one of two": {2, func(w *world) {
			w.running("a", "network", "n1")
			w.running("b", "network", "n1")
			w.hog("n2", 2000)
		}, check.Sticks, []string{"a-db-0 network CannotTell CannotTell", "b-db-0 network Stranded Stranded"},
			[]string{"Cordon n1", "Reschedule a-db-0"}, "once the others have moved"},
		"primaries go last, after a switchover": {4, func(w *world) {
			w.running("a", "local", "n1", "n2")
			w.running("b", "local", "n2", "n1")
		}, check.Sticks, []string{"a-db-0 node-local Stranded Stranded", "b-db-1 node-local Stranded Stranded"},
			[]string{"Cordon n1", "AddSpare b-db-2 n4", "Replace b-db-1 n3", "RemoveSpare b-db-2",
				"AddSpare a-db-2 n4", "Switchover a-db-0", "Replace a-db-0 n3", "RemoveSpare a-db-2"}, ""},
		"two replicas, and no node for a spare": {3, func(w *world) { w.running("a", "local", "n2", "n1") }, check.Sticks,
			[]string{"a-db-1 node-local Stranded Stranded"}, nil, "no further node could take the spare"},
		"two rebuilds do not count on the same room": {3, func(w *world) {
			w.running("a", "local", "n2", "n1").AllowSingleCopy = true
			w.running("b", "local", "n2", "n1").AllowSingleCopy = true
			w.hog("n3", 2000)
		}, check.Sticks, []string{"a-db-1 node-local Stranded Stranded", "b-db-1 node-local Stranded Stranded"},
			[]string{"Cordon n1", "Replace a-db-1 n3"}, "too little free cpu"},
		"both replicas": {4, func(w *world) { w.runningUnder(store.Policy{}, "a", "local", "n1", "n1") }, check.RisksData,
			[]string{"a-db-0 node-local Stranded LastCopyLost", "a-db-1 node-local Stranded LastCopyLost"},
			[]string{"Cordon n1", "AddSpare a-db-2 n3", "Replace a-db-1 n2", "RemoveSpare a-db-2",
				"AddSpare a-db-2 n4", "Switchover a-db-0", "Replace a-db-0 n3", "RemoveSpare a-db-2"}, ""},
		"the only replica": {2, func(w *world) { w.backUp(w.running("a", "local", "n1"), "n1") }, check.RisksData,
			[]string{"a-db-0 node-local Stranded LastCopyLost"}, nil, "are lost with it"},
		"a peer is down": {4, func(w *world) {
			w.running("a", "local", "n2", "n1", "n3")
			get[*store.Pod](w, "a-db-2").Ready = false
		}, check.Sticks, []string{"a-db-1 node-local Stranded Stranded"}, nil, "a-db-2 is not available"},
		"an engine with no primary": {3, func(w *world) {
			w.running("a", "local", "n2", "n1")
			withoutRoles(w, "a-db", "a-db-0", "a-db-1")
		}, check.Sticks, []string{"a-db-1 node-local Stranded CannotTell"}, nil, "no primary"},
		"a stopped cluster": {2, func(w *world) {
			w.running("a", "local", "n1")
			remove[*store.Pod](w, "a-db-0")
		}, check.RisksData, []string{"a-db-0 node-local Stranded LastCopyLost"}, nil, "Start its cluster"},
		"that is not Ready": {3, func(w *world) {
			w.running("a", "local", "n2", "n1")
			get[*store.Node](w, "n1").Ready = false
		}, check.Sticks, []string{"a-db-1 node-local Stranded Stranded"}, nil, "may come back"},
		"that has been deleted": {3, func(w *world) {
			w.running("a", "local", "n2", "n1")
			remove[*store.Node](w, "n1")
			pod := get[*store.Pod](w, "a-db-1")
			pod.Node, pod.Ready = "", false
		}, check.Sticks, []string{"a-db-1 node-local Stranded Stranded"}, []string{"RebuildInPlace a-db-1 n3"}, "no longer exists"},
		"the only replica, on a hostPath made by hand": {2, func(w *world) {
			w.running("a", "local", "n1")
			w.untie("kubernetes.io/no-provisioner")
		}, check.RisksData, []string{"a-db-0 host-path LastCopyLost LastCopyLost"}, nil, "may start empty"},
		"a standby on a hostPath": {3, func(w *world) {
			w.running("a", "local", "n2", "n1")
			w.untie("kubernetes.io/host-path")
		}, check.CannotTell, []string{"a-db-1 host-path CannotTell CannotTell"}, nil, "no safe way"},
		"both replicas on a hostPath": {3, func(w *world) {
			w.runningUnder(store.Policy{}, "a", "local", "n1", "n1")
			w.untie("docker.io/hostpath")
		}, check.RisksData, []string{"a-db-0 host-path LastCopyLost LastCopyLost", "a-db-1 host-path LastCopyLost LastCopyLost"}, nil, ""},
		"a hostPath that its provisioner shares": {2, func(w *world) {
			w.running("a", "local", "n1")
			w.untie("example.com/shared")
		}, check.EndsWell, []string{"a-db-0 network Rescheduled Rescheduled"}, []string{"Cordon n1", "Reschedule a-db-0"}, ""},
		"a primary with no claim": {2, func(w *world) {
			w.running("a", "local", "n1")
			get[*store.Pod](w, "a-db-0").Claims = nil
		}, check.RisksData, []string{"a-db-0 none LastCopyLost LastCopyLost"}, nil, "with no claim"},
		"no claim and no role, but data": {2, func(w *world) {
			w.running("a", "local", "n1")
			withoutRoles(w, "a-db", "a-db-0")
			get[*store.Pod](w, "a-db-0").Claims, get[*store.ComponentDefinition](w, "engine").HasVolumes = nil, true
		}, check.RisksData, []string{"a-db-0 none LastCopyLost LastCopyLost"}, nil, "with no claim"},
		"a proxy": {2, func(w *world) {
			w.running("a", "local", "n1")
			withoutRoles(w, "a-db", "a-db-0")
			get[*store.Pod](w, "a-db-0").Claims = nil
		}, check.EndsWell, []string{"a-db-0 none Rescheduled Rescheduled"}, []string{"Cordon n1", "Reschedule a-db-0"}, ""},
		"one of two standbys is a learner": {4, func(w *world) {
			w.running("a", "local", "n1", "n2", "n3")
			asLearner(w, "a-db-1")
		}, check.Sticks, []string{"a-db-0 node-local Stranded Stranded"},
			[]string{"Cordon n1", "Switchover a-db-0", "Replace a-db-0 n4"}, ""},
		"only a learner is left": {3, func(w *world) {
			w.running("a", "local", "n1", "n2")
			asLearner(w, "a-db-1")
		}, check.Sticks, []string{"a-db-0 node-local Stranded Stranded"}, nil, "no other replica can take that role"},
		"an old claim has the spare's name": {4, func(w *world) {
			w.running("a", "local", "n2", "n1")
			w.claim("data-a-db-2", "local", "n4")
		}, check.Sticks, []string{"a-db-1 node-local Stranded Stranded"}, nil, "would be given the claim data-a-db-2"},
		"an old claim has the name of a spare that is not needed": {4, func(w *world) {
			w.runningUnder(store.Policy{}, "a", "local", "n2", "n1", "n1")
			w.claim("data-a-db-3", "local", "n2")
		}, check.Sticks, []string{"a-db-1 node-local Stranded Stranded", "a-db-2 node-local Stranded Stranded"},
			[]string{"Cordon n1", "Replace a-db-1 n3", "Replace a-db-2 n4"}, ""},
		"pods may not be listed": {2, func(w *world) { w.gaps.Forbidden = []store.Kind{store.KindPod} }, check.CannotTell, nil, nil, ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(test.nodes)
			test.build(w)
			f, found := w.checker().Node("n1")
			require.True(t, found)
			var replicas, moves []string
			for _, r := range f.Replicas {
				replicas = append(replicas, strings.Join([]string{r.Name, r.Volume, string(r.Drain), string(r.Loss)}, " "))
				f.Notes = append(f.Notes, r.Unmoved)
			}
			for _, m := range f.Moves {
				if len(m.Steps) == 0 {
					moves = append(moves, string(m.Kind)+" "+m.Object.Name)
				}
				for _, step := range m.Steps {
					moves = append(moves, strings.TrimSpace(string(step.Kind)+" "+step.Pod+" "+step.To))
				}
			}
			expect(t, f.Forecast, test.ending, test.says)
			assert.Equal(t, test.replicas, replicas)
			assert.Equal(t, test.moves, moves)
		})
	}
	_, found := newWorld(2).checker().Node("n9")
	assert.False(t, found)
}

func asLearner(w *world, name string) {
	pod := get[*store.Pod](w, name)
	pod.Labels = pod.Labels.With(store.LabelRole, "learner")
	get[*store.Workload](w, pod.Owner.Name).MinorRoles = []string{"learner"}
}

func TestEachClustersNewestBackup(t *testing.T) {
	w := newWorld(6)
	older := *w.backUp(w.running("good", "local", "n1", "n2"), "")
	older.Name, older.Completed, older.RepoClaim = "older", older.Completed-60, "gone"
	failed := older
	failed.Name, failed.Completed, failed.Phase = "failed", older.Completed+120, "Failed"
	w.add(&older, &failed)
	w.backUp(w.running("local", "local", "n3", "n4", "n5"), "n3")
	w.running("none", "local", "n6")

	rows := w.checker().Backups("", check.DefaultMaxAge)
	assert.Equal(t, []string{"good good-nightly EndsWell", "local local-nightly Sticks", "none  Fails"},
		lists.Map(rows, func(row check.BackupForecast) string {
			return row.Object.Name + " " + row.Backup + " " + string(row.Ending)
		}))
	assert.Empty(t, w.checker().Backups("elsewhere", check.DefaultMaxAge))
}
