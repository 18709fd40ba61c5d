package placement

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/berth/berth/store"
)

// Diagnose returns the verdict on a pod for every node, in order of name.
// The pod is never in its own way: its Node, and any pod of its namespace and name, are ignored.
func (w World) Diagnose(pod *store.Pod) []Fit {
	p := newProbe(w, pod)
	p.everyNode = true
	nodes := p.allNodes().rows
	loads := p.tables.allLoads(p.snap)
	p.prepare()

	// The blockers of many nodes share an array, which spares an allocation for each.
	const chunk = 256
	var found, shared []Blocker
	fits := make([]Fit, len(nodes))
	for i, node := range nodes {
		p.at = i
		found = p.judge(node, loads[i], found[:0])
		fits[i] = Fit{Node: node, Headroom: p.headroom(node)}
		if len(found) == 0 {
			continue
		}
		if cap(shared)-len(shared) < len(found) {
			shared = make([]Blocker, 0, max(len(found), min(chunk, len(nodes)-i)))
		}
		shared = append(shared, found...)
		fits[i].Blockers = slices.Clip(shared[len(shared)-len(found):])
	}
	return fits
}

// Check returns the verdict that Diagnose would give for one node.
func (w World) Check(pod *store.Pod, node string) Fit { return w.CheckEach(pod, []string{node})[0] }

// CheckEach is Check for several nodes. It works out the pod's constraints only once.
func (w World) CheckEach(pod *store.Pod, nodes []string) []Fit {
	judge, fits := w.Judge(pod), make([]Fit, len(nodes))
	for i, name := range nodes {
		fits[i] = judge(name)
	}
	return fits
}

// Judge is CheckEach for a caller that picks each node after the last verdict.
func (w World) Judge(pod *store.Pod) func(node string) Fit {
	p := newProbe(w, pod)
	return func(name string) Fit {
		node := p.node(name)
		if node == nil {
			return Fit{Node: &store.Node{Meta: store.Meta{Name: name}}, Blockers: []Blocker{{Reason: NodeMissing, Summary: "does not exist"}}}
		}
		if p.filters == nil {
			p.prepare()
		}
		blockers := p.judge(node, new(p.snap.Load(name)), nil)
		return Fit{Node: node, Blockers: blockers, Headroom: p.headroom(node)}
	}
}

// A filter appends the blockers that one constraint puts on a node.
type filter func(node *store.Node, found []Blocker) []Blocker

// probe is one pod's constraints, worked out against a world once so that each node costs a few look-ups.
type probe struct {
	// World is without the pod itself.
	World
	pod *store.Pod
	// everyNode is whether all nodes will be judged, so that it pays to read whole tables.
	everyNode bool
	// at is then the position of the node that is being judged.
	at int

	// filters is in the order of the reasons.
	filters    []filter
	unmodelled []Blocker
	spreads    []*spread

	// nodes is nil until the probe depends on all of them.
	nodes *nodeTable
	// wantsNode is the pod's nodeSelector and required node affinity together.
	wantsNode nodeaffinity.RequiredNodeAffinity
	scratch   corev1.Node

	// guests are the pods that count on a node but are not in its stored load: hypothetical and nominated ones.
	guests map[string][]*store.Pod
	// shifts is how much each node's load differs from the stored one.
	shifts map[string]store.Load
	// load is that of the node judged last.
	load store.Load
}

func newProbe(w World, pod *store.Pod) *probe {
	return &probe{World: w.Without(pod), pod: pod}
}

func (p *probe) prepare() {
	const usualFilters = 12
	p.filters = make([]filter, 0, usualFilters)
	for _, constraint := range p.pod.Spec.Unmodelled {
		p.cannotCheck("the pod's " + constraint)
	}
	p.seatGuests()
	p.filterNodeChoice()
	p.filterTaints()
	p.block(Blocker{Reason: NodeNotReady, Summary: "is not Ready"}, func(node *store.Node) bool { return !node.Ready })
	p.filterVolumes()
	p.filterResources()
	p.filterHostPorts()
	p.filterByNeighbours()
}

func (p *probe) judge(node *store.Node, stored *store.Load, found []Blocker) []Blocker {
	p.load = p.loadOf(node.Name, stored)
	for _, f := range p.filters {
		found = f(node, found)
	}
	return append(found, p.unmodelled...)
}

// block adds a blocker that reads the same on every node where it applies.
func (p *probe) block(b Blocker, applies func(*store.Node) bool) {
	p.filters = append(p.filters, func(node *store.Node, found []Blocker) []Blocker {
		if applies(node) {
			return append(found, b)
		}
		return found
	})
}

// blockByLabels is block for a test of the node's labels that the summary states in full, and that can so be remembered.
func (p *probe) blockByLabels(b Blocker, applies func(*store.Node) bool) {
	if !p.everyNode {
		p.block(b, applies)
		return
	}
	refusing := p.tables.refusals(b.Summary, applies)
	p.block(b, func(*store.Node) bool { return refusing[p.at] })
}

func everywhere(*store.Node) bool { return true }

func (p *probe) cannotCheck(what string) { p.unmodelled = append(p.unmodelled, notProven(what)) }

func notProven(what string) Blocker {
	return Blocker{Reason: Unmodelled, Summary: "is not proven to fit: berth cannot check " + what}
}

func (p *probe) allNodes() *nodeTable {
	if p.nodes == nil {
		p.nodes = p.tables.allNodes(p.snap)
	}
	return p.nodes
}

func (p *probe) node(name string) *store.Node {
	if p.nodes == nil {
		return p.tables.node(p.snap, name)
	}
	if at, found := p.nodes.find(name); found {
		return p.nodes.rows[at]
	}
	return nil
}

// labelReader returns a function that must be called for the node that is being judged.
func (p *probe) labelReader(key string) func(*store.Node) label {
	if !p.everyNode {
		return func(node *store.Node) label { return labelOf(node, key) }
	}
	column := p.allNodes().column(key)
	return func(*store.Node) label { return column[p.at] }
}

// asAPINode dresses a node for component-helpers. The result is valid until the next call.
func (p *probe) asAPINode(node *store.Node) *corev1.Node {
	p.scratch.Name, p.scratch.Labels = node.Name, node.Labels
	return &p.scratch
}

// seat returns the node that a pod counts on, or "". As in the scheduler, a nominated pod counts only while its
// own node is being judged.
func seat(pod *store.Pod) (node string, nominated bool) {
	switch {
	case pod.Finished():
		return "", false
	case pod.Node != "":
		return pod.Node, false
	}
	return pod.Nominated, true
}
