package store

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEventsBackupsClaimsAndJobsAreFoundByWhatTheyBelongTo(t *testing.T) {
	in := func(name string) Meta { return Meta{Namespace: "db", Name: name} }
	pod := Key{Kind: KindPod, Namespace: "db", Name: "p"}
	labels := LabelsOf(map[string]string{LabelCluster: "c"})
	event, backup := &Event{Meta: in("e"), Object: Ref{Key: pod}}, &Backup{Meta: in("b"), Source: Key{Namespace: "prod", Name: "c"}}
	claim, job := &Claim{Meta: in("data"), Labels: labels}, &Job{Meta: in("j"), Labels: labels, Owner: &Owner{Kind: KindRequest}}
	other := &Event{Meta: in("other"), Object: Ref{Key: Key{Kind: KindJob, Namespace: "db", Name: "p"}}}
	read := map[Topic]struct{}{}
	snapshot := New(event, other, backup, claim, job, &Job{Meta: in("a-helm-hook"), Labels: labels}).Snapshot()

	assert.Equal(t, []*Backup{backup}, BackupsOf(snapshot, "prod", "c"))
	assert.Equal(t, []*Claim{claim}, OfCluster[*Claim](snapshot, "db", "c"))
	assert.Equal(t, []*Job{job}, OfCluster[*Job](snapshot, "db", "c"))
	assert.Equal(t, []*Event{event}, snapshot.Noting(read).EventsOf(pod))
	assert.Len(t, read, 1)
	for topic := range read {
		assert.False(t, topic.Broad())
		assert.Contains(t, Delta{After: event}.Topics(nil), topic)
		assert.NotContains(t, Delta{After: other}.Topics(nil), topic)
	}
}
