package forecast

import "slices"

const nowhere = -1

// bruteForce tries every order and every node, with rules of its own and no shortcut. It shares no code with Ask.
type bruteForce struct {
	example
	replicas []bruteReplica
	known    map[[mostReplicas]bruteReplica]bool
}

// mostReplicas is three components of three.
const mostReplicas = 9

// bruteReplica holds the index of a node, or nowhere, for each thing that a replica has.
type bruteReplica struct {
	component                              int
	volume, restorePod, database, outgoing int
}

type brutePod struct {
	component, node, cpu int
	rules                []rule
}

func newBruteForce(e example) *bruteForce {
	b := &bruteForce{example: e, known: map[[mostReplicas]bruteReplica]bool{}}
	for c, component := range e.Components {
		for i := range component.Replicas {
			r := bruteReplica{c, nowhere, nowhere, nowhere, nowhere}
			if i < len(component.RollsFrom) {
				r.volume, r.outgoing = component.RollsFrom[i], component.RollsFrom[i]
			}
			b.replicas = append(b.replicas, r)
		}
	}
	return b
}

// alwaysEndsWell reports whether every database pod gets a node, whatever happens from here on.
func (b *bruteForce) alwaysEndsWell() bool {
	var state [mostReplicas]bruteReplica
	copy(state[:], b.replicas)
	if _, known := b.known[state]; !known {
		b.known[state] = b.everyStepEndsWell()
	}
	return b.known[state]
}

func (b *bruteForce) everyStepEndsWell() bool {
	moved, finished := false, true
	for i, before := range b.replicas {
		if before.database != nowhere {
			continue
		}
		finished = false
		next, berthPicks, deadlock := b.steps(before)
		endsWell := func(after bruteReplica) bool {
			b.replicas[i] = after
			defer func() { b.replicas[i] = before }()
			return b.alwaysEndsWell()
		}
		switch {
		case deadlock:
			return false
		case len(next) == 0:
			continue
		case berthPicks && !slices.ContainsFunc(next, endsWell):
			return false
		case !berthPicks && slices.ContainsFunc(next, func(after bruteReplica) bool { return !endsWell(after) }):
			return false
		}
		moved = true
	}
	return moved || finished
}

func (b *bruteForce) awaitsRestorePod(r bruteReplica) bool {
	return b.Components[r.component].Restore != noRestorePods && r.restorePod == nowhere
}

// steps lists what can happen next to one replica.
func (b *bruteForce) steps(r bruteReplica) (next []bruteReplica, berthPicks, deadlock bool) {
	c := b.Components[r.component]
	var earlierPending, restoring, peerPending bool
	for _, other := range b.replicas {
		earlierPending = earlierPending || !b.Components[other.component].Later && other.database == nowhere
		restoring = restoring || other.component == r.component && b.awaitsRestorePod(other)
		peerPending = peerPending || other.component == r.component && other.database == nowhere && other.outgoing == nowhere
	}
	switch {
	case c.Later && earlierPending:
	case c.Class == immediateZonal && r.volume == nowhere:
		for n := range b.Nodes {
			r.volume = n
			next = append(next, r)
		}
	case b.awaitsRestorePod(r):
		return b.restoreSteps(r)
	case restoring, r.outgoing != nowhere && peerPending:
	case r.outgoing != nowhere:
		r.outgoing = nowhere
		next = append(next, r)
	default:
		pods := b.lastingPods()
		for n := range b.Nodes {
			pod := brutePod{r.component, n, c.CPU, c.Rules}
			if b.reaches(c.Class, r.volume, n) && b.hasRoom(pod, pods) && b.obeys(pod, pods) {
				next = append(next, bruteReplica{r.component, r.volume, r.restorePod, n, nowhere})
			}
		}
	}
	return next, false, false
}

