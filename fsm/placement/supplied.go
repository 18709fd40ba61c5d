package placement

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/store"
)

// filterSupplies holds the pod's new claims to what their classes can still supply on each node.
func (p *probe) filterSupplies(mounts []mount) {
	byClass := map[string][]*store.Claim{}
	for _, m := range mounts {
		if m.waitsForPod() && !p.lacksAnyVolume(m) {
			byClass[m.class.Name] = append(byClass[m.class.Name], m.claim)
		}
	}
	for _, class := range slices.Sorted(maps.Keys(byClass)) {
		switch s := p.supplyOf(class); {
		case s.static:
			p.matchOffers(s, class, byClass[class])
		case s.metered:
			p.weighClaims(s, class, byClass[class])
		}
	}
}

// lacksAnyVolume holds for a claim that needs an existing volume, if berth can match none to it on any node.
// The scheduler matches none to a claim that has a node selected.
func (p *probe) lacksAnyVolume(m mount) bool {
	if m.claim.Selective || m.class.Dynamic() {
		return m.claim.Selective
	}
	for _, o := range slices.Backward(p.supplyOf(m.class.Name).offers) {
		if o.suits(m.claim) {
			return m.claim.SelectedNode != ""
		}
	}
	return true
}

// matchOffers does as the scheduler does: from the smallest claim up, each takes the smallest volume that is left.
func (p *probe) matchOffers(s *supply, class string, claims []*store.Claim) {
	slices.SortStableFunc(claims, func(a, b *store.Claim) int { return cmp.Compare(a.Bytes, b.Bytes) })
	taken := p.taken()
	wanted, blockers := make([]func(*offer) bool, len(claims)), make([]Blocker, len(claims))
	for i, c := range claims {
		wanted[i] = s.wanted(c)
		blockers[i] = shortOf(class, "has no Available volume of "+quantity(corev1.ResourceStorage, c.Bytes), "the claim "+c.Name)
	}
	p.filters = append(p.filters, func(node *store.Node, found []Blocker) []Blocker {
		left := slices.DeleteFunc(s.offersAt(node), taken)
		for i := range claims {
			if at := slices.IndexFunc(left, wanted[i]); at >= 0 {
				left = slices.Delete(left, at, at+1)
			} else {
				found = append(found, blockers[i])
			}
		}
		return found
	})
}

// weighClaims weighs each claim by itself, as the scheduler does, and then their sum, which the scheduler leaves to fail.
func (p *probe) weighClaims(s *supply, class string, claims []*store.Claim) {
	spent := p.spent()
	holds := func(node *store.Node, largest, sum int64) bool {
		return slices.ContainsFunc(s.poolsAt(node), func(pool *store.Capacity) bool {
			alone := sum == largest && spent(pool) == 0
			return pool.Bytes >= largest && (alone || pool.Free()-spent(pool) >= sum)
		})
	}
	var largest, sum int64
	for _, c := range claims {
		if largest, sum = max(largest, c.Bytes), sum+c.Bytes; c.Bytes > 0 {
			p.block(shortOf(class, "has no "+quantity(corev1.ResourceStorage, c.Bytes)+" free", "the claim "+c.Name),
				func(node *store.Node) bool { return !holds(node, c.Bytes, c.Bytes) })
		}
	}
	if sum > largest {
		together := shortOf(class, "has no "+quantity(corev1.ResourceStorage, sum)+" free", "the pod's new claims together")
		together.Summed = true
		p.block(together, func(node *store.Node) bool { return holds(node, largest, largest) && !holds(node, largest, sum) })
	}
}

func shortOf(class, lacks, whom string) Blocker {
	return Blocker{
		Reason: StorageCapacity, Object: store.Key{Kind: store.KindStorageClass, Name: class},
		Summary: lacks + " in the StorageClass " + class + " for " + whom,
	}
}

// demand is what the new claims of some pods ask of one class whose supply can run out.
type demand struct {
	*supply
	claims []*store.Claim
	// mostClaims and mostBytes are the most that one pod asks for.
	mostClaims int
	mostBytes  int64
	taken      func(*offer) bool
	spent      func(*store.Capacity) int64
	// users counts the nodes that can use each volume or pool.
	users map[store.Key]int
}

func (w World) demands(pods []*store.Pod) []*demand {
	byClass := map[string]*demand{}
	for _, pod := range pods {
		claims, bytes := map[string]int{}, map[string]int64{}
		for _, name := range pod.Claims {
			c := w.Claim(pod.Namespace, name)
			if c == nil || c.Bound {
				continue
			}
			if s := w.supplyOf(c.Class); s.static || s.metered {
				d := cmp.Or(byClass[c.Class], &demand{supply: s})
				claims[c.Class]++
				bytes[c.Class] += c.Bytes
				d.claims, d.mostClaims, d.mostBytes = append(d.claims, c), max(d.mostClaims, claims[c.Class]), max(d.mostBytes, bytes[c.Class])
				byClass[c.Class] = d
			}
		}
	}
	var demands []*demand
	for _, class := range slices.Sorted(maps.Keys(byClass)) {
		d := byClass[class]
		d.taken, d.spent, d.users = w.taken(), w.spent(), map[store.Key]int{}
		for _, node := range w.tables.allNodes(w.snap).rows {
			for _, o := range d.offersAt(node) {
				d.users[store.KeyOf(o.Volume)]++
			}
			for _, pool := range d.poolsAt(node) {
				d.users[store.KeyOf(pool)]++
			}
		}
		demands = append(demands, d)
	}
	return demands
}

// stock is what a node can supply to a demand.
type stock struct {
	// holds is how many of the pods surely get their volumes there, if no other node draws on the same.
	holds  int
	shared bool
	// trait is equal for nodes that can supply the same.
	trait string
}

func (d *demand) stockAt(node *store.Node, pods int) stock {
	var s stock
	// What several nodes draw on is the same to two of them only if it is the very same.
	note := func(f store.Fact, particular bool, shape ...any) {
		if key := store.KeyOf(f); d.users[key] > 1 || particular {
			s.shared, shape = s.shared || d.users[key] > 1, []any{key}
		}
		s.trait += fmt.Sprintln(shape...)
	}
	suitAll := 0
	for _, o := range slices.DeleteFunc(d.offersAt(node), d.taken) {
		note(o.Volume, o.Offer.For != nil, *o.Offer)
		if !slices.ContainsFunc(d.claims, func(c *store.Claim) bool { return !o.suits(c) }) {
			suitAll++
		}
	}
	s.holds = suitAll / d.mostClaims
	for _, pool := range d.poolsAt(node) {
		free := pool.Free() - d.spent(pool)
		note(pool, false, pool.Bytes, free)
		if !slices.ContainsFunc(d.claims, func(c *store.Claim) bool { return c.Bytes > pool.Bytes }) {
			s.holds = max(s.holds, int(min(int64(pods), free/max(d.mostBytes, 1))))
		}
	}
	if s.holds >= pods || d.metered && d.mostBytes == 0 {
		return stock{holds: pods}
	}
	return s
}
