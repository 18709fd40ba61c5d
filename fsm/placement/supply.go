package placement

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/berth/berth/store"
)

// supply is where the new claims of one StorageClass get their volumes from, if that can run out:
// the Available volumes of a static class, or the capacity that a driver publishes.
type supply struct {
	static, metered bool
	// offers has the smallest first.
	offers   []*offer
	reserved map[store.Key][]*offer
	offersOn byNode[*offer]
	poolsOn  byNode[*store.Capacity]
}

// offer is an Available volume.
type offer struct {
	*store.Volume
	nodes *nodeaffinity.LazyErrorNodeSelector
	rank  int
}

// planned is a volume that a World has made for a claim.
type planned struct {
	claim *store.Claim
	node  *store.Node
}

func (w *World) supplyOf(name string) *supply {
	s, known := w.tables.supplies[name]
	if known {
		return s
	}
	s = new(supply)
	w.tables.supplies[name] = s
	class := store.Get[*store.StorageClass](w.snap, "", name)
	if class == nil {
		return s
	}
	if s.static = !class.Dynamic(); s.static {
		s.addOffers(w.snap, name)
	} else if driver := store.Get[*store.CSIDriver](w.snap, "", class.Provisioner); driver != nil && driver.PublishesCapacity {
		s.metered = true
		for pool := range store.OfClass[*store.Capacity](w.snap, name) {
			if pool.Topology != nil && wellFormed(pool.Topology) {
				s.poolsOn.add(pool, pool.Topology.MatchLabels)
			}
		}
	}
	return s
}

func (s *supply) addOffers(snap *store.Snapshot, class string) {
	for volume := range store.OfClass[*store.Volume](snap, class) {
		if volume.Offer != nil && !volume.Deleting {
			s.offers = append(s.offers, &offer{Volume: volume})
		}
	}
	slices.SortStableFunc(s.offers, func(a, b *offer) int { return cmp.Compare(a.Offer.Bytes, b.Offer.Bytes) })
	for rank, o := range s.offers {
		if o.rank = rank; o.Affinity != nil {
			o.nodes = nodeaffinity.NewLazyErrorNodeSelector(o.Affinity)
		}
		if to := o.Offer.For; to != nil {
			s.reserved = appendAt(s.reserved, to.Key, o)
		}
		s.offersOn.add(o, neededLabels(o.Affinity))
	}
}

// neededLabels returns some labels that each node of a selector has.
func neededLabels(nodes *corev1.NodeSelector) map[string]string {
	needed := map[string]string{}
	if nodes != nil && len(nodes.NodeSelectorTerms) == 1 {
		for _, r := range nodes.NodeSelectorTerms[0].MatchExpressions {
			if r.Operator == corev1.NodeSelectorOpIn && len(r.Values) == 1 {
				needed[r.Key] = r.Values[0]
			}
		}
	}
	return needed
}

// offersAt returns the volumes that a node can use, smallest first. As in the scheduler, an affinity sees only its labels.
func (s *supply) offersAt(node *store.Node) []*offer {
	labelled := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: node.Labels}}
	offers := s.offersOn.find(node, func(o *offer) bool {
		if o.nodes == nil {
			return true
		}
		matches, _ := o.nodes.Match(labelled) // an invalid affinity selects no node
		return matches
	})
	slices.SortFunc(offers, func(a, b *offer) int { return cmp.Compare(a.rank, b.rank) })
	return offers
}

func (s *supply) poolsAt(node *store.Node) []*store.Capacity {
	return s.poolsOn.find(node, func(pool *store.Capacity) bool { return matchesNode(pool.Topology, node) })
}

// suits holds for a volume that the claim could be bound to, wherever that is.
func (o *offer) suits(c *store.Claim) bool {
	lacks := func(mode corev1.PersistentVolumeAccessMode) bool { return !slices.Contains(o.Offer.AccessModes, mode) }
	return o.Offer.Bytes >= c.Bytes && o.Offer.Block == c.Block && o.Offer.Attributes == c.Attributes &&
		!slices.ContainsFunc(c.AccessModes, lacks) && (o.Offer.For == nil || o.reservedFor(c))
}

func (o *offer) reservedFor(c *store.Claim) bool {
	to := o.Offer.For
	return to != nil && to.Key == store.KeyOf(c) && (to.UID == "" || to.UID == c.UID)
}

// wanted returns the test for the volumes that a claim may take: the one that is reserved for it, or else any that suits it.
func (s *supply) wanted(c *store.Claim) func(*offer) bool {
	reserved := slices.ContainsFunc(s.reserved[store.KeyOf(c)], func(o *offer) bool { return o.reservedFor(c) && o.suits(c) })
	return func(o *offer) bool { return o.suits(c) && (!reserved || o.reservedFor(c)) }
}

