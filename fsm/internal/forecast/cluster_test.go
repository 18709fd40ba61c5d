package forecast

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/store"
)

// example is a restore in plain numbers. Brute force reads it as it is, and Ask is given the facts that it stands for.
type example struct {
	Nodes      []exampleNode
	Components []exampleComponent
	// Repository is the class of the ReadWriteOnce claim that restore pods read, whose volume was made for node 0; or "".
	Repository string
}

type exampleNode struct {
	Zone, CPU int
	// Lookalike is whether a pod from elsewhere runs there that has the labels of the first component.
	Lookalike bool
}

type exampleComponent struct {
	Replicas, CPU, RestoreCPU int
	Class                     string
	Rules                     []rule
	Restore                   restoreMode
	Later                     bool
	// RollsFrom has, for each of the first replicas, the node of the pod that it replaces.
	RollsFrom []int
}

// rule is an anti-affinity, or a spread with a maxSkew of 1, over the pods of the component or of the whole cluster.
type rule struct{ Spread, ByZone, WholeCluster bool }

type restoreMode string

const (
	noRestorePods restoreMode = ""
	serial        restoreMode = "Serial"
	parallel      restoreMode = "Parallel"
	heldOpen      restoreMode = "Parallel, held open"
)

// The classes.
const (
	local            = "local"
	zonal            = "zonal"
	network          = "network"
	immediateZonal   = "immediate-zonal"
	immediateNetwork = "immediate-network"
)

const namespace = "default"

func nodeName(n int) string { return fmt.Sprint("n", n) }

func (e example) nodeLabels(n int) map[string]string {
	return map[string]string{corev1.LabelHostname: nodeName(n), corev1.LabelTopologyZone: fmt.Sprint("z", e.Nodes[n].Zone)}
}

func (e example) volume(name, class string, node int) *store.Volume {
	volume := &store.Volume{Meta: store.Meta{Name: name}, Class: class}
	tiedBy := map[string]string{local: corev1.LabelHostname, zonal: corev1.LabelTopologyZone, immediateZonal: corev1.LabelTopologyZone}
	if key := tiedBy[class]; key != "" {
		is := corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{e.nodeLabels(node)[key]}}
		term := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{is}}
		volume.Affinity = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}}
	}
	return volume
}

func exampleClaim(name, class, volume string) *store.Claim {
	spec := store.ClaimSpec{Class: class, AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}}
	return &store.Claim{Meta: store.Meta{Namespace: namespace, Name: name}, ClaimSpec: spec, Volume: volume, Bound: volume != ""}
}

func componentLabels(component int) map[string]string {
	return map[string]string{store.LabelCluster: "new", store.LabelComponent: fmt.Sprint("c", component)}
}

func examplePod(name string, component, cpu int, rules []rule, claims ...string) *store.Pod {
	spec := &store.PodSpec{Requests: store.Resources{CPU: int64(cpu) * 1000}}
	var terms []corev1.PodAffinityTerm
	for _, r := range rules {
		key, selector := corev1.LabelHostname, &metav1.LabelSelector{MatchLabels: componentLabels(component)}
		if r.ByZone {
			key = corev1.LabelTopologyZone
		}
		if r.WholeCluster {
			delete(selector.MatchLabels, store.LabelComponent)
		}
		if r.Spread {
			spec.Spread = append(spec.Spread,
				corev1.TopologySpreadConstraint{MaxSkew: 1, TopologyKey: key, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: selector})
		} else {
			terms = append(terms, corev1.PodAffinityTerm{TopologyKey: key, LabelSelector: selector})
		}
	}
	spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms}}
	meta := store.Meta{Namespace: namespace, Name: name}
	return &store.Pod{Meta: meta, Labels: store.LabelsOf(componentLabels(component)), Phase: corev1.PodPending, Spec: spec, Claims: claims}
}

func (e example) facts() []store.Fact {
	facts := []store.Fact{&store.Namespace{Meta: store.Meta{Name: namespace}}}
	for n, node := range e.Nodes {
		room := store.Resources{CPU: int64(node.CPU) * 1000}
		meta := store.Meta{Name: nodeName(n)}
		facts = append(facts, &store.Node{Meta: meta, Labels: e.nodeLabels(n), Ready: true, MaxPods: 110, Allocatable: room})
		if node.Lookalike {
			facts = append(facts, view.On(examplePod(fmt.Sprint("lookalike-", n), 0, 0, nil), nodeName(n)))
		}
	}
	for class, waits := range map[string]bool{local: true, zonal: true, network: true, immediateZonal: false, immediateNetwork: false} {
		facts = append(facts, &store.StorageClass{Meta: store.Meta{Name: class}, Provisioner: "example.com/" + class, WaitsForPod: waits})
		facts = append(facts, e.volume("sample-"+class, class, 0))
	}
	if e.Repository != "" {
		facts = append(facts, exampleClaim("repo", e.Repository, "repo"), e.volume("repo", e.Repository, 0))
	}
	return facts
}

func (e example) question() (*view.View, Question) {
	facts := e.facts()
	var q Question
	for c, component := range e.Components {
		for i := range component.Replicas {
			name := fmt.Sprintf("c%d-%d", c, i)
			claim := exampleClaim("data-"+name, component.Class, "")
			r := FutureReplica{Component: fmt.Sprint("c", c), Later: component.Later}
			r.Database = examplePod(name, c, component.CPU, component.Rules, claim.Name)
			if i < len(component.RollsFrom) {
				claim = exampleClaim(claim.Name, claim.Class, name)
				facts = append(facts, claim, e.volume(name, claim.Class, component.RollsFrom[i]))
				r.Outgoing = view.On(examplePod(name, c, component.CPU, nil, claim.Name), nodeName(component.RollsFrom[i]))
			}
			if component.Restore != noRestorePods {
				r.Restore, r.Serial = r.Component, component.Restore == serial
				r.RestorePod = examplePod("restore-"+name, c, component.RestoreCPU, component.Rules, claim.Name)
				r.RestorePod.HeldOpen = component.Restore == heldOpen
				if e.Repository != "" {
					r.RestorePod.Claims = append(r.RestorePod.Claims, "repo")
				}
			}
			r.Claims = []*store.Claim{claim}
			q.Replicas = append(q.Replicas, r)
		}
	}
	v := view.New(store.New(facts...).Snapshot(), time.Time{})
	q.World = v.World()
	return v, q
}
