package check_test

import (
	"math"
	"testing"

	"github.com/berth/berth/fsm/internal/check"
	"github.com/berth/berth/store"
)

func TestWhatAnEditRemoves(t *testing.T) {
	// The primary is orders-db-0, and its standby orders-db-1.
	edit := func(changes ...func(*world, *store.Part)) func(*world) store.Fact {
		return newCluster(2, func(w *world, c *store.Cluster) {
			w.running("orders", "local", "n1", "n2")
			for _, change := range changes {
				change(w, &c.Parts[0])
			}
		})
	}
	oneLess := func(_ *world, part *store.Part) { part.Replicas = 1 }
	primaryGoes := func(_ *world, part *store.Part) { part.Replicas, part.Spec.Offline = 1, []string{"orders-db-0"} }
	down := func(name string) func(*world, *store.Part) {
		return func(w *world, _ *store.Part) { get[*store.Pod](w, name).Ready = false }
	}
	as := func(name, role string) func(*world, *store.Part) {
		return func(w *world, _ *store.Part) {
			pod := get[*store.Pod](w, name)
			pod.Labels = pod.Labels.With(store.LabelRole, role)
		}
	}
	none := func(w *world, part *store.Part) {
		part.Replicas, get[*store.ComponentDefinition](w, "engine").MinReplicas = 0, 0
	}
	run(t, map[string]scenario{
		"a standby": {2, edit(oneLess), check.EndsWell,
			[]string{"removes orders-db-1, it deletes the volume data-orders-db-1."}},
		"a standby that is down":       {2, edit(oneLess, down("orders-db-1")), check.EndsWell, nil},
		"the last one that is running": {2, edit(oneLess, down("orders-db-0")), check.RisksData, []string{"only copy", "no Completed Backup"}},
		"a replica that never had a volume": {2, edit(oneLess, down("orders-db-0"), func(w *world, _ *store.Part) {
			get[*store.Claim](w, "data-orders-db-1").Bound = false
		}), check.EndsWell, nil},
		"the primary":                   {2, edit(primaryGoes), check.CannotTell, []string{"goes on if that fails"}},
		"the primary, its standby down": {2, edit(primaryGoes, down("orders-db-1")), check.RisksData, []string{"only copy"}},
		"a standby, with no primary": {2, edit(oneLess, as("orders-db-0", "secondary")), check.RisksData,
			[]string{"may hold the newest data"}},
		"one of two primaries": {2, edit(oneLess, as("orders-db-1", "primary")), check.RisksData,
			[]string{"writes that the other lacks"}},
		"a standby whose volume is retained": {2, edit(oneLess, func(_ *world, part *store.Part) { part.Spec.KeepsClaims = true }),
			check.EndsWell, []string{"it leaves the volume data-orders-db-1."}},
		"a component": {2, edit(func(_ *world, part *store.Part) { part.Name = "pg" }), check.RisksData,
			[]string{"lacks the component db", "deletes the 2 volumes data-orders-db-0, data-orders-db-1."}},
		"a standby, from a Cluster too large to forecast": {2, edit(func(_ *world, part *store.Part) {
			part.Replicas, part.Spec.Offline = math.MaxInt32, []string{"orders-db-1"}
		}), check.CannotTell, []string{"deletes the volume data-orders-db-1."}},
		"a primary that is down, but has no successor yet": {2, edit(primaryGoes, down("orders-db-0")), check.RisksData,
			[]string{"could not hand that role over"}},
		"a primary that cannot switch over": {2, edit(primaryGoes, func(w *world, _ *store.Part) {
			get[*store.ComponentDefinition](w, "engine").NoSwitchover = true
		}), check.RisksData, []string{"could not hand that role over"}},
		"a leader that leaves only a learner": {2, edit(primaryGoes, func(w *world, _ *store.Part) { asLearner(w, "orders-db-1") }),
			check.RisksData, []string{"could not hand that role over"}},
		"the volume of a component that was scaled to zero": {2, edit(func(w *world, part *store.Part) {
			get[*store.Component](w, "orders-db").Replicas, part.Spec.Claims[0].Name = 0, "pgdata"
			remove[*store.Pod](w, "orders-db-0")
			remove[*store.Pod](w, "orders-db-1")
		}), check.RisksData, []string{"lacks the volumeClaimTemplate data"}},
		"a replica of an engine with no primary": {2, edit(oneLess, func(w *world, _ *store.Part) {
			withoutRoles(w, "orders-db", "orders-db-0", "orders-db-1")
		}), check.CannotTell, []string{"cannot tell whether the data of orders-db-1"}},
		"a replica of a stopped cluster": {2, edit(oneLess, func(w *world, _ *store.Part) {
			remove[*store.Pod](w, "orders-db-0")
			remove[*store.Pod](w, "orders-db-1")
		}), check.CannotTell, []string{"up to date"}},
		"every replica":             {2, edit(none), check.RisksData, []string{"None of the present replicas of orders-db"}},
		"every replica, before 1.0": {2, edit(none, func(_ *world, part *store.Part) { part.Spec.MergesPolicies = true }), check.EndsWell, nil},
		"nothing, by a stop":        {2, edit(func(_ *world, part *store.Part) { part.Spec.Stopped = true }), check.EndsWell, nil},
		"every replica, by an instance template": {2, edit(func(_ *world, part *store.Part) {
			part.Spec.Templates = []store.InstanceTemplate{{Name: "big", Replicas: 2}}
		}), check.RisksData, []string{"removes orders-db-0 and orders-db-1", "may then stall"}},
		"a standby, by an instance template": {2, edit(func(_ *world, part *store.Part) {
			part.Spec.Templates = []store.InstanceTemplate{{Name: "big", Replicas: 1}}
		}), check.EndsWell, []string{"removes orders-db-1,"}},
		"an instance template that has a pod": {2, edit(func(w *world, _ *store.Part) {
			pod := get[*store.Pod](w, "orders-db-1")
			remove[*store.Pod](w, pod.Name)
			pod.Name = "orders-db-big-0"
			w.add(pod)
		}), check.CannotTell, []string{"left for pod orders-db-big-0"}},
		"a volume that is renamed": {2, edit(func(_ *world, part *store.Part) { part.Spec.Claims[0].Name = "pgdata" }), check.RisksData,
			[]string{"lacks the volumeClaimTemplate data"}},
		"the only volume": {2, edit(func(_ *world, part *store.Part) { part.Spec.Claims = nil }), check.RisksData,
			[]string{"lacks the volumeClaimTemplate data"}},
		"a shard": {2, newCluster(1, func(w *world, c *store.Cluster) {
			c.Parts[0].Shards = 1
			for _, shard := range []string{"db-abc", "db-xyz"} {
				labels := store.LabelsOf(map[string]string{store.LabelCluster: c.Name, store.LabelComponent: shard, store.LabelSharding: "db"})
				w.add(&store.Component{Meta: meta(home, c.Name+"-"+shard), Labels: labels, Replicas: 1, Claims: c.Parts[0].Spec.Claims})
			}
			w.add(manifest(c.Name, 1, "local", store.Policy{}))
		}), check.CannotTell, []string{"remove a shard of db"}},
	})
}
