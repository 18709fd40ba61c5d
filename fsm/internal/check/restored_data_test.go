package check_test

import (
	"testing"

	"github.com/berth/berth/fsm/internal/check"
	"github.com/berth/berth/store"
)

func TestWhetherTheDataArrives(t *testing.T) {
	restore := func(change func(*world, *store.Backup, *store.Part)) func(*world) store.Fact {
		return func(w *world) store.Fact {
			backup := w.backUp(w.runningUnder(store.Policy{}, "orders", "local", "n1", "n2"), "")
			cluster := restoreOf(backup, "network")
			change(w, backup, &cluster.Parts[0])
			return cluster
		}
	}
	chain := func(names ...string) func(*world, *store.Backup, *store.Part) {
		return func(w *world, child *store.Backup, _ *store.Part) {
			for _, name := range names {
				child.Parent = name
				if name == "gone" || w.facts[store.Key{Kind: store.KindBackup, Namespace: home, Name: name}] != nil {
					return
				}
				child = &store.Backup{Meta: meta(home, name), Phase: "Completed"}
				w.add(child)
			}
		}
	}
	run(t, map[string]scenario{
		"from a whole chain":       {2, restore(chain("monday", "sunday")), check.EndsWell, nil},
		"from a chain with a gap":  {2, restore(chain("monday", "gone")), check.Fails, []string{"since Backup gone"}},
		"from a chain with no end": {2, restore(chain("monday", "sunday", "monday")), check.Fails, []string{"since Backup monday"}},
		"by a method with no target": {2, restore(func(_ *world, b *store.Backup, _ *store.Part) { b.HasVolumes = false }), check.Fails,
			[]string{"loads no data"}},
		"by a command in the pod": {2, restore(func(w *world, b *store.Backup, _ *store.Part) {
			b.HasVolumes, get[*store.ActionSet](w, "files").LoadsByExec = false, true
		}), check.EndsWell, nil},
		"from a snapshot of another volume": {2, restore(func(_ *world, b *store.Backup, _ *store.Part) {
			b.ActionSet, b.VolumeSnapshots, b.Volumes = "", true, []string{"pgdata"}
		}), check.Fails, []string{"holds the volume pgdata"}},
		"with an instance offline": {2, restore(func(_ *world, _ *store.Backup, part *store.Part) { part.Spec.Offline = []string{"copy-db-0"} }),
			check.Fails, []string{"so copy-db-2 would start without"}},
		"with the source's instance offline": {2, restore(func(_ *world, _ *store.Backup, part *store.Part) {
			part.Spec.Offline = []string{"orders-db-0"}
		}), check.EndsWell, nil},
		"into a template's own class": {4, restore(func(_ *world, _ *store.Backup, part *store.Part) {
			own := &store.TemplateDetail{Claims: []store.ClaimTemplate{{Name: "data", ClaimSpec: claimSpec("zonal")}}}
			part.Spec.Templates = []store.InstanceTemplate{{Name: "fast", Replicas: 1, Detail: own}}
		}), check.CannotTell, []string{"another StorageClass"}},
	})
}

func TestAComponentThatTheBackupDoesNotHold(t *testing.T) {
	beside := func(roles ...string) func(*world) store.Fact {
		return asking("Restore", "network", func(w *world, r *store.Request) {
			source := w.runningUnder(store.Policy{}, "orders", "network", "n1", "n2")
			other := manifest("orders", 1, "network", store.Policy{}).Parts[0]
			other.Name, other.Path = "other", "/spec/componentSpecs/1"
			source.Parts = append(source.Parts, other)
			labels := get[*store.Workload](w, "orders-db").Labels.With(store.LabelComponent, "other")
			w.add(&store.Workload{Meta: meta(home, "orders-other"), Labels: labels, Pod: new(store.PodSpec), Roles: roles})
			r.Cluster, r.Backup = "copy", new(store.KeyOf(w.backUp(source, "")))
		})
	}
	run(t, map[string]scenario{
		"a sentinel":       {4, beside(), check.EndsWell, []string{"does not hold the component other"}},
		"another database": {4, beside("primary", "secondary"), check.CannotTell, []string{"a Backup for each"}},
	})
}
