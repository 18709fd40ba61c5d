package main

import (
	"fmt"
	goruntime "runtime"
	"slices"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/sim"
	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// processorTime returns the median seconds that the process spends on some work, the collector's included.
// A check waits for nothing, so that is its duration on a machine with a core to spare.
func processorTime(runs int, work func()) float64 {
	used := func() float64 {
		var usage syscall.Rusage
		check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
	}
	goruntime.GC()
	var samples []float64
	for range runs {
		before := used()
		work()
		samples = append(samples, used()-before)
	}
	return median(samples)
}

// manifestOf is a Cluster of three replicas on zonal volumes, whose rule keeps away from the pods of a cluster.
func manifestOf(namespace, name, avoided, topologyKey string, cpu int64) *store.Cluster {
	policy := store.Policy{Affinity: lab.OneReplicaPerNode(avoided).Affinity, NodeSelector: map[string]string{"pool": "general"}}
	policy.Repulsions()[0].TopologyKey = topologyKey
	claim := store.ClaimSpec{Class: sim.Zonal, AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}}
	spec := &store.PartSpec{Requests: store.Resources{CPU: cpu}, Claims: []store.ClaimTemplate{{Name: "data", ClaimSpec: claim}}}
	spec.Definition = lab.ParallelDatabase
	return &store.Cluster{
		Meta:  store.Meta{Namespace: namespace, Name: name},
		Parts: []store.Part{{Name: lab.Component, Path: "/spec/componentSpecs/0", Replicas: 3, Spec: spec}},
		Policies: []store.PlacedPolicy{{Place: store.Place{Part: lab.Component}, Path: "/spec/componentSpecs/0/schedulingPolicy",
			Policy: policy}},
	}
}

// backedUp is a running cluster with a replica on each of three nodes in a row, and a Backup of its name.
func backedUp(namespace, name, topologyKey string, firstNode, nodes int) []store.Change {
	meta := func(name string) store.Meta {
		return store.Meta{Namespace: namespace, Name: name, UID: uidOf(namespace, name)}
	}
	cluster := manifestOf(namespace, name, name, topologyKey, 10)
	cluster.Meta, cluster.Phase = meta(name), "Running"
	labels := store.LabelsOf(map[string]string{store.LabelCluster: name, store.LabelComponent: lab.Component,
		store.LabelManagedBy: "kubeblocks"})
	part, spec := cluster.Parts[0].Spec, &store.PodSpec{Policy: cluster.Policies[0].Policy, Requests: store.Resources{CPU: 10}}
	workload := &store.Workload{Meta: meta(name + "-db"), Labels: labels, Replicas: 3, Pod: spec}
	facts := []store.Fact{
		cluster, workload, &store.ComponentDefinition{Meta: store.Meta{Name: lab.ParallelDatabase}},
		&store.Component{Meta: workload.Meta, Labels: labels, Replicas: 3, Policy: spec.Policy, Requests: part.Requests, Runtime: part.Runtime},
		&store.Backup{
			Meta: meta(name), Phase: "Completed", Source: store.KeyOf(cluster), HasVolumes: true, HasSnapshot: true,
			Completed: store.Seconds(time.Now().Unix()),
			Policies:  cluster.Policies, Cluster: &store.Cluster{Parts: cluster.Parts},
		},
	}
	for i := range 3 {
		node := (firstNode + i) % nodes
		pod := &store.Pod{Meta: meta(fmt.Sprint(workload.Name, "-", i)), Node: nodeName(node), Phase: corev1.PodRunning, Ready: true, Spec: spec}
		pod.Labels = labels.With(store.LabelRole, []string{lab.Primary, lab.Secondary}[min(i, 1)])
		pod.Owner, pod.Claims = &store.Owner{Kind: store.KindWorkload, Name: workload.Name, UID: workload.UID}, []string{"data-" + pod.Name}
		volume := &store.Volume{Meta: store.Meta{Name: namespace + "-" + pod.Name}, Class: sim.Zonal}
		volume.Zones = store.LabelsOf(map[string]string{corev1.LabelTopologyZone: fmt.Sprint("zone-", node%3)})
		facts = append(facts, pod, volume, &store.Claim{Meta: meta(pod.Claims[0]), ClaimSpec: part.Claims[0].ClaimSpec, Bound: true,
			Volume: volume.Name})
	}
	changes := make([]store.Change, len(facts))
	for i, f := range facts {
		changes[i] = store.Put(f)
	}
	return changes
}

