package main

import (
	"fmt"
	goruntime "runtime"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/sim"
	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers"
)

// patient is an engine that knows a fleet, and is given one blocked operation at a time.
type patient struct {
	*fsm.Engine
	nodes int
}

func newPatient(pods int, namespaceOf func(pod int) string) *patient {
	settings, f := model.DefaultSettings(), newFleet(pods)
	settings.DryRun = true // The operation stays blocked.
	nodes, controllers := systemNodes()
	p := &patient{fsm.New(settings), f.nodes + len(nodes)}
	class := sim.StorageClass(sim.Zonal)
	objects := zonalStorage()
	for i := range nodes {
		objects = append(objects, nodes[i], controllers[i])
	}
	for i := range f.nodes {
		objects = append(objects, f.node(i), &storagev1.CSINode{ObjectMeta: metaOf("", nodeName(i), nil), Spec: storagev1.CSINodeSpec{
			Drivers: []storagev1.CSINodeDriver{{Name: class.Provisioner, Allocatable: &storagev1.VolumeNodeResources{Count: new(int32(40))}}},
		}})
	}
	for i := range pods {
		pod := f.pod(i, 0)
		pod.Namespace = namespaceOf(i)
		objects = append(objects, pod)
	}
	p.learn(factsOf(objects...))
	return p
}

func factsOf(objects ...runtime.Object) (facts []store.Fact) {
	converter := watchers.NewConverter(labels.SelectorFromSet(labels.Set{kb.LabelName: "kubeblocks"}))
	for _, object := range objects {
		facts = append(facts, must(converter.Convert(object)))
	}
	return facts
}

func (p *patient) learn(facts []store.Fact) (undo []store.Change) {
	var changes []store.Change
	for _, fact := range facts {
		changes, undo = append(changes, store.Put(fact)), append(undo, store.Change{Key: store.KeyOf(fact)})
	}
	p.Step(model.Input{Now: time.Now(), Mode: model.Syncing, Changes: changes})
	return undo
}

// diagnose returns the median seconds of the step that evaluates an operation: gathering, placement, grouping and plan.
func (p *patient) diagnose(operation []store.Fact, expected model.Verdict) float64 {
	undo := p.learn(operation)
	goruntime.GC()
	var samples []float64
	for range 15 {
		// After a change to a node nothing that the engine knows of nodes is kept, and the change of mode wakes the operation.
		node := *store.Get[*store.Node](p.Snapshot(), "", "system-0")
		node.MaxPods++
		p.learn([]store.Fact{&node})
		samples = append(samples, timed(func() { p.Step(model.Input{Now: time.Now(), Mode: model.Acting}) }))
	}
	judged := 0
	for _, op := range p.Operations() {
		if op.Diagnosis != nil && op.Diagnosis.Verdict == expected {
			for _, group := range op.Diagnosis.Nodes {
				judged += group.Count
			}
		}
	}
	if judged != p.nodes {
		check(fmt.Errorf("the verdict %s covers %d nodes of %d", expected, judged, p.nodes))
	}
	p.Step(model.Input{Now: time.Now(), Mode: model.Acting, Changes: undo})
	return median(samples)
}

// oversizedDatabase has a claim, anti-affinity and a spread constraint, and is too large for every node.
func oversizedDatabase(namespace string) []store.Fact {
	own := map[string]string{kb.LabelInstance: "orders", kb.LabelComponent: lab.Component, kb.LabelManagedBy: "kubeblocks"}
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metaOf(namespace, "data-orders-db-0", own), Spec: corev1.PersistentVolumeClaimSpec{
		StorageClassName: new(sim.Zonal), AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
	}}
	pod := stuckPod(metaOf(namespace, "orders-db-0", own), corev1.PodSpec{
		Containers: []corev1.Container{{Name: "db", Resources: corev1.ResourceRequirements{Requests: amounts("15", "8Gi")}}},
		Volumes:    []corev1.Volume{kube.ClaimVolume("data", claim.Name)},
		Affinity:   lab.OneReplicaPerNode("orders").Affinity,
		TopologySpreadConstraints: []corev1.TopologySpreadConstraint{
			{
				MaxSkew:           1,
				TopologyKey:       corev1.LabelTopologyZone,
				WhenUnsatisfiable: corev1.DoNotSchedule,
				LabelSelector:     &metav1.LabelSelector{MatchLabels: own},
			},
		},
		NodeSelector: map[string]string{"pool": "general"},
	})
	pod.OwnerReferences = []metav1.OwnerReference{{Kind: kb.InstanceSets.Name, Name: "orders-db", UID: uidOf("orders-db")}}
	return factsOf(claim, pod)
}

func (b *bench) diagnosis() []row {
	const limit = 0.020
	within := func(measure string, seconds float64) row {
		return row{measure: measure, figure: duration(seconds), target: "< 20 ms", verdict: judge(seconds < limit)}
	}
	in, home := newInstall("addon"), namespaceOf(0)
	few := newPatient(b.mostPods()/10, namespaceOf)
	baseline := few.diagnose(factsOf(in.addon, in.job, in.pod), model.WillRepair) / float64(few.nodes)

	many := newPatient(b.mostPods(), namespaceOf)
	usual := many.diagnose(factsOf(in.addon, in.job, in.pod), model.WillRepair)
	restore := many.diagnose(factsOf(stuckRestore(home, 0)...), model.WillRepair)
	return []row{
		within(text("One diagnosis over %d nodes: an addon's install", many.nodes), usual),
		bounded(1.5, "The same, for each node", nanoseconds, usual/float64(many.nodes), baseline, text("over %d nodes", few.nodes)),
		within(
			"One diagnosis: a database pod with a claim under attach limits, anti-affinity and spread, too large for every node",
			many.diagnose(oversizedDatabase(home), model.NeedsPerson),
		),
		within(
			text("The same, with all %d pods in its namespace", b.mostPods()),
			newPatient(b.mostPods(), func(int) string { return home }).diagnose(oversizedDatabase(home), model.NeedsPerson),
		),
		within("One diagnosis: a restore of three replicas, with the proof of its repair", restore),
	}
}

func nanoseconds(seconds float64) string { return text("%.0f ns", seconds*1e9) }