// ReservedFor returns an Available volume to which the next claim of the same name and class would be bound, or nil.
func (w World) ReservedFor(c *store.Claim) *store.Volume {
	for _, o := range w.supplyOf(c.Class).reserved[store.KeyOf(c)] {
		if o.Offer.For.UID == "" {
			return o.Volume
		}
	}
	return nil
}

// use is what planned volumes take: how many have each Available volume, and how many bytes of each pool.
type use struct {
	volumes map[string]int64
	pools   map[*store.Capacity]int64
}

func (u *use) add(more use) {
	for volume, count := range more.volumes {
		u.volumes = addAt(u.volumes, volume, count)
	}
	for pool, bytes := range more.pools {
		u.pools = addAt(u.pools, pool, bytes)
	}
}

func addAt[K comparable](sums map[K]int64, key K, amount int64) map[K]int64 {
	if sums == nil {
		sums = map[K]int64{}
	}
	sums[key] += amount
	return sums
}

// standingPlans returns the volumes made since the world was settled, whose claims it has not since replaced.
func (w *World) standingPlans() []planned {
	return slices.DeleteFunc(slices.Clone(w.planned), func(p planned) bool { return w.claims.get(nameOf(&p.claim.Meta)) != p.claim })
}

// useOfEdits returns how the use differs from the settled one. Which of a node's pools a driver will take is unknown,
// so each is charged.
func (w *World) useOfEdits() use {
	var u use
	charge := func(p planned, times int64) {
		if s := w.supplyOf(p.claim.Class); s.static {
			u.volumes = addAt(u.volumes, p.claim.Volume, times)
		} else {
			for _, pool := range s.poolsAt(p.node) {
				u.pools = addAt(u.pools, pool, times*p.claim.Bytes)
			}
		}
	}
	for _, p := range w.standingPlans() {
		charge(p, +1)
	}
	if len(w.settled.planned) > 0 {
		for claim := range w.claims.all {
			if replaced, found := w.settled.planned[claim]; found {
				charge(replaced, -1)
			}
		}
	}
	return u
}

// taken returns the test for the Available volumes that this world has given to claims.
func (w *World) taken() func(*offer) bool {
	settled, edits := w.settled.use.volumes, w.useOfEdits().volumes
	return func(o *offer) bool { return settled[o.Name]+edits[o.Name] > 0 }
}

// spent returns how much of a pool this world's planned volumes take.
func (w *World) spent() func(*store.Capacity) int64 {
	settled, edits := w.settled.use.pools, w.useOfEdits().pools
	return func(pool *store.Capacity) int64 { return settled[pool] + edits[pool] }
}

// offerFor returns the volume that the scheduler would give a claim on a node, or nil.
func (w *World) offerFor(c *store.Claim, node *store.Node) *offer {
	s := w.supplyOf(c.Class)
	if !s.static || node == nil || c.Selective {
		return nil
	}
	wanted, taken := s.wanted(c), w.taken()
	for _, o := range s.offersAt(node) {
		if wanted(o) && !taken(o) {
			return o
		}
	}
	return nil
}

// byNode holds things that each select some nodes. A local driver has one for every node, so each is filed under a
// label that it needs, and a node is tried only against those filed under its own labels.
type byNode[T any] struct {
	keys    []string
	byLabel map[domain][]T
	others  []T
}

func (b *byNode[T]) add(item T, needed map[string]string) {
	// The emptiest file keeps selectors that share a zone but not a node apart.
	var best domain
	for key, value := range needed {
		label := domain{key, value}
		if best.key == "" || cmp.Or(cmp.Compare(len(b.byLabel[label]), len(b.byLabel[best])), cmp.Compare(key, best.key)) < 0 {
			best = label
		}
	}
	if best.key == "" {
		b.others = append(b.others, item)
		return
	}
	if b.byLabel == nil {
		b.byLabel = map[domain][]T{}
	}
	b.byLabel[best] = append(b.byLabel[best], item)
	if !slices.Contains(b.keys, best.key) {
		b.keys = append(b.keys, best.key)
	}
}

func (b *byNode[T]) find(node *store.Node, selects func(T) bool) []T {
	var found []T
	try := func(items []T) {
		for _, item := range items {
			if selects(item) {
				found = append(found, item)
			}
		}
	}
	try(b.others)
	for _, key := range b.keys {
		try(b.byLabel[domain{key, node.Labels[key]}])
	}
	return found
}
