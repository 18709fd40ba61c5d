package fsm_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// These are the tests of safety rule 9 for a rebuild that starts when the request ahead of it has ended.

// queueRebuildOfPeer takes a-db-0 down, and has a request to rebuild it wait behind another.
func (s *scenario) queueRebuildOfPeer(ahead string) *store.Request {
	s.pod("a-db-0").Ready = false
	queued := s.addRequest("q", "RebuildInstance", "Pending")
	queued.Rebuilds = []store.RebuildItem{{Part: "db", Instance: "a-db-0", InPlace: true}}
	get[*store.Cluster](s, "a").Queue = []string{ahead, "q"}
	return queued
}

func TestRebuildIsNotHelpedWhileOneThatIsQueuedBehindItHasNoOtherCopy(t *testing.T) {
	variants(t, repelledHelper, map[string]func(*scenario){
		"it is approved": func(s *scenario) { s.request().Approved = true },
		"its volumes are gone, and its new pod is stuck": func(s *scenario) {
			*s = *misplaced(s.t)
			s.node("n2").Labels[hostname], s.workload().Pins = "ip-2", store.Pins{"a-db-1": "n2"}
			s.recreate(1, "third").Unschedulable = true
		},
	}, func(s *scenario, change func(*scenario)) {
		change(s)
		queued := s.queueRebuildOfPeer("r")
		s.step()
		require.Empty(s.t, s.actions)
		d := s.diagnosisOf("a-db-1")
		assert.Equal(s.t, model.NoOtherCopy, d.Refusal)
		assert.Contains(s.t, textOf(d), "kubectl delete opsrequest/q ")

		queued.Approved = true
		s.step()
		assert.Len(s.t, s.actions, 1)
	})
}

func TestAdviceToEndARequestFirstDeletesAQueuedRebuildThatHasNoOtherCopy(t *testing.T) {
	s := repelledHelper(t)
	s.pod("a-db-1").Ready = false
	queued := s.queueRebuildOfPeer("r")
	s.step()
	d := s.diagnosisOf("a-db-1")
	assert.Contains(t, d.Advice, "Delete OpsRequest q first")
	require.Len(t, d.Commands, 2)
	assert.Contains(t, d.Commands[0].String(), "kubectl delete opsrequest/q ")
	assert.Contains(t, d.Commands[1].String(), "kubectl patch opsrequest/r ")

	queued.Approved = true
	s.step()
	assert.Len(t, s.diagnosisOf("a-db-1").Commands, 1)
}

func TestQueuedRebuildWithNoOtherCopyIsNotToldHowToGetOn(t *testing.T) {
	s := anHourOn(t)
	s.addRequest("ahead", "Upgrade", "Running")
	s.queueRebuildOfPeer("ahead").Created = at(59 * time.Minute)
	report(s.standby(), waiting("db", "ImagePullBackOff")).Ready = false
	d := s.about("q")
	require.NotNil(t, d)
	assert.Equal(t, model.NoOtherCopy, d.Refusal)
	assert.Contains(t, textOf(d), "kubectl delete opsrequest/q ")
	assert.NotContains(t, textOf(d), "berth explain")
}

func TestCorrectedRetryIsKeptWhenTheRebuildOfThePrimaryIsEnded(t *testing.T) {
	s := repelledHelper(t)
	s.giveRoles("reader", "writer")
	s.queueRebuildOfPeer("r")
	s.step()
	s.after(time.Minute)
	d := s.diagnosisOf("a-db-1")
	require.Len(t, d.Commands, 1)
	assert.Contains(t, d.Commands[0].String(), "kubectl patch opsrequest/r ")
	assert.Contains(t, textOf(s.diagnosisOf("")), "berth explain opsrequest/r ")
}

func TestEndingAWaitingRequestStartsOnlyThoseThatItHoldsBack(t *testing.T) {
	for name, c := range map[string]struct {
		queue   []string
		deletes []string
	}{
		"it is the head of the queue": {[]string{"typo", "q"}, []string{"q", "typo"}},
		"it is behind the other":      {[]string{"q", "typo"}, []string{"typo"}},
		"a third is ahead of both":    {[]string{"third", "typo", "q"}, []string{"typo"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := anHourOn(t)
			s.standby().Ready = false
			s.queueRebuildOfPeer("typo")
			s.addRequest("third", "Restart", "Pending")
			s.addRequest("typo", "RebuildInstance", "Pending").Rebuilds = []store.RebuildItem{{Part: "db", Instance: "a-db-9", InPlace: true}}
			get[*store.Cluster](s, "a").Queue = c.queue
			s.step()
			d := s.diagnosisOf("a-db-9")
			assert.Contains(t, d.Advice, "make another with the right name")
			require.Len(t, d.Commands, len(c.deletes))
			for i, request := range c.deletes {
				assert.Contains(t, d.Commands[i].String(), "kubectl delete opsrequest/"+request+" ")
			}
		})
	}
}
