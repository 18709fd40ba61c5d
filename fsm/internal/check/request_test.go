package check_test

import (
	"testing"

	"github.com/berth/berth/fsm/internal/check"
	"github.com/berth/berth/store"
)

// asking has a cluster with its primary on n1 and a standby on n2.
func asking(kind, class string, change func(*world, *store.Request)) func(*world) store.Fact {
	return func(w *world) store.Fact {
		w.running("orders", class, "n1", "n2")
		r := request(kind, "orders")
		change(w, r)
		return r
	}
}

func TestARestoreRequest(t *testing.T) {
	restore := func(repository string, change func(*world, *store.Request)) func(*world) store.Fact {
		return asking("Restore", "local", func(w *world, r *store.Request) {
			r.Cluster, r.Backup = "copy", new(store.KeyOf(w.backUp(get[*store.Cluster](w, "orders"), repository)))
			change(w, r)
		})
	}
	plain := func(*world, *store.Request) {}
	run(t, map[string]scenario{
		"KubeBlocks renames the rule itself": {2, restore("", plain), check.EndsWell, nil},
		"but not before 1.0": {2, restore("", func(w *world, _ *store.Request) {
			get[*store.Backup](w, "orders-nightly").Cluster.Parts[0].Spec.MergesPolicies = true
		}),
			check.NeedsDaemon, nil},
		"a local repository": {2, restore("n1", plain), check.Sticks, []string{"made for n1"}},
		"onto hostPath volumes": {2, restore("", func(w *world, _ *store.Request) { w.untie("k8s.io/minikube-hostpath") }),
			check.CannotTell, []string{"hostPath"}},
		"no such Backup": {2, restore("", func(_ *world, r *store.Request) { r.Backup.Name = "weekly" }), check.Fails,
			[]string{"weekly does not exist"}},
		"the name is taken": {2, restore("", func(_ *world, r *store.Request) { r.Cluster = "orders" }), check.Fails,
			[]string{"exists already"}},
	})
}

