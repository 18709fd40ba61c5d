package store_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/store"
)

func topicsRead(read func(*store.Snapshot)) map[store.Topic]struct{} {
	topics := map[store.Topic]struct{}{}
	read(store.New().Snapshot().Noting(topics))
	return topics
}

func TestAnEditWakesTheReadersItCanAffect(t *testing.T) {
	readers := map[string]func(*store.Snapshot){
		"the pod":    func(s *store.Snapshot) { store.Get[*store.Pod](s, "ns", "p") },
		"all nodes":  func(s *store.Snapshot) { store.All[*store.Node](s) },
		"neighbours": func(s *store.Snapshot) { s.PodsIn("ns") },
		"claim":      func(s *store.Snapshot) { s.PodsMounting("ns", "data") },
		"nominees":   func(s *store.Snapshot) { s.NominatedPods() },
		"room":       (*store.Snapshot).AwaitRoom,
		"never":      func(s *store.Snapshot) { s.Load("n"); s.PodsHolding("n"); s.Attachments("n") },
	}
	bound, attachment := pod("p", "n"), &store.Attachment{Meta: meta("a"), Node: "n"}
	becomes := func(change func(*store.Pod)) store.Delta {
		return store.Delta{Before: bound, After: pod("p", "n", change)}
	}
	moved := []string{"neighbours", "room", "the pod"}

	for name, test := range map[string]struct {
		edit store.Delta
		want []string
	}{
		"an unbound pod appears": {store.Delta{After: pod("p", "")}, []string{"the pod"}},
		"it is nominated": {
			store.Delta{Before: pod("p", ""), After: pod("p", "", func(p *store.Pod) { p.Nominated = "n" })},
			[]string{"neighbours", "nominees", "the pod"},
		},
		"it is bound":                {store.Delta{Before: pod("p", ""), After: bound}, []string{"neighbours", "the pod"}},
		"it turns Ready":             {becomes(func(p *store.Pod) { p.Ready = true }), []string{"the pod"}},
		"it is relabelled":           {becomes(func(p *store.Pod) { p.Labels = "a=b" }), moved},
		"it is resized":              {becomes(func(p *store.Pod) { p.Spec.Requests.Memory = 1 }), moved},
		"it starts to terminate":     {becomes(func(p *store.Pod) { p.Deleting = true }), moved},
		"it is replaced in one step": {becomes(func(p *store.Pod) { p.UID = "new" }), moved},
		"it finishes":                {becomes(finished), moved},
		"it goes":                    {store.Delta{Before: bound}, moved},
		"a pod elsewhere arrives":    {store.Delta{After: pod("p", "n", mounting("data"), func(p *store.Pod) { p.Namespace = "ns2" })}, nil},
		"a pod leaves an index":      {store.Delta{Before: pod("q", "", mounting("data")), After: pod("q", "")}, []string{"claim"}},
		"a claim of the pod's name":  {store.Delta{After: &store.Claim{Meta: meta("p")}}, nil},
		"a node appears":             {store.Delta{After: &store.Node{Meta: store.Meta{Name: "n"}}}, []string{"all nodes"}},
		"a volume is attached":       {store.Delta{After: attachment}, nil},
		"a volume is detached":       {store.Delta{Before: attachment}, []string{"room"}},
	} {
		var woken []string
		for reader, read := range readers {
			topics := topicsRead(read)
			if slices.ContainsFunc(test.edit.Topics(nil), func(topic store.Topic) bool { _, wasRead := topics[topic]; return wasRead }) {
				woken = append(woken, reader)
			}
		}
		assert.ElementsMatch(t, test.want, woken, name)
	}
}

func TestOnlyTopicsOfTheClusterAtLargeAreBroad(t *testing.T) {
	for broad, read := range map[bool]func(*store.Snapshot){
		true: func(s *store.Snapshot) {
			store.All[*store.Node](s)
			store.OfClass[*store.Volume](s, "fast")
			s.PodsIn("ns")
			s.Controllers()
			s.AwaitRoom()
		},
		false: func(s *store.Snapshot) {
			store.Get[*store.Pod](s, "ns", "p")
			store.OwnedBy[*store.Pod](s, "uid")
			store.OfCluster[*store.Pod](s, "ns", "db")
			s.PodsMounting("ns", "data")
			s.AddonJobs("mysql")
		},
	} {
		topics := topicsRead(read)
		require.Len(t, topics, 5)
		for topic := range topics {
			assert.Equal(t, broad, topic.Broad(), topic)
		}
	}
}
