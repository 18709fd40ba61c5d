package simulation

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/berth/berth/store"
)

// instanceSet is the controller of one InstanceSet. The keys of its Revisions are the pods that it wants.
type instanceSet struct {
	*world
	cluster, class string
	// partName names the component; it is part unless set.
	partName        string
	roles           roles
	minReadySeconds int32
	// noFailover leaves the engine without a primary when that is down.
	noFailover bool
	// ordered makes a pod only once those before it are Ready; replacesOutdated is what releases from 0.9.4 do.
	ordered, replacesOutdated bool
	// deletesClaims has a pod that is scaled in take its claim with it.
	deletesClaims bool
	// overlooks is how many more pods it may make from a cache that has yet to show their pin.
	overlooks int
	// laggingClears is how many more times it may clear the pin of the pod in cleared, going by an old view of that pod.
	laggingClears int
	cleared       string
}

func (s *instanceSet) part() string { return cmp.Or(s.partName, part) }

func (s *instanceSet) name() string { return s.cluster + "-" + s.part() }

func (s *instanceSet) member(ordinal int) string { return fmt.Sprintf("%s-%d", s.name(), ordinal) }

func (s *instanceSet) labels(more ...string) store.Labels {
	return clusterLabels(s.cluster, more...).With(store.LabelComponent, s.part())
}

func (s *instanceSet) claimTemplates() []store.ClaimTemplate {
	return []store.ClaimTemplate{{Name: "data", ClaimSpec: newClaim(namespace, "", s.class).ClaimSpec}}
}

// asPart is the component's entry at an index of the Cluster's spec.
func (s *instanceSet) asPart(index, replicas int) store.Part {
	spec := &store.PartSpec{Requests: cpu(databaseCPU), Claims: s.claimTemplates()}
	return store.Part{Name: s.part(), Path: fmt.Sprintf("/spec/componentSpecs/%d", index), Replicas: int32(replicas), Spec: spec}
}

func (s *instanceSet) createComponent(replicas int, policy store.Policy) bool {
	create(s.world, &store.Component{
		Meta: store.Meta{Namespace: namespace, Name: s.name()}, Labels: s.labels(),
		Replicas: int32(replicas), Policy: policy, Requests: cpu(databaseCPU), Claims: s.claimTemplates(),
	})
	return true
}

func (s *instanceSet) component() *store.Component { return get[*store.Component](s.world, s.name()) }

func (s *instanceSet) workload() *store.Workload {
	return get[*store.Workload](s.world, s.name())
}

func (s *instanceSet) create(replicas int, policy store.Policy) bool {
	revisions := map[string]string{}
	for i := range replicas {
		revisions[s.member(i)] = "first"
	}
	create(s.world, &store.Workload{
		Meta: store.Meta{Namespace: namespace, Name: s.name()}, Labels: s.labels(), Replicas: int32(replicas),
		Pod: &store.PodSpec{Policy: policy, Requests: cpu(databaseCPU)}, Settled: true, Revisions: revisions,
		Roles: s.roles.all, PrimaryRoles: s.roles.top, MinReadySeconds: s.minReadySeconds,
	})
	s.instanceSets = append(s.instanceSets, s)
	s.startController(s.reconcilePods)
	s.startController(s.clearPins)
	s.startController(func() bool { return s.failOver() || s.probeRoles() })
	return true
}

func (s *instanceSet) setPolicy(policy store.Policy) bool {
	return edit(s.world, s.workload(), func(w *store.Workload) {
		w.Pod, w.Settled = &store.PodSpec{Policy: policy, Requests: w.Pod.Requests}, false
	})
}

// revise brings the status up to a changed template.
func (s *instanceSet) revise() bool {
	return !s.workload().Settled && edit(s.world, s.workload(), func(w *store.Workload) {
		w.Settled, w.Revisions = true, maps.Clone(w.Revisions)
		for pod := range w.Revisions {
			w.Revisions[pod] = "second"
		}
	})
}

