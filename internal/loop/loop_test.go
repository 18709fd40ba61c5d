package loop

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

func always() bool { return true }

func TestTheModeFollowsTheInformersAndTheLease(t *testing.T) {
	for name, test := range map[string]struct {
		// synced is before the inbox is emptied, and after.
		synced  []bool
		leading bool
		want    model.Mode
	}{
		"the leader":               {[]bool{true, true}, true, model.Acting},
		"a follower":               {[]bool{true, true}, false, model.Standby},
		"a list ends in between":   {[]bool{false, true}, true, model.Syncing},
		"a list begins in between": {[]bool{true, false}, true, model.Syncing},
	} {
		l := New(fsm.New(model.DefaultSettings()))
		l.Leading = func() bool { return test.leading }
		l.Synced = func() (synced bool) {
			synced, test.synced = test.synced[0], test.synced[1:]
			return synced
		}
		var mode model.Mode
		l.OnStep = func(in model.Input, _ []model.Decision) { mode = in.Mode }
		l.Turn(time.Unix(1000, 0))
		assert.Equal(t, test.want, mode, name)
	}
}

// undecided hides every decision, as a step does in which an operation changes and keeps its state.
type undecided struct{}

func (undecided) Step(engine *fsm.Engine, in model.Input) []model.Decision {
	engine.Step(in)
	return nil
}

func TestAnOperationThatEndsWithNoDecisionIsPublishedAsEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := New(fsm.New(model.DefaultSettings()))
		published, steps := make(chan int, 100), 0
		l.Synced, l.Recorder = always, undecided{}
		l.OnOperations = func(operations []model.Operation) { published <- len(operations) }
		l.OnStep = func(model.Input, []model.Decision) { steps++ }

		labels := store.LabelsOf(map[string]string{store.LabelManagedBy: "kubeblocks", store.LabelAddon: "redis"})
		job := &store.Job{Meta: store.Meta{Namespace: "kb", Name: "install-redis-addon", UID: "job"}, Labels: labels}
		pod := &store.Pod{
			Meta: store.Meta{Namespace: "kb", Name: "install", UID: "pod"}, Labels: labels, Spec: &store.PodSpec{},
			Owner: &store.Owner{Kind: store.KindJob, Name: job.Name, UID: job.UID}, Phase: corev1.PodPending, Unschedulable: true,
		}
		l.Change(store.Put(job))
		l.Change(store.Put(pod))
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go l.Run(ctx, nil)
		require.Equal(t, 1, <-published)

		l.Change(store.Change{Key: store.KeyOf(pod)})
		l.Change(store.Change{Key: store.KeyOf(job)})
		synctest.Wait()
		began, stepsBefore := time.Now(), steps
		require.Zero(t, <-published)
		assert.LessOrEqual(t, time.Since(began), publishPause)
		assert.Equal(t, stepsBefore, steps, "publishing takes no step, which would add to the event log")
	})
}
