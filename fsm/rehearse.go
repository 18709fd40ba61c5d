package fsm

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// maxCrowdings is how many starting nodes the crowding scheduler is rehearsed from, the tightest first.
const maxCrowdings = 4

// rehearsal asks whether a restore would end with every database pod placed, after a repair.
//
// A restore pod decides where its volume is made, and berth does not decide where the scheduler puts that pod. So the
// restore is played against schedulers that choose as badly as the rules allow: one crowds the volumes together, and
// one scatters them. The repair is proven only if the database pods fit afterwards each time.
type rehearsal struct {
	groups []*group
	// renewed are the groups that get the rewritten policy.
	renewed []*group
	// tolerations are added to each restore pod that is yet to be bound.
	tolerations []corev1.Toleration
	// forced is a restore pod on the node that berth means to bind it to.
	forced *store.Pod
}

// proof is the result of a rehearsal.
type proof struct {
	flaw *flaw
	// places is whether berth would have to bind restore pods that repel each other.
	places bool
}

func (p proof) needs() []Repair {
	if p.places {
		return []Repair{Place}
	}
	return nil
}

// flaw is why a rehearsal failed.
type flaw struct {
	guard   Reason
	verdict Verdict
	text    string
}

func (f *flaw) refusal(d *Diagnosis) plan {
	p := refuse(d, f.guard, "%s", f.text)
	p.Verdict = cmp.Or(f.verdict, NeedsPerson)
	return p
}

// chooser is a scheduler: it picks one of the nodes that fit, given those that earlier restore pods went to.
type chooser func(options survey, taken []*store.Node) placement.Fit

func (r *restore) rehearse(h rehearsal) proof {
	replicas := r.cast(h)
	world := r.world().Without(r.restorePods()...)
	tied := false
	for _, one := range replicas {
		for _, claim := range one.claims {
			world = world.WithClaim(claim)
			tied = tied || one.filler != nil && !claim.Bound && world.Reach(claim.Class).Reach != placement.Free
		}
	}
	choosers := []chooser{func(options survey, taken []*store.Node) placement.Fit { return scatter(options, taken)[0] }}
	for rank := 0; tied && rank < maxCrowdings; rank++ {
		choosers = append(choosers, crowdFrom(rank))
	}
	var result proof
	for _, choose := range choosers {
		play := &play{restore: r, world: world, choose: choose}
		if play.fill(replicas); play.flaw == nil {
			play.start(replicas)
		}
		if play.flaw != nil {
			return play.proof
		}
		result.places = result.places || play.places
	}
	return result
}

// closeness scores how near a node is to others: sharing the node outweighs any sharing of a zone.
func closeness(node *store.Node, taken []*store.Node) int {
	score := 0
	for _, other := range taken {
		if other.Name == node.Name {
			score += len(taken) + 1
		} else if other.Labels[corev1.LabelTopologyZone] == node.Labels[corev1.LabelTopologyZone] {
			score++
		}
	}
	return score
}

// scatter orders nodes by how far they are from those taken, then by headroom.
func scatter(options survey, taken []*store.Node) survey {
	return slices.SortedStableFunc(slices.Values(options.roomiestFirst()), func(a, b placement.Fit) int {
		return cmp.Compare(closeness(a.Node, taken), closeness(b.Node, taken))
	})
}

// crowdFrom starts on the node that is rank-th tightest, and then stays as close to it as it may.
func crowdFrom(rank int) chooser {
	return func(options survey, taken []*store.Node) placement.Fit {
		ordered := scatter(options, taken)
		if len(taken) > 0 {
			return ordered[len(ordered)-1]
		}
		return ordered[max(0, len(ordered)-1-rank)]
	}
}

// play is one run through a rehearsal.
type play struct {
	*restore
	proof
	world  placement.World
	choose chooser
	taken  []*store.Node
	// tie is a claim whose volume came to be tied to a node or zone in the play.
	tie *store.Claim
}

// fill places the restore pods, Restore by Restore, and makes the volumes where they land.
// The pods of one Parallel Restore are there together, so their rules hold among them; no others are.
func (p *play) fill(replicas []replica) {
	for _, one := range replicas {
		for _, claim := range one.claims {
			if node := p.node(claim.SelectedNode); node != nil && !claim.Bound {
				p.provision(claim, node)
			}
		}
	}
	for _, run := range p.runs {
		cast := filter(replicas, func(one replica) bool { return one.run == run && one.filler != nil })
		var together []*store.Pod
		// Those that are bound come first, since the others must go round them.
		slices.SortStableFunc(cast, func(a, b replica) int { return cmp.Compare(b.filler.Node, a.filler.Node) })
		for _, one := range cast {
			node := p.node(one.filler.Node)
			if one.filler.Node == "" {
				node = p.schedule(one, together)
			}
			if p.flaw != nil {
				return
			}
			if node == nil {
				continue
			}
			p.taken = append(p.taken, node)
			for _, claim := range one.claims {
				p.provision(claim, node)
			}
			if !run.Serial && !one.filler.Finished() {
				together = append(together, on(one.filler, node.Name))
			}
		}
	}
}

func (p *play) provision(claim *store.Claim, node *store.Node) {
	if current := p.world.Claim(claim.Namespace, claim.Name); current != nil && !current.Bound {
		if p.world.Reach(claim.Class).Reach != placement.Free {
			p.tie = claim
		}
		p.world = p.world.Provisioned(claim, node)
	}
}

