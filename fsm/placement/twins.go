package placement

import (
	"reflect"
	"slices"

	"github.com/berth/berth/store"
)

// distinct leaves out each pod on which every node's verdict is that on an earlier one, but for the names of new claims.
// None of the pods may be in the world.
func (w World) distinct(pods []*store.Pod) []*store.Pod {
	var kept []*store.Pod
	for _, pod := range pods {
		if !slices.ContainsFunc(kept, func(other *store.Pod) bool { return w.twins(pod, other) }) {
			kept = append(kept, pod)
		}
	}
	return kept
}

func (w World) twins(a, b *store.Pod) bool {
	sameClaim := func(x, y string) bool {
		first, second := w.Claim(a.Namespace, x), w.Claim(b.Namespace, y)
		return x == y || w.unused(first) && w.unused(second) && reflect.DeepEqual(first.ClaimSpec, second.ClaimSpec)
	}
	return a.Namespace == b.Namespace && reflect.DeepEqual(a.Spec, b.Spec) && slices.EqualFunc(a.Claims, b.Claims, sameClaim) &&
		w.selectedAlike(a, b)
}

// unused holds for a claim that has no volume, no node and no pod on a node.
func (w World) unused(c *store.Claim) bool {
	if c == nil || c.Deleting || c.Bound || c.Lost || c.Volume != "" || c.SelectedNode != "" {
		return false
	}
	return len((&probe{World: w}).users(mount{key: store.KeyOf(c)})) == 0
}

// selectedAlike reports whether two pods with the same rules differ in no label that any rule looks at.
func (w World) selectedAlike(a, b *store.Pod) bool {
	if a.Labels == b.Labels {
		return true
	}
	keys := map[string]bool{}
	others := slices.Concat(w.tables.farRepellers(w.snap), slices.Collect(w.added(w.settled.all())), slices.Collect(w.snap.NominatedPods()))
	for _, pod := range append(others, a) {
		for _, term := range slices.Concat(pod.Spec.Repulsions(), pod.Spec.Attractions()) {
			noteKeys(keys, term.LabelSelector, term.MatchLabelKeys, term.MismatchLabelKeys)
		}
	}
	for _, rule := range a.Spec.Spread {
		noteKeys(keys, rule.LabelSelector, rule.MatchLabelKeys)
	}
	neighbours := w.tables.podsIn(w.snap, a.Namespace)
	neighbours.index()
	for _, pair := range [][2]store.Labels{{a.Labels, b.Labels}, {b.Labels, a.Labels}} {
		for key, value := range pair[0].All() {
			if other, set := pair[1].Lookup(key); (!set || other != value) && (keys[key] || neighbours.selected[key]) {
				return false
			}
		}
	}
	return true
}
