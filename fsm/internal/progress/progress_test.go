package progress

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/store"
)

// shop is a Running Cluster of two replicas, whose second has just been rebuilt onto n2.
type shop struct {
	cluster   *store.Cluster
	component *store.Component
	workload  *store.Workload
	pods      []*store.Pod
	request   *store.Request
	more      []store.Fact
	// moveStarted is the setting of that name.
	moveStarted bool
}

func meta(name string) store.Meta { return store.Meta{Namespace: "ns", Name: name, Created: 100} }

var labels = store.LabelsOf(map[string]string{store.LabelManagedBy: "kubeblocks", store.LabelCluster: "a", store.LabelComponent: "db"})

func newShop() *shop {
	s := &shop{
		cluster:   &store.Cluster{Meta: meta("a"), Phase: "Running"},
		component: &store.Component{Meta: meta("a-db"), Labels: labels},
		workload:  &store.Workload{Meta: meta("a-db"), Labels: labels, Replicas: 2, Pod: &store.PodSpec{}},
		request: &store.Request{
			Meta: meta("r"), Type: "RebuildInstance", Cluster: "a", Phase: "Succeed",
			Rebuilds: []store.RebuildItem{{Part: "db", Instance: "a-db-1", Target: "n2", InPlace: true}},
		},
	}
	for _, place := range [][2]string{{"a-db-0", "n1"}, {"a-db-1", "n2"}} {
		s.pods = append(s.pods, &store.Pod{
			Meta: meta(place[0]), Labels: labels, Node: place[1], Phase: corev1.PodRunning, Started: true, Ready: true,
			Owner: &store.Owner{Kind: store.KindWorkload, Name: "a-db"}, Spec: &store.PodSpec{}, Status: &store.PodStatus{},
		})
	}
	return s
}

func (s *shop) judge(object store.Fact) Progress {
	changes := []store.Change{store.Put(s.cluster), store.Put(s.component), store.Put(s.workload), store.Put(s.request)}
	for _, pod := range s.pods {
		changes = append(changes, store.Put(pod))
	}
	for _, f := range s.more {
		changes = append(changes, store.Put(f))
	}
	v := view.New(store.New().Snapshot().With(changes...), time.Unix(200, 0))
	v.Settings.MoveStarted = s.moveStarted
	return Of(v, object)
}

type expectation struct {
	change func(*shop)
	end    string
	says   string
}

func (e expectation) check(t *testing.T, p Progress) {
	end := map[[2]bool]string{{true, false}: "succeeded", {false, true}: "failed", {false, false}: "unfinished"}
	assert.Equal(t, e.end, end[[2]bool{p.Succeeded, p.Failed}], p.Summary)
	assert.Contains(t, p.Summary, e.says)
}

func ofType(kind string) func(*shop) {
	return func(s *shop) { s.request.Type, s.request.Rebuilds = kind, nil }
}

func TestARequestSucceedsOnlyOnItsPods(t *testing.T) {
	for name, e := range map[string]expectation{
		"on its target":     {func(*shop) {}, "succeeded", "a-db-1 on n2"},
		"on another node":   {func(s *shop) { s.pods[1].Node = "n3" }, "failed", "on node n3, and its target was n2"},
		"not yet started":   {func(s *shop) { s.pods[1].Node, s.pods[1].Started = "n3", false }, "unfinished", "n3"},
		"to be moved":       {func(s *shop) { s.pods[1].Node, s.moveStarted = "n3", true }, "unfinished", "n3"},
		"not Ready":         {func(s *shop) { s.pods[1].Ready = false }, "unfinished", "a-db-1 to become Ready"},
		"only the old pod":  {func(s *shop) { s.pods[1].Created = 50 }, "unfinished", "no pod that replaces a-db-1"},
		"a node gone quiet": {func(s *shop) { s.more = append(s.more, &store.Node{Meta: store.Meta{Name: "n2"}}) }, "unfinished", "node n2"},
		"still running":     {func(s *shop) { s.request.Phase = "Running" }, "unfinished", "is Running"},
		"aborted":           {func(s *shop) { s.request.Phase = "Aborted" }, "failed", "Aborted"},
		"failed": {
			func(s *shop) { s.request.Phase, s.request.LastWord.Reason = "Failed", "ValidateFailed" }, "failed", "ValidateFailed",
		},
		"a scale-out's new pod": {
			func(s *shop) {
				s.request.Rebuilds[0] = store.RebuildItem{Instance: "a-db-7", NewPod: "a-db-0", Target: "n2"}
			}, "failed", "a-db-0",
		},
		"a restart":            {ofType("Restart"), "succeeded", "a-db-0 on n1, a-db-1 on n2"},
		"a scaling, one short": {func(s *shop) { ofType("HorizontalScaling")(s); s.workload.Replicas = 3 }, "unfinished", "3 pods"},
		"a stop":               {func(s *shop) { ofType("Stop")(s); s.workload.Paused, s.pods = true, nil }, "succeeded", "It is stopped"},
		"a backup":             {func(s *shop) { ofType("Backup")(s); s.pods = nil }, "succeeded", "has succeeded"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop()
			e.change(s)
			e.check(t, s.judge(s.request))
		})
	}
}