// schedule picks the node of one restore pod.
func (p *play) schedule(one replica, together []*store.Pod) *store.Node {
	pod, world := one.filler, p.world.With(together...)
	fits := p.survey(world, pod)
	if unattachable := fits.blockedOnlyBy(is(placement.AttachedElsewhere)); pod.HeldOpen && len(unattachable) > 0 {
		p.flaw = &flaw{guard: RestoreWouldNotFit, text: fmt.Sprintf("A repair would not help: the scheduler may put a restore pod on %s, which %s. "+
			"Restore with volumeRestorePolicy Serial, or from a repository that several nodes can mount at once.", unattachable[0].Node.Name, summarise(unattachable[0].Blockers))}
		return nil
	}
	options, choose := fits.fitting(), p.choose
	switch {
	case len(options) > 0:
	case pod.HeldOpen:
		options, p.places = freedBy(world, pod, fits, together...), true
		choose = func(options survey, taken []*store.Node) placement.Fit { return scatter(options, taken)[0] }
	default:
		options = p.survey(p.world, pod).fitting() // it waits until the others have finished
	}
	if len(options) == 0 {
		p.flaw = &flaw{guard: RestoreWouldNotFit, text: fmt.Sprintf("A repair would not help: the restore pod for %s would still fit no node, since %s.",
			one.database.Name, obstacles(pod.Namespace, fits.sets()))}
		return nil
	}
	if trap := p.trap(one, options); trap != nil {
		return trap
	}
	return choose(options, p.taken).Node
}

// trap returns one of the options from which the database pod could not follow its volume, whatever its siblings do.
func (p *play) trap(one replica, options survey) *store.Node {
	var homes survey
	for _, claim := range one.claims {
		reach := p.world.Reach(claim.Class)
		if p.world.Claim(claim.Namespace, claim.Name).Bound || reach.Reach == placement.Free {
			continue
		}
		if homes == nil {
			homes = p.survey(p.world, one.database).fitting()
		}
		domains := map[string]bool{}
		for _, home := range homes {
			domains[reach.Domain(home.Node)] = true
		}
		if fit := find(options, func(fit placement.Fit) bool { return !domains[reach.Domain(fit.Node)] }); fit.Node != nil {
			return fit.Node
		}
	}
	return nil
}

// start places the database pods on the volumes that the restore pods have left.
func (p *play) start(replicas []replica) {
	for _, one := range replicas {
		pod := one.database
		if pod.Node != "" {
			continue
		}
		fits := p.survey(p.world, pod)
		options := fits.fitting()
		if len(options) == 0 {
			p.flaw = p.databaseFlaw(pod, fits)
			return
		}
		if p.flaw = p.populatorFlaw(one, options); p.flaw != nil {
			return
		}
		node := options.roomiestFirst()[0].Node
		p.world = p.world.With(on(pod, node.Name))
		for _, claim := range one.claims {
			if !p.world.Claim(claim.Namespace, claim.Name).Bound {
				p.world = p.world.Provisioned(claim, node)
			}
		}
	}
}

func (p *play) databaseFlaw(pod *store.Pod, fits survey) *flaw {
	f := &flaw{guard: DatabaseWouldNotFit}
	if p.tie == nil {
		f.text = fmt.Sprintf("A repair would not help: database pod %s would fit no node, since %s. Add nodes, or restore fewer replicas.",
			pod.Name, obstacles(pod.Namespace, fits.sets()))
		return f
	}
	var nodes []string
	for _, node := range p.taken {
		nodes = append(nodes, node.Name)
	}
	reach := p.world.Reach(p.tie.Class)
	known := fmt.Sprintf("are %s, as %s shows", reach.Reach, reach.Evidence.Name)
	if f.verdict = CannotFinish; reach.Evidence.Name == "" {
		known, f.verdict = "must be taken for node-local, since it has made none yet", NeedsPerson
	}
	nearest := fits.sets()
	f.text = fmt.Sprintf("No safe repair exists: the volumes of the StorageClass %s %s, the restore pods could make them on %s, and database pod %s would then fit no node, since %s. "+
		"What would work: a repository that every node can mount, a StorageClass of network volumes, or restoring one replica and scaling out.",
		p.tie.Class, known, list(sortedUnique(nodes)), pod.Name, obstacles(pod.Namespace, nearest[:min(1, len(nearest))]))
	return f
}

// populatorFlaw checks a restore by spec.restore. Its volume is filled on the database pod's node, so every node that
// the scheduler may choose must reach a mounted repository.
func (p *play) populatorFlaw(one replica, options survey) *flaw {
	l := p.lineageOf("")
	if p.cluster.Populates == nil || l == nil || l.backup.RepoClaim == "" || every(one.claims, func(c *store.Claim) bool { return c.Bound }) {
		return nil
	}
	reader := &store.Pod{Meta: store.Meta{Namespace: l.backup.Namespace, Name: "populator"}, Spec: new(store.PodSpec), Claims: []string{l.backup.RepoClaim}}
	for _, fit := range p.world.Diagnose(reader) {
		b := find(fit.Blockers, is(placement.VolumeElsewhere, placement.ClaimMissing))
		if b.Reason != "" && slices.ContainsFunc(options, func(option placement.Fit) bool { return option.Node.Name == fit.Node.Name }) {
			return &flaw{guard: RestoreWouldNotFit, text: fmt.Sprintf("No safe repair exists: the scheduler may put pod %s on %s, where its volume would then be filled, and that node %s. "+
				"What would work: a repository that every node can mount, or a node selector for the nodes that can.", one.database.Name, fit.Node.Name, b.Summary)}
		}
	}
	return nil
}
