package placement

import (
	"slices"

	"github.com/berth/berth/store"
)

// Unrelated reports whether no rule of a pod selects a pod of the world, and no rule of theirs selects it.
// Its verdicts then do not depend on its name or its namespace.
func (w World) Unrelated(pod *store.Pod) bool {
	p := newProbe(w, pod)
	terms := p.ownTerms(slices.Concat(pod.Spec.Attractions(), pod.Spec.Repulsions()))
	p.spreads = p.ownSpreads()
	repellers, selected := &repellers{probe: p}, false
	p.visitNeighbours(terms, func(other *store.Pod, stored bool) {
		selected = selected || slices.ContainsFunc(terms, func(t *term) bool { return t.selects(other) }) ||
			slices.ContainsFunc(p.spreads, func(s *spread) bool { return s.counts(pod, other) })
		repellers.consider(other, stored)
	})
	return !selected && len(repellers.byRule) == 0
}