func (s *instanceSet) databasePods() []*store.Pod {
	if workload := s.workload(); workload != nil {
		return s.podsOf(workload)
	}
	return nil
}

func (s *instanceSet) readyPods() int {
	return len(where(s.databasePods(), func(p *store.Pod) bool { return p.Ready }))
}

func (s *instanceSet) podFor(name string) store.Pod {
	workload := s.workload()
	labels := s.labels(store.LabelPodName, name, store.LabelWorkload, workload.Name, store.LabelRevision, workload.Revisions[name])
	pod := newPod(namespace, name, labels, workload.Pod.Policy, databaseCPU)
	pod.Owner, pod.Claims = ownerOf(workload), []string{dataClaim(name)}
	return pod
}

func (s *instanceSet) reconcilePods() bool {
	workload := s.workload()
	pods := s.podsOf(workload)
	for _, pod := range pods {
		revision, wanted := workload.Revisions[pod.Name]
		replaceable := s.replacesOutdated && pod.Node == "" && len(pods) == len(workload.Revisions)
		outdated := replaceable && revision != pod.Labels.Get(store.LabelRevision)
		if (!wanted || outdated || pod.Finished()) && s.deletePod(pod) {
			if !wanted && s.deletesClaims {
				s.data.scaleIn(pod)
				edit(s.world, s.claimsOf(pod)[0], func(c *store.Claim) { c.Deleting = true })
			}
			return true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(workload.Revisions)) {
		switch pod := get[*store.Pod](s.world, name); {
		case pod == nil:
			return s.makePod(name)
		case s.ordered && !pod.Ready:
			return false
		}
	}
	return false
}

func (s *instanceSet) makePod(name string) bool {
	switch claim := get[*store.Claim](s.world, dataClaim(name)); {
	case claim == nil:
		create(s.world, s.bindReserved(newClaim(namespace, dataClaim(name), s.class)))
	case claim.Deleting:
		return false
	}
	pod := s.podFor(name)
	switch hostname := s.workload().Pins[name]; {
	case hostname == "":
	case s.overlooks > 0:
		s.overlooks--
		s.setBack(pinOverlooked)
	default:
		pod.Spec = selecting(pod.Spec, hostname)
	}
	made := s.addPod(pod, podTruth{purpose: database})
	if s.rebuild != nil {
		s.rebuild.noteMade(made)
	}
	return true
}

// clearPins drops a pin when any pod of its name is on the node of its name, as KubeBlocks does.
func (s *instanceSet) clearPins() bool {
	workload := s.workload()
	if workload.Pins[s.cleared] != "" && s.laggingClears > 0 {
		s.laggingClears--
		s.setBack(pinClearedAgain)
		return s.setPins(withPin(workload.Pins, s.cleared, ""))
	}
	for _, pod := range s.podsOf(workload) {
		if pod.Node != "" && workload.Pins[pod.Name] == pod.Node {
			if !s.rebuild.successors[pod.UID] {
				s.saw(pinClearedEarly)
			}
			s.cleared = pod.Name
			return s.setPins(withPin(workload.Pins, pod.Name, ""))
		}
	}
	return false
}

func (s *instanceSet) setPins(pins store.Pins) bool {
	return edit(s.world, s.workload(), func(w *store.Workload) { w.Pins = pins })
}

// setRevision adds a pod to those wanted or, with no revision, takes it away.
func (s *instanceSet) setRevision(pod, revision string) bool {
	return edit(s.world, s.workload(), func(w *store.Workload) {
		w.Revisions = withPin(w.Revisions, pod, revision)
		w.Replicas = int32(len(w.Revisions))
	})
}

// withPin returns a copy of a map with one entry set or, for an empty value, removed.
func withPin(pins map[string]string, pod, value string) map[string]string {
	changed := map[string]string{}
	maps.Copy(changed, pins)
	if changed[pod] = value; value == "" {
		delete(changed, pod)
	}
	if len(changed) == 0 {
		return nil
	}
	return changed
}