func checkerOf(snap *store.Snapshot) *fsm.Checker {
	return fsm.NewChecker(snap, time.Now(), model.DefaultSettings(), fsm.Gaps{})
}

func expectEnding(f fsm.Forecast, wanted fsm.Ending) {
	if f.Ending != wanted {
		check(fmt.Errorf("%s ends %s and not %s: %v", f.Object, f.Ending, wanted, f.Sentences()))
	}
}

// checks begins each sample with nothing but the store, as the command does once it has read the objects.
func (b *bench) checks() []row {
	const limit, byNode, byZone = 0.1, corev1.LabelHostname, corev1.LabelTopologyZone
	home, p := namespaceOf(0), newPatient(b.mostPods(), namespaceOf)
	snap := p.Snapshot().With(slices.Concat(backedUp(home, "by-node", byNode, 0, 3), backedUp(home, "by-zone", byZone, 0, 3))...)
	within := func(measure string, submitted store.Fact, wanted fsm.Ending) row {
		seconds := processorTime(b.sized(7, 1), func() { expectEnding(checkerOf(snap).Check(submitted), wanted) })
		return row{measure: measure, figure: duration(seconds), target: "< 100 ms", verdict: judge(seconds < limit)}
	}
	restore := func(source, avoided, topologyKey string) *store.Cluster {
		cluster := manifestOf(home, "new", avoided, topologyKey, 1000)
		cluster.Restoring = map[string]store.Key{lab.Component: {Kind: store.KindBackup, Namespace: home, Name: source}}
		return cluster
	}
	rebuild := &store.Request{
		Meta: store.Meta{Namespace: home, Name: "rebuild"}, Type: "RebuildInstance", Cluster: "by-node", Force: true,
		Parts:    []string{lab.Component},
		Rebuilds: []store.RebuildItem{{Part: lab.Component, Instance: "by-node-db-1", Target: nodeName(7), InPlace: true}},
	}
	return []row{
		within(text("One check over %d nodes: a new Cluster of three replicas", p.nodes), manifestOf(home, "new", "new", byNode, 1000),
			fsm.EndsWell),
		within("The same, too large for every node", manifestOf(home, "new", "new", byNode, 17_000), fsm.Sticks),
		within("A rebuild onto a target", rebuild, fsm.EndsWell),
		within("A restore of three replicas", restore("by-node", "new", byNode), fsm.EndsWell),
		within("The same with an inherited rule, and the proof of its renaming", restore("by-node", "by-node", byNode), fsm.EndsTogether),
		within("The same with a rule by zone, which the daemon would repair", restore("by-zone", "by-zone", byZone), fsm.NeedsDaemon),
	}
}

func (b *bench) backupChecks() []row {
	return []row{
		b.backups("ten to a namespace", func(cluster int) string { return fmt.Sprint("shop-", cluster/10) }),
		b.backups("all in one namespace", func(int) string { return "shop" }),
	}
}

func (b *bench) backups(layout string, namespace func(cluster int) string) row {
	// With a round number, the fleet's claims gather on a tenth of the nodes. The larger run alone would then bring those
	// to their attach limit, where each is judged by itself.
	nodes := b.sized(101, 13)
	empty := newPatient(nodes*podsPerNode, namespaceOf).Snapshot()
	each := func(clusters int) float64 {
		var changes []store.Change
		for i := range clusters {
			changes = append(changes, backedUp(namespace(i), fmt.Sprint("db", i), corev1.LabelHostname, 3*i, nodes)...)
		}
		snap := empty.With(changes...)
		return processorTime(1, func() {
			for _, row := range checkerOf(snap).Backups("", fsm.DefaultMaxAge) {
				expectEnding(row.Forecast, fsm.EndsWell)
			}
		}) / float64(clusters)
	}
	few, many := b.sized(50, 2), b.sized(500, 4)
	return bounded(1.5, text("`check backups` over %d nodes, for each of %d clusters, %s", nodes, many, layout),
		duration, each(many), each(few), text("of %d clusters", few))
}
