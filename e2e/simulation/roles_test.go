package simulation

import (
	"slices"
	"time"

	"github.com/berth/berth/store"
)

const (
	primary   = "primary"
	secondary = "secondary"
)

// roles are those of a database engine. top is empty where they all have the same priority.
type roles struct{ all, top []string }

var (
	withPrimary = roles{all: []string{primary, secondary}, top: []string{primary}}
	equalRoles  = roles{all: []string{"readwrite", "notready"}}
	noRoles     = roles{}
)

func (s *instanceSet) anyRoles() {
	s.roles = pick(s.world, withPrimary, withPrimary, equalRoles, noRoles)
}

// roleOf is what the engine's probe answers for a pod.
func (s *instanceSet) roleOf(pod *store.Pod) string {
	switch {
	case len(s.roles.all) == 0:
		return ""
	case len(s.roles.top) == 0:
		return s.roles.all[0]
	case s.pods[pod.UID].leads:
		return primary
	}
	return secondary
}

// probeRoles labels the Ready pods. Like KubeBlocks, it leaves a pod that does not answer with the label that it had.
func (s *instanceSet) probeRoles() bool {
	return anyOf(s.world, s.databasePods(), func(pod *store.Pod) bool {
		role := s.roleOf(pod)
		if !pod.Ready || pod.Labels.Get(store.LabelRole) == role {
			return false
		}
		return edit(s.world, pod, func(p *store.Pod) { p.Labels = p.Labels.With(store.LabelRole, role) })
	})
}

// failOver has the engine promote a Ready replica when its primary is down or gone.
func (s *instanceSet) failOver() bool {
	if s.data != nil {
		return false // it elects by its rows
	}
	ready := where(s.databasePods(), func(p *store.Pod) bool { return p.Ready })
	led := slices.ContainsFunc(ready, func(p *store.Pod) bool { return s.pods[p.UID].leads })
	if s.noFailover || len(s.roles.top) == 0 || len(ready) == 0 || led {
		return false
	}
	s.promote(pick(s.world, ready...))
	return true
}

func (s *instanceSet) promote(next *store.Pod) {
	for _, pod := range s.databasePods() {
		if s.pods[pod.UID].leads && !pod.Ready {
			s.saw(failedOver)
		}
		s.pods[pod.UID].leads = pod.UID == next.UID
	}
	s.wakeControllers()
}

// available is KubeBlocks's word: Ready for minReadySeconds, and with a role if the engine has any.
func (s *instanceSet) available(pod *store.Pod) bool {
	since := pod.ReadySince.Time().Add(time.Duration(s.minReadySeconds) * time.Second)
	hasRole := len(s.roles.all) == 0 || pod.Labels.Get(store.LabelRole) != ""
	return pod.Ready && !pod.Deleting && hasRole && !s.now.Before(since)
}