func (b *bruteForce) restoreSteps(r bruteReplica) (next []bruteReplica, berthPicks, deadlock bool) {
	c, lasting := b.Components[r.component], b.lastingPods()
	var siblings []brutePod
	for _, other := range b.replicas {
		if other.component == r.component && other.restorePod != nowhere && c.Restore != serial {
			siblings = append(siblings, brutePod{r.component, other.restorePod, c.RestoreCPU, c.Rules})
		}
	}
	all := slices.Concat(lasting, siblings)
	var now, byBinding, afterSiblings []bruteReplica
	for n := range b.Nodes {
		if !b.reaches(c.Class, r.volume, n) || !b.reaches(b.Repository, 0, n) {
			continue
		}
		pod, placed := brutePod{r.component, n, c.RestoreCPU, c.Rules}, r
		if placed.restorePod = n; r.volume == nowhere {
			placed.volume = n
		}
		// The scheduler does not know that a ReadWriteOnce volume attaches to one node at a time.
		attaches := b.Repository == "" || !slices.ContainsFunc(siblings, func(sibling brutePod) bool { return sibling.node != n })
		if b.hasRoom(pod, all) && b.obeys(pod, all) {
			now, deadlock = append(now, placed), deadlock || !attaches && c.Restore == heldOpen
		}
		if b.hasRoom(pod, all) && b.obeys(pod, lasting) && attaches {
			byBinding = append(byBinding, placed)
		}
		if b.hasRoom(pod, lasting) && b.obeys(pod, lasting) {
			afterSiblings = append(afterSiblings, placed)
		}
	}
	switch {
	case len(now) > 0:
		return now, false, deadlock
	case c.Restore == heldOpen:
		return byBinding, true, false
	}
	return afterSiblings, false, false
}

// lastingPods returns all pods that have a node, but for restore pods.
func (b *bruteForce) lastingPods() []brutePod {
	pods := make([]brutePod, 0, len(b.replicas))
	for n, node := range b.Nodes {
		if node.Lookalike {
			pods = append(pods, brutePod{node: n})
		}
	}
	for _, r := range b.replicas {
		c := b.Components[r.component]
		if r.database != nowhere {
			pods = append(pods, brutePod{r.component, r.database, c.CPU, c.Rules})
		} else if r.outgoing != nowhere {
			pods = append(pods, brutePod{r.component, r.outgoing, c.CPU, nil})
		}
	}
	return pods
}

func (b *bruteForce) together(byZone bool, n, m int) bool {
	return n == m || byZone && b.Nodes[n].Zone == b.Nodes[m].Zone
}

func (b *bruteForce) reaches(class string, volume, node int) bool {
	tied := class == local || class == zonal || class == immediateZonal
	return volume == nowhere || !tied || b.together(class != local, volume, node)
}

func (b *bruteForce) hasRoom(pod brutePod, others []brutePod) bool {
	free := b.Nodes[pod.node].CPU
	for _, other := range others {
		if other.node == pod.node {
			free -= other.cpu
		}
	}
	return pod.cpu == 0 || pod.cpu <= free
}

// selected counts the pods that a rule of a component selects in the domain of a node.
func (b *bruteForce) selected(r rule, component, node int, pods ...brutePod) int {
	count := 0
	for _, pod := range pods {
		if (r.WholeCluster || pod.component == component) && b.together(r.ByZone, node, pod.node) {
			count++
		}
	}
	return count
}

// obeys holds if a pod breaks none of its own rules, and no other pod's anti-affinity.
func (b *bruteForce) obeys(pod brutePod, others []brutePod) bool {
	for _, r := range pod.rules {
		here := b.selected(r, pod.component, pod.node, others...)
		if !r.Spread && here > 0 {
			return false
		}
		for n := range b.Nodes {
			if r.Spread && here > b.selected(r, pod.component, n, others...) {
				return false
			}
		}
	}
	for _, other := range others {
		for _, r := range other.rules {
			if !r.Spread && b.selected(r, other.component, other.node, pod) > 0 {
				return false
			}
		}
	}
	return true
}
