package simulation

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const sentinelCount = 3

var leftWithOldPrimary = fault("a failover leaves a replica that no Sentinel has found with the old primary")

// sentinels learn of the replicas some seconds late, and remember each until they are reset.
type sentinels struct {
	*dataModel
	names []string
	// known holds, for each Sentinel, the replicas by the names of their pods.
	known map[string]map[string]model.Watched
	// primary is a server's id.
	primary     string
	primaryDown bool
	// mute is how many of them answer no question.
	mute    int
	delay   time.Duration
	looking bool
}

// startSentinels puts them on a node that has room for nothing else.
func (d *dataModel) startSentinels() {
	w, set := d.world, &instanceSet{world: d.world, cluster: d.cluster, partName: "sentinel"}
	s := &sentinels{dataModel: d, known: map[string]map[string]model.Watched{}, delay: pick(w, 100*time.Millisecond, 10*time.Second)}
	node := create(w, &store.Node{
		Meta: store.Meta{Name: "small"}, Ready: true, MaxPods: sentinelCount, Labels: map[string]string{corev1.LabelHostname: "small"},
	})
	create(w, &store.ComponentDefinition{
		Meta: store.Meta{Name: "sentinel"}, Service: store.Service{ServiceKind: "redis-sentinel"},
	})
	meta := store.Meta{Namespace: namespace, Name: set.name()}
	create(w, &store.Component{
		Meta: meta, Labels: set.labels(), Replicas: sentinelCount, Phase: "Running", Runtime: store.Runtime{Definition: "sentinel"},
	})
	workload := create(w, &store.Workload{Meta: meta, Labels: set.labels(), Replicas: sentinelCount, Pod: new(store.PodSpec), Settled: true})
	for i := range sentinelCount {
		pod := newPod(namespace, set.member(i), set.labels(), store.Policy{}, 0)
		pod.Owner, pod.Node, pod.Ready = ownerOf(workload), node.Name, true
		s.names = append(s.names, w.addPod(pod, podTruth{}).Name)
	}
	d.sentinels = s
	s.look()
}

// truth returns what a Sentinel would know if it looked now. It finds only the replicas that the primary itself lists.
func (s *sentinels) truth(name string) map[string]model.Watched {
	replicas := map[string]model.Watched{}
	for pod, was := range s.known[name] {
		was.Down = true
		replicas[pod] = was
	}
	for _, pod := range s.serving() {
		server := s.servers[pod.UID]
		direct := server.linked() && (server.leftWith == "" || server.leftWith == s.leader)
		if _, known := replicas[pod.Name]; known || direct {
			replicas[pod.Name] = model.Watched{Server: server.id, Pod: pod.Name, Barred: server.barred}
		}
	}
	delete(replicas, s.leader)
	return replicas
}

func (s *sentinels) look() {
	for _, name := range s.names {
		s.known[name] = s.truth(name)
	}
	primary := s.dataModel.primary()
	if s.primaryDown = primary == nil; primary != nil {
		s.primary = primary.id
	}
}

func (s *sentinels) lookSoon() {
	primary := s.dataModel.primary()
	current := s.primaryDown == (primary == nil) && (primary == nil || primary.id == s.primary)
	if s.looking || current && each(s.names, func(name string) bool { return maps.Equal(s.known[name], s.truth(name)) }) {
		return
	}
	s.looking = true
	s.after(s.upTo(s.delay), func() {
		s.looking = false
		s.look()
		s.wake(s.replication)
	})
}

// switchTo ends a failover. A Sentinel then lists the old primary as a replica, without waiting to hear of it from the new.
func (s *sentinels) switchTo(next *store.Pod) {
	for _, pod := range s.serving() {
		if server := s.servers[pod.UID]; pod.Name == s.leader || s.remember(pod.Name) {
			server.leftWith = ""
		} else {
			server.leftWith = cmp.Or(server.leftWith, s.leader)
			s.saw(leftWithOldPrimary)
		}
	}
	old := s.serverOf(get[*store.Pod](s.world, s.leader))
	for _, name := range s.names {
		if old != nil && s.known[name] != nil && s.leader != next.Name {
			s.known[name][s.leader] = model.Watched{Server: old.id, Pod: s.leader, Barred: old.barred}
		}
	}
	s.primary = s.servers[next.UID].id
}

func (s *sentinels) remember(pod string) bool {
	return slices.ContainsFunc(s.names, func(name string) bool { return s.known[name][pod].Pod != "" })
}

func (s *sentinels) mightPromote(pod *store.Pod) bool {
	return slices.ContainsFunc(s.names, func(name string) bool {
		replica, known := s.known[name][pod.Name]
		return known && !replica.Down && !replica.Barred
	})
}

func (s *sentinels) answer(name string) model.Answer {
	if slices.Index(s.names, name) < s.mute {
		return model.Answer{Fault: noAnswer}
	}
	watch := &model.Watch{Primary: s.primary, Address: s.leader, Unsettled: s.primaryDown || s.paused}
	for _, pod := range slices.Sorted(maps.Keys(s.known[name])) {
		watch.Replicas = append(watch.Replicas, s.known[name][pod])
	}
	for _, peer := range where(s.names, func(peer string) bool { return peer != name }) {
		watch.Peers = append(watch.Peers, model.Watched{Server: peer})
	}
	return model.Answer{Server: name, Watch: watch}
}