func TestARebuild(t *testing.T) {
	rebuild := func(class string, item store.RebuildItem, changes ...func(*world, *store.Request)) func(*world) store.Fact {
		return asking("RebuildInstance", class, func(w *world, r *store.Request) {
			item.Part = "db"
			r.Force, r.Rebuilds = true, []store.RebuildItem{item}
			for _, change := range changes {
				change(w, r)
			}
		})
	}
	standbyTo := func(target string) store.RebuildItem {
		return store.RebuildItem{Instance: "orders-db-1", Target: target, InPlace: true}
	}
	scaleOutTo := func(target string) store.RebuildItem {
		return store.RebuildItem{Instance: "orders-db-1", Target: target}
	}
	leftOnN4 := func(w *world, _ *store.Request) { w.claim("data-orders-db-2", "local", "n4") }
	primaryDown := func(w *world, _ *store.Request) { get[*store.Pod](w, "orders-db-0").Ready = false }
	run(t, map[string]scenario{
		"onto a free node": {3, rebuild("local", standbyTo("n3")), check.EndsWell, nil},
		"onto any node":    {3, rebuild("local", standbyTo("")), check.EndsWell, nil},
		"by scale-out":     {3, rebuild("local", store.RebuildItem{Instance: "orders-db-1", Target: "n3"}), check.EndsWell, nil},
		"by scale-out onto its own node": {3, rebuild("local", store.RebuildItem{Instance: "orders-db-1", Target: "n2"}), check.Sticks,
			[]string{"It would fit n3"}},
		"no such node":       {3, rebuild("local", standbyTo("n9")), check.Sticks, []string{"n9 does not exist", "It would fit n3"}},
		"onto a peer's node": {3, rebuild("local", standbyTo("n1")), check.Sticks, []string{"orders-db-0", "It would fit n3"}},
		"onto its own node":  {3, rebuild("local", standbyTo("n2")), check.NeedsDaemon, []string{"place the helper"}},
		"the pin is dropped": {3, rebuild("network", standbyTo("n2")), check.NeedsDaemon, []string{"could go to n3"}},
		"no such instance": {3, rebuild("local", store.RebuildItem{Instance: "orders-db-7", InPlace: true}), check.Sticks,
			[]string{"no pod orders-db-7"}},
		"of the primary": {3, rebuild("local", store.RebuildItem{Instance: "orders-db-0", InPlace: true}), check.RisksData,
			[]string{"Switch over"}},
		"of the last copy": {3, rebuild("local", standbyTo("n3"), primaryDown), check.RisksData, []string{"only copy", "no Completed Backup"}},
		"healthy, not forced": {3, rebuild("local", standbyTo("n3"), func(_ *world, r *store.Request) { r.Force = false }), check.Fails,
			[]string{"force"}},
		"onto a full node": {4, rebuild("local", standbyTo("n3"), func(w *world, _ *store.Request) { w.hog("n3", 3000) }), check.Sticks,
			[]string{"too little free cpu", "It would fit n4"}},
		"the hostname is not the name": {3, rebuild("local", standbyTo("n3"), func(w *world, _ *store.Request) {
			get[*store.Node](w, "n3").Labels[hostname] = "ip-3"
		}), check.NeedsDaemon, []string{"ip-3"}},
		"no such Backup": {3, rebuild("local", standbyTo("n3"), func(_ *world, r *store.Request) { r.Rebuilds[0].Backup = "weekly" }),
			check.Sticks,
			[]string{"weekly does not exist"}},
		"the last copy, from a Backup": {3, rebuild("local", standbyTo("n3"), primaryDown, func(w *world, r *store.Request) {
			get[*store.Pod](w, "orders-db-1").Ready = false
			r.Rebuilds[0].Backup = w.backUp(get[*store.Cluster](w, "orders"), "").Name
		}), check.EndsWell, []string{"60m old"}},
		"the last one running, from a Backup": {3, rebuild("local", standbyTo("n3"), primaryDown, func(w *world, r *store.Request) {
			r.Rebuilds[0].Backup = w.backUp(get[*store.Cluster](w, "orders"), "").Name
		}), check.CannotTell, []string{"60m old", "while orders-db-0 is down"}},
		"while another standby is down": {4, rebuild("local", standbyTo("n4"), func(w *world, _ *store.Request) {
			w.running("orders", "local", "n1", "n2", "n3")
			get[*store.Pod](w, "orders-db-2").Ready = false
		}), check.CannotTell, []string{"while orders-db-2 is down"}},
		"both standbys at once": {5, rebuild("local", standbyTo("n4"), func(w *world, r *store.Request) {
			w.running("orders", "local", "n1", "n2", "n3")
			r.Rebuilds = append(r.Rebuilds, store.RebuildItem{Part: "db", Instance: "orders-db-2", Target: "n5", InPlace: true})
		}), check.CannotTell, []string{"majority"}},
		"in a paused workload": {3, rebuild("local", standbyTo("n3"), pause), check.CannotTell, []string{"paused"}},
		"in a Cluster that is being deleted": {3, rebuild("local", standbyTo("n3"), func(w *world, _ *store.Request) {
			get[*store.Cluster](w, "orders").Deleting = true
		}), check.Fails, []string{"being deleted"}},
		"by scale-out, at the engine's limit": {3, rebuild("local", scaleOutTo("n3"), func(w *world, _ *store.Request) {
			get[*store.ComponentDefinition](w, "engine").MaxReplicas = 2
		}), check.Sticks, []string{"allows only 2", "inPlace"}},
		"by scale-out, with an old claim elsewhere": {4, rebuild("local", scaleOutTo("n3"), leftOnN4), check.Sticks,
			[]string{"cannot reach the volume pv-data-orders-db-2", "It would fit n4"}},
		"by scale-out, onto an old claim": {4, rebuild("local", scaleOutTo("n4"), leftOnN4), check.EndsWell, []string{"without wiping it"}},
		"in place, beside an old claim":   {4, rebuild("local", standbyTo("n3"), leftOnN4), check.EndsWell, nil},
		"the target cannot read the Backup": {3, rebuild("local", standbyTo("n3"), func(w *world, r *store.Request) {
			r.Rebuilds[0].Backup = w.backUp(get[*store.Cluster](w, "orders"), "n1").Name
		}), check.Sticks, []string{"cannot reach the volume"}},
		"by scale-out, behind the broken pod": {3, rebuild("local", store.RebuildItem{Instance: "orders-db-1"}, func(w *world, _ *store.Request) {
			get[*store.Workload](w, "orders-db").Ordered, get[*store.Pod](w, "orders-db-1").Ready = true, false
		}), check.Sticks, []string{"while orders-db-1 is not available", "inPlace"}},
		"two onto one node": {4, rebuild("local", standbyTo("n4"), func(w *world, r *store.Request) {
			w.running("orders", "local", "n1", "n2", "n3")
			r.Rebuilds = append(r.Rebuilds, store.RebuildItem{Part: "db", Instance: "orders-db-2", Target: "n4", InPlace: true})
		}), check.Sticks, nil},
		"every replica of an engine without roles": {4, rebuild("local", standbyTo("n4"), func(w *world, r *store.Request) {
			withoutRoles(w, "orders-db", "orders-db-0", "orders-db-1")
			r.Rebuilds = append(r.Rebuilds, store.RebuildItem{Part: "db", Instance: "orders-db-0", Target: "n3", InPlace: true})
		}), check.RisksData, []string{"also rebuilds"}},
	})
}

