package relocate

import (
	"cmp"
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// ranking has the nodes in order of the headroom that pods of one size would leave. It is kept from plan to plan, so
// that each judges only the first few nodes. It proves nothing.
type ranking struct {
	nodes []ranked
	zones []string
	// seen is how many of the planner's targets it has taken in.
	seen int
}

type ranked struct {
	node     *store.Node
	zone     string
	headroom float64
}

type podSize struct{ cpu, memory int64 }

func roomiestFirst(a, b ranked) int {
	if a.headroom != b.headroom {
		return cmp.Compare(b.headroom, a.headroom)
	}
	return cmp.Compare(a.node.Name, b.node.Name)
}

func zoneOf(node *store.Node) string {
	if node == nil {
		return ""
	}
	return node.Labels[corev1.LabelTopologyZone]
}

// search finds the nodes that one pod fits.
type search struct {
	*ranking
	pod   *store.Pod
	judge func(node string) placement.Fit
}

func (p *Planner) search(world placement.World, pod *store.Pod) search {
	size := podSize{pod.Spec.Requests.CPU, pod.Spec.Requests.Memory}
	s := search{ranking: p.rankings[size], pod: pod, judge: world.Judge(pod)}
	if s.ranking == nil || len(p.targeted)-s.seen > len(s.nodes) {
		s.ranking = p.rank(world, pod)
		p.rankings[size] = s.ranking
	}
	for ; s.seen < len(p.targeted); s.seen++ {
		name := p.targeted[s.seen]
		if at := slices.IndexFunc(s.nodes, func(r ranked) bool { return r.node.Name == name }); at >= 0 {
			fuller := s.nodes[at]
			fuller.headroom, s.nodes = s.judge(name).Headroom, slices.Delete(s.nodes, at, at+1)
			at, _ = slices.BinarySearchFunc(s.nodes, fuller, roomiestFirst)
			s.nodes = slices.Insert(s.nodes, at, fuller)
		}
	}
	return s
}

func (p *Planner) rank(world placement.World, pod *store.Pod) *ranking {
	r := &ranking{seen: len(p.targeted)}
	for _, fit := range p.view.Fits(world, pod) {
		if !p.avoid[fit.Node.Name] {
			r.nodes = append(r.nodes, ranked{fit.Node, zoneOf(fit.Node), fit.Headroom})
			if !slices.Contains(r.zones, zoneOf(fit.Node)) {
				r.zones = append(r.zones, zoneOf(fit.Node))
			}
		}
	}
	slices.SortFunc(r.nodes, roomiestFirst)
	return r
}

// fitting yields the wanted nodes that the pod fits, in the order of view.Fits.BestFirst.
func (s search) fitting(wanted func(ranked) bool) iter.Seq[*store.Node] {
	return func(yield func(*store.Node) bool) {
		for _, lastResort := range []bool{false, true} {
			for _, r := range s.nodes {
				if wanted(r) && view.Avoided(s.pod, r.node) > 0 == lastResort && s.judge(r.node.Name).OK() && !yield(r.node) {
					return
				}
			}
		}
	}
}
