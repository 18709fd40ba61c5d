package placement

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/store"
)

// settled is changes that will not be taken back. They are indexed, so that a verdict pays only for those that bear on it.
type settled struct {
	// pods stand in for the stored ones of their names. A nil pod is one that is gone.
	pods   map[name]*store.Pod
	shifts map[string]store.Load
	guests map[string][]*store.Pod
	// byInstance has each pod under its instance label, and under those that its rules name. repellingAny has those
	// with a rule that names none.
	byInstance   map[string][]*store.Pod
	repellingAny []*store.Pod
	mounting     map[name][]*store.Pod

	claims  map[name]*store.Claim
	volumes map[string]*store.Volume
	planned map[name]planned
	use     use
}

// unsettled is shared by the worlds that have no settled change. Nothing writes to it.
var unsettled = new(settled)

// Settled returns the same world, for a caller that goes on to make hundreds of changes one after another: each would
// otherwise cost as much as all before it. A world that has been settled before shares that with its copies, so
// settling it again ends the use of them all.
func (w World) Settled() World {
	if w.settled == unsettled {
		w.settled = &settled{
			pods: map[name]*store.Pod{}, shifts: map[string]store.Load{}, guests: map[string][]*store.Pod{},
			byInstance: map[string][]*store.Pod{}, mounting: map[name][]*store.Pod{},
			claims: map[name]*store.Claim{}, volumes: map[string]*store.Volume{}, planned: map[name]planned{},
		}
	}
	s := w.settled
	for _, e := range w.edits {
		if node, pod := w.seatedBeneath(e.name); pod != nil {
			s.shifts[node] = s.shifts[node].With(pod, -1)
		}
		if earlier := s.pods[e.name]; earlier != nil {
			s.file(earlier, func(pods []*store.Pod) []*store.Pod {
				return slices.DeleteFunc(pods, func(pod *store.Pod) bool { return pod == earlier })
			})
		}
		if s.pods[e.name] = e.pod; e.pod != nil {
			s.file(e.pod, func(pods []*store.Pod) []*store.Pod { return append(pods, e.pod) })
			if node, _ := seat(e.pod); node != "" {
				s.shifts[node] = s.shifts[node].With(e.pod, +1)
			}
		}
	}
	s.use.add(w.useOfEdits())
	for claim := range w.claims.all {
		delete(s.planned, claim)
	}
	for _, p := range w.standingPlans() {
		s.planned[nameOf(&p.claim.Meta)] = p
	}
	maps.Insert(s.claims, w.claims.all)
	maps.Insert(s.volumes, w.volumes.all)
	return World{snap: w.snap, quiet: w.quiet, tables: w.tables, settled: s}
}

// file changes each list that a pod belongs in.
func (s *settled) file(pod *store.Pod, change func([]*store.Pod) []*store.Pod) {
	if node, _ := seat(pod); node != "" {
		s.guests[node] = change(s.guests[node])
	}
	for _, claim := range slices.Compact(slices.Sorted(slices.Values(pod.Claims))) {
		key := name{pod.Namespace, claim}
		s.mounting[key] = change(s.mounting[key])
	}
	own := pod.Labels.Get(store.LabelCluster)
	s.byInstance[own] = change(s.byInstance[own])
	for _, term := range pod.Spec.Repulsions() {
		if instance, named := instanceOf(term.LabelSelector); !named || !wellFormed(term.NamespaceSelector) {
			s.repellingAny = change(s.repellingAny)
		} else if instance != own {
			s.byInstance[instance] = change(s.byInstance[instance])
		}
	}
}

// concerning returns, in order, at least the pods that some selectors match and those whose rules match a pod.
func (s *settled) concerning(pod *store.Pod, selectors []*metav1.LabelSelector) []*store.Pod {
	pods := slices.Concat(s.repellingAny, s.byInstance[pod.Labels.Get(store.LabelCluster)])
	for _, selector := range selectors {
		instance, named := instanceOf(selector)
		if !named {
			return s.all()
		}
		pods = append(pods, s.byInstance[instance]...)
	}
	return slices.Compact(sortPods(pods))
}

func (s *settled) all() []*store.Pod {
	return sortPods(slices.DeleteFunc(slices.Collect(maps.Values(s.pods)), func(pod *store.Pod) bool { return pod == nil }))
}

// seatedBeneath returns the pod that an edit of a name takes off a node, if there is one. A stored pod that is only
// nominated is in no load, and is left out wherever it is met.
func (w *World) seatedBeneath(n name) (node string, pod *store.Pod) {
	pod, isSettled := w.settled.pods[n]
	if !isSettled {
		if pod = store.Get[*store.Pod](w.quiet, n.namespace, n.name); pod != nil && !pod.Occupies() {
			return "", nil
		}
	}
	if pod != nil {
		node, _ = seat(pod)
	}
	if node == "" {
		return "", nil
	}
	return node, pod
}

// unedited appends those of some settled pods that no later edit has replaced.
func (w *World) unedited(to, settled []*store.Pod) []*store.Pod {
	for _, pod := range settled {
		if _, edited := w.findEdit(nameOf(&pod.Meta)); !edited {
			to = append(to, pod)
		}
	}
	return to
}