func pause(w *world, _ *store.Request) { get[*store.Workload](w, "orders-db").Paused = true }

func withoutRoles(w *world, name string, pods ...string) {
	workload := get[*store.Workload](w, name)
	workload.Roles, workload.PrimaryRoles = nil, nil
	for _, pod := range pods {
		get[*store.Pod](w, pod).Labels = workload.Labels
	}
}

func TestAScalingAnExpansionOrAStart(t *testing.T) {
	changing := func(kind string, change store.PartChange, more ...func(*world, *store.Request)) func(*world) store.Fact {
		return asking(kind, "local", func(w *world, r *store.Request) {
			change.Part = "db"
			r.Changes = []store.PartChange{change}
			for _, apply := range more {
				apply(w, r)
			}
		})
	}
	oneMore := store.PartChange{Out: &store.ReplicaChange{Count: new(int32(1))}}
	cpu := func(amount int64) store.PartChange {
		return store.PartChange{Requests: map[string]store.Resources{"": {CPU: amount}}}
	}
	size := func(volume string, bytes int64) store.PartChange {
		return store.PartChange{Sizes: map[string]int64{volume: bytes}}
	}
	expandable := func(w *world, _ *store.Request) { get[*store.StorageClass](w, "local").Expandable = true }
	stopped := func(w *world, _ *store.Request) {
		cluster := get[*store.Cluster](w, "orders")
		cluster.Phase, cluster.Stopped, cluster.Parts[0].Spec.Stopped = "Stopped", true, true
		remove[*store.Pod](w, "orders-db-0")
		remove[*store.Pod](w, "orders-db-1")
	}
	run(t, map[string]scenario{
		"one more":               {3, changing("HorizontalScaling", oneMore), check.EndsWell, nil},
		"one more than can fit":  {2, changing("HorizontalScaling", oneMore), check.Sticks, []string{"orders-db-2", "autoscaler"}},
		"one more while paused":  {3, changing("HorizontalScaling", oneMore, pause), check.CannotTell, []string{"is paused"}},
		"one more while stopped": {3, changing("HorizontalScaling", oneMore, stopped), check.Fails, []string{"Stopped"}},
		"beside a broken replica": {3, changing("HorizontalScaling", oneMore, func(w *world, _ *store.Request) {
			get[*store.Pod](w, "orders-db-1").Ready = false
		}), check.CannotTell, []string{"orders-db-1 is not Ready"}},
		"behind another request": {3, changing("HorizontalScaling", oneMore, func(w *world, _ *store.Request) {
			get[*store.Cluster](w, "orders").Queue = []string{"upgrade"}
		}), check.CannotTell, []string{"upgrade"}},
		"one goes offline": {2, changing("HorizontalScaling", store.PartChange{In: &store.ReplicaChange{Pods: []string{"orders-db-0"}}}),
			check.CannotTell, []string{"deletes orders-db-0."}},
		"no such instance": {2, changing("HorizontalScaling", store.PartChange{In: &store.ReplicaChange{Pods: []string{"orders-db-5"}}}),
			check.Fails, []string{"no instance orders-db-5"}},
		"no such component": {3, changing("HorizontalScaling", oneMore, func(_ *world, r *store.Request) { r.Parts = []string{"pg"} }),
			check.Fails, []string{"no component pg", "It has db"}},
		"no such cluster": {3, changing("HorizontalScaling", oneMore, func(_ *world, r *store.Request) { r.Cluster = "order" }),
			check.Fails, []string{"Cluster shop/order does not exist"}},
		"larger": {2, changing("VerticalScaling", cpu(3500)), check.EndsWell, nil},
		"too large for the node that has its volume": {3,
			changing("VerticalScaling", cpu(3000), func(w *world, _ *store.Request) { w.hog("n2", 1000) }),
			check.Sticks, []string{"orders-db-1", "node n2 has too little free cpu"}},
		"a volume grows":       {2, changing("VolumeExpansion", size("data", 2<<30), expandable), check.EndsWell, nil},
		"its class forbids it": {2, changing("VolumeExpansion", size("data", 2<<30)), check.Fails, []string{"does not allow expansion"}},
		"a volume shrinks":     {2, changing("VolumeExpansion", size("data", 1<<20), expandable), check.Fails, []string{"cannot shrink"}},
		"no such volume": {2, changing("VolumeExpansion", size("log", 2<<30), expandable), check.Fails,
			[]string{"no volumeClaimTemplate log"}},
		"a start": {2, asking("Start", "local", stopped), check.EndsWell, nil},
		"its node filled since": {3, asking("Start", "local", func(w *world, r *store.Request) { stopped(w, r); w.hog("n2", 3000) }),
			check.Sticks, nil},
	})
}
