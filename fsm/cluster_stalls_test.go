package fsm_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// In these stalls every pod is well, and no phase shows a fault.

func TestStallThatNoPhaseShows(t *testing.T) {
	rejected := func(s *scenario) {
		cluster := get[*store.Cluster](s, "a")
		cluster.Unobserved, cluster.LastWord = true, store.LastWord{Reason: "PreCheckFailed", At: at(0)}
	}
	deleted := func(s *scenario) {
		cluster := get[*store.Cluster](s, "a")
		cluster.Deleting, cluster.DeletedAt, cluster.Phase = true, at(time.Minute), "Deleting"
	}
	variants(t, anHourOn, map[string]variant{
		"KubeBlocks objects to a change": {rejected, undecided(model.Unrecognised, "accept its latest change", "PreCheckFailed")},
		"or to a start": {func(s *scenario) {
			rejected(s)
			s.remove(s.pod("a-db-0"), s.standby())
			get[*store.Cluster](s, "a").Phase = "Stopped"
		}, undecided(model.Unrecognised, "PreCheckFailed")},
		"a deletion does not end": {deleted, undecided(model.Unrecognised, "Cluster a", "delete it")},
		"although every Component has gone": {func(s *scenario) {
			deleted(s)
			s.remove(s.pod("a-db-0"), s.standby(), s.workload(), get[*store.Component](s, "a-db"))
		}, undecided(model.Unrecognised, "delete it")},
		"no replica is the primary": {func(s *scenario) {
			s.giveRoles("reader", "reader")
			s.step()
			s.after(time.Minute)
		}, undecided(model.NoPrimary, "takes no writes")},
		"a repository is never checked": {
			func(s *scenario) { s.add(&store.BackupRepo{Meta: meta("", "s3"), Phase: "PreChecking"}) },
			undecided(model.Unrecognised, "BackupRepo s3", "no Job"),
		},
		"a user's own Restore gets no Job": {
			func(s *scenario) { s.add(&store.Restore{Meta: meta(home, "mine"), Phase: "Running"}) },
			undecided(model.Unrecognised, "mine", "no Job"),
		},
	}, explainedNow)
}

func TestALostPrimaryIsSeenWhenOnlyALabelChanges(t *testing.T) {
	s := anHourOn(t)
	s.step()
	s.giveRoles("reader", "reader")
	s.after(time.Second)
	assert.Empty(t, s.notices, "a failover takes a moment")
	s.after(2 * time.Minute)
	assert.Equal(t, model.NoPrimary, s.operation().Diagnosis.Reason)

	s.giveRoles("reader", "writer")
	s.after(time.Second)
	assert.Empty(t, s.engine.Operations())
}

func TestAScheduledBackupDoesNotHideAStuckRequest(t *testing.T) {
	s := backingUp(t)
	s.addRequest("r", "Restart", "Running")
	s.standby().Labels = databaseLabels("a")
	s.step()
	assert.Equal(t, model.Unrecognised, s.about("r").Reason)
}

func TestADatabaseThatAPolicyKeepsFromDeletionCanStillBeDown(t *testing.T) {
	for policy, harm := range map[string]model.Harm{"DoNotTerminate": model.DatabaseDown, "Delete": model.OperationStuck} {
		s := anHourOn(t)
		cluster := get[*store.Cluster](s, "a")
		cluster.Deleting, cluster.DeletedAt, cluster.Termination = true, at(time.Minute), policy
		report(s.pod("a-db-0"), crashing("db"))
		s.step()
		assert.Equal(t, harm, s.engine.Operations()[0].Diagnosis.Harm, policy)
	}
}
