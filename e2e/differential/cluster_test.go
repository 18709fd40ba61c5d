package differential

import (
	"fmt"
	"math/rand/v2"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	nodesPerCluster     = 8
	residentsPerCluster = 24
	nomineesPerCluster  = 3
	probesPerCluster    = 50

	host = corev1.LabelHostname
	zone = corev1.LabelTopologyZone
	rack = "example.com/rack"
	gpu  = "example.com/gpu"
	// goneNode has pods bound to it but does not exist.
	goneNode = "gone"
)

var (
	zones = []string{"a", "b", "c"}
	// namespaces maps each name to its label "env".
	namespaces = map[string]string{"red": "live", "green": "live", "blue": "test"}
)

// cluster is a random set of objects. The same seed gives the same one.
type cluster struct {
	*rand.Rand

	nodes       []*corev1.Node
	csiNodes    []*storagev1.CSINode
	drivers     []*storagev1.CSIDriver
	classes     []*storagev1.StorageClass
	capacities  []*storagev1.CSIStorageCapacity
	volumes     []*corev1.PersistentVolume
	claims      []*corev1.PersistentVolumeClaim
	attachments []*storagev1.VolumeAttachment
	// residents are bound, nominees are nominated, and probes are the pods that are judged.
	residents        []resident
	nominees, probes []*corev1.Pod
	// matched names the pods whose claims need Available volumes.
	matched map[string]bool
}

// resident is a bound pod and what becomes of it once it has been created.
type resident struct {
	*corev1.Pod
	terminating, relabelled bool
}

func randomCluster(seed uint64) *cluster {
	c := &cluster{Rand: rand.New(rand.NewPCG(seed, 0)), matched: map[string]bool{}}
	for i := range nodesPerCluster {
		c.addNode(fmt.Sprint("node-", i))
	}
	c.nodes[0].Status.Conditions[0].Status = corev1.ConditionUnknown
	if seed%2 == 0 {
		c.cordon(c.nodes[1])
	}
	c.addClasses()
	for i := range residentsPerCluster {
		c.addResident(fmt.Sprint("resident-", i))
	}
	for i := range nomineesPerCluster {
		c.addNominee(fmt.Sprint("nominee-", i))
	}
	for i := range probesPerCluster {
		c.addProbe(fmt.Sprint("probe-", i), i)
	}
	return c
}

func (c *cluster) chance(percent int) bool { return c.IntN(100) < percent }

func pick[T any](c *cluster, options ...T) T { return options[c.IntN(len(options))] }

// some returns one or two of the options.
func some[T comparable](c *cluster, options ...T) []T {
	first, second := pick(c, options...), pick(c, options...)
	if first == second {
		return []T{first}
	}
	return []T{first, second}
}

func (c *cluster) anyNode() *corev1.Node { return pick(c, c.nodes...) }

func (c *cluster) amount(options ...string) resource.Quantity {
	return resource.MustParse(pick(c, options...))
}

func (c *cluster) addNode(name string) {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{host: pick(c, name, name, "host-"+name)}}}
	if c.chance(88) {
		node.Labels[zone] = pick(c, zones...)
	}
	if c.chance(75) {
		node.Labels[rack] = pick(c, "1", "2", "3")
	}
	if c.chance(20) {
		node.Spec.Taints = []corev1.Taint{{Key: pick(c, "pool", "spot"), Value: pick(c, "db", "web"), Effect: c.taintEffect()}}
	}
	node.Status.Allocatable = corev1.ResourceList{
		corev1.ResourceCPU:              c.amount("2", "3", "4"),
		corev1.ResourceMemory:           c.amount("2Gi", "4Gi"),
		corev1.ResourceEphemeralStorage: c.amount("2Gi", "4Gi"),
		corev1.ResourcePods:             c.amount("4", "6", "20", "20", "20", "20"),
		gpu:                             c.amount("0", "1", "2"),
	}
	node.Status.Capacity = node.Status.Allocatable
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	c.nodes = append(c.nodes, node)

	if c.chance(85) {
		c.csiNodes = append(c.csiNodes, &storagev1.CSINode{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{
				{Name: diskDriver, NodeID: name, Allocatable: &storagev1.VolumeNodeResources{Count: new(pick[int32](c, 1, 2, 2, 3, 4))}},
				{Name: localDriver, NodeID: name},
			}},
		})
	}
}

// cordon sometimes adds the taint that a controller would add a moment later.
func (c *cluster) cordon(node *corev1.Node) {
	node.Spec = corev1.NodeSpec{Unschedulable: true}
	if c.chance(50) {
		node.Spec.Taints = []corev1.Taint{{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}}
	}
}

func (c *cluster) taintEffect() corev1.TaintEffect {
	return pick(c, corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute, corev1.TaintEffectPreferNoSchedule)
}

func (c *cluster) nodeSelector() *corev1.NodeSelector {
	selector := new(corev1.NodeSelector)
	for range 1 + c.IntN(2) {
		var term corev1.NodeSelectorTerm
		if c.chance(20) {
			term.MatchFields = []corev1.NodeSelectorRequirement{{
				Key: metav1.ObjectNameField, Operator: pick(c, corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn), Values: []string{c.anyNode().Name},
			}}
		}
		for range c.IntN(2) + 1 - len(term.MatchFields) {
			term.MatchExpressions = append(term.MatchExpressions, pick(c, []corev1.NodeSelectorRequirement{
				{Key: zone, Operator: corev1.NodeSelectorOpIn, Values: some(c, zones...)},
				{Key: zone, Operator: corev1.NodeSelectorOpNotIn, Values: some(c, zones...)},
				{Key: rack, Operator: pick(c, corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist)},
				{Key: rack, Operator: pick(c, corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt), Values: []string{"2"}},
			}...))
		}
		selector.NodeSelectorTerms = append(selector.NodeSelectorTerms, term)
	}
	return selector
}
