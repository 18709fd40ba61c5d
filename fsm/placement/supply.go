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
	reserved := slices.ContainsFunc(s.offers, func(o *offer) bool { return o.reservedFor(c) && o.suits(c) })
	return func(o *offer) bool { return o.suits(c) && (!reserved || o.reservedFor(c)) }
}

// plannedIn returns the volumes of a class that this world has made, and whose claims it has not since replaced.
func (w *World) plannedIn(class string) []planned {
	return slices.DeleteFunc(slices.Clone(w.planned), func(p planned) bool {
		return p.claim.Class != class || w.claims[nameOf(&p.claim.Meta)] != p.claim
	})
}

// taken returns the Available volumes of a class that this world has given to claims.
func (w *World) taken(class string) map[string]bool {
	taken := map[string]bool{}
	for _, p := range w.plannedIn(class) {
		taken[p.claim.Volume] = true
	}
	return taken
}

// offerFor returns the volume that the scheduler would give a claim on a node, or nil.
func (w *World) offerFor(c *store.Claim, node *store.Node) *offer {
	s := w.supplyOf(c.Class)
	if !s.static || node == nil || c.Selective {
		return nil
	}
	wanted, taken := s.wanted(c), w.taken(c.Class)
	for _, o := range s.offersAt(node) {
		if wanted(o) && !taken[o.Name] {
			return o
		}
	}
	return nil
}

// spent returns how much of each pool the planned volumes of a class take. Which of a node's pools a driver will use
// is unknown, so each is charged.
func (w *World) spent(class string) map[*store.Capacity]int64 {
	spent := map[*store.Capacity]int64{}
	for _, p := range w.plannedIn(class) {
		for _, pool := range w.supplyOf(class).poolsAt(p.node) {
			spent[pool] += p.claim.Bytes
		}
	}
	return spent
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