func TestAClusterIsDoneOnlyWithItsDataAndItsPods(t *testing.T) {
	loading := func(phase string) func(*shop) {
		owner := &store.Owner{Kind: store.KindComponent, Name: "a-db"}
		return func(s *shop) {
			s.more = append(s.more, &store.Restore{Meta: meta("a-postready"), Labels: labels, Owner: owner, Phase: phase})
		}
	}
	for name, e := range map[string]expectation{
		"running":            {func(*shop) {}, "succeeded", "a-db-0 on n1"},
		"just edited":        {func(s *shop) { s.cluster.Unobserved = true }, "unfinished", "take up the change"},
		"its Component too":  {func(s *shop) { s.component.Unobserved = true }, "unfinished", "take up the change"},
		"a request goes on":  {func(s *shop) { s.request.Phase = "Running" }, "unfinished", "OpsRequest r"},
		"no pods":            {func(s *shop) { s.pods = nil }, "unfinished", "it has 0"},
		"data being loaded":  {loading("Running"), "unfinished", "Restore a-postready"},
		"data never loaded":  {loading("Failed"), "unfinished", "Restore a-postready"},
		"data loaded":        {loading("Completed"), "succeeded", ""},
		"a Backup still due": {func(s *shop) { s.cluster.Restoring = map[string]store.Key{"db": {Name: "b"}} }, "unfinished", "restored"},
		"being deleted":      {func(s *shop) { s.cluster.Deleting = true }, "failed", "being deleted"},
		"a pod to be rolled": {func(s *shop) {
			s.workload.Revisions, s.pods[0].Labels = map[string]string{"a-db-0": "new"}, labels.With(store.LabelRevision, "old")
		}, "unfinished", "a-db-0 to be updated"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop()
			e.change(s)
			e.check(t, s.judge(s.cluster))
		})
	}
}

func TestObjectsThatLeaveNoPodGoByTheirPhase(t *testing.T) {
	for object, e := range map[store.Fact]expectation{
		&store.Addon{Phase: "Enabled"}:                                              {end: "succeeded"},
		&store.Addon{Phase: "Failed", Unobserved: true}:                             {end: "unfinished"},
		&store.Backup{Phase: "Running"}:                                             {end: "unfinished"},
		&store.Backup{Phase: "Running", Continuous: true}:                           {end: "succeeded"},
		&store.Backup{Phase: "Failed", LastWord: store.LastWord{Reason: "Timeout"}}: {end: "failed", says: "Timeout"},
		&store.Job{Finished: true, Failed: true, Reason: "BackoffLimitExceeded"}:    {end: "failed", says: "BackoffLimitExceeded"},
		&store.Job{Finished: true}:                                                  {end: "succeeded"},
	} {
		e.check(t, newShop().judge(object))
	}
}

func TestADatabasePodThatHasEndedHasNotSucceeded(t *testing.T) {
	s := newShop()
	s.pods[0].Phase, s.pods[0].Ready = corev1.PodSucceeded, false
	expectation{end: "unfinished", says: "has ended"}.check(t, s.judge(s.pods[0]))
}
