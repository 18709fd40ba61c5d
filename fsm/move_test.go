package fsm_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// moveStory is `berth move` beside a KubeBlocks that does at once what it is asked. Each new replica is Ready at once too.
type moveStory struct {
	*scenario
	primary string
	barred  map[string]bool
	// says changes the answers of the replicas.
	says func(*model.Answer)
	// steps are the writes that the database could notice, since they were last asked for.
	steps []string
	made  int
}

// ordered has one pod moved, of a PostgreSQL that has a replica on each of the nodes. The first is the primary.
func ordered(t *testing.T, pod string, way store.Way, nodes ...string) *moveStory {
	m := &moveStory{scenario: plain(t), primary: "a-db-0", barred: map[string]bool{}, says: func(*model.Answer) {}}
	m.settings.OnlyMoves, m.settings.Mover = true, "me"
	m.add(newNode("n4", "a"), newNode("n5", "a"))
	m.addDatabase("a", "local", apartFrom("a"), nodes...)
	m.runsPostgreSQL("a")
	m.cluster().Parts[0].Spec = &store.PartSpec{}
	get[*store.Component](m.scenario, "a-db").KeepsClaims = way == store.RebuildInPlace
	m.labelRoles()
	claims := map[string]types.UID{"data-" + pod: m.claim("data-" + pod).UID}
	m.orders = []model.Order{{Cluster: store.KeyOf(m.cluster()), Pod: pod, Way: way, Claims: claims, To: "n4"}}
	return m
}

func (m *moveStory) cluster() *store.Cluster { return get[*store.Cluster](m.scenario, "a") }

func (m *moveStory) state() model.State { return m.states[model.MoveOf(store.KeyOf(m.cluster()))] }

func (m *moveStory) labelRoles() {
	m.giveRoles()
	for _, pod := range m.pods("a-db-") {
		pod.Labels = pod.Labels.With(store.LabelRole, map[bool]string{true: "writer", false: "reader"}[pod.Name == m.primary])
	}
}

// scale makes the Cluster's pods those of a size.
func (m *moveStory) scale(size store.Size) {
	part, component, workload := &m.cluster().Parts[0], get[*store.Component](m.scenario, "a-db"), m.workload()
	part.Replicas, part.Spec.Offline, component.Replicas, component.Offline = size.Replicas, size.Offline, size.Replicas, size.Offline
	workload.Replicas, workload.Revisions = size.Replicas, map[string]string{}
	for ordinal := range 4 {
		name := fmt.Sprint("a-db-", ordinal)
		wanted := len(workload.Revisions) < int(size.Replicas) && !slices.Contains(size.Offline, name)
		if wanted {
			workload.Revisions[name] = "r1"
		}
		switch exists := len(m.pods(name)) > 0; {
		case exists && !wanted:
			m.remove(m.pod(name), m.claim("data-"+name))
			delete(m.barred, name)
		case wanted && !exists:
			m.arrives(ordinal, workload.Pins[name])
			workload.Pins = workload.Pins.Without(name)
		}
	}
}

// arrives gives a replica a new pod and a new volume.
func (m *moveStory) arrives(ordinal int, node string) {
	m.made++
	pod := run(m.addReplica(m.workload(), ordinal, "local"), node)
	claim := m.claim(pod.Claims[0])
	pod.UID, claim.UID = types.UID(fmt.Sprint("pod-", m.made)), types.UID(fmt.Sprint("claim-", m.made))
	m.provision(claim, node)
	m.labelRoles()
}

func (m *moveStory) apply(a *model.Action) {
	switch name := a.Object.Name; a.Verb {
	case model.WritePin:
		m.pin(a)
	case model.ReleasePin:
		m.workload().Pins = m.workload().Pins.Without(a.Pod)
	case model.Bar, model.LiftBar:
		m.barred[name] = a.Verb == model.Bar
	case model.HandOver:
		m.primary = a.Pod
		m.labelRoles()
	case model.CreateRequest:
		request := m.addRequest(a.Request, "RebuildInstance", "Running")
		request.Rebuilds = []store.RebuildItem{{Part: "db", Instance: name, Target: a.Node, InPlace: true}}
	case model.EndRequest:
		get[*store.Request](m.scenario, name).Phase = "Aborted"
	default:
		if m.cluster().Move = a.Move; a.Part != nil {
			m.scale(a.Move.Size())
		}
	}
	if !slices.Contains([]model.Verb{model.RenewMove, model.NoteMove, model.WritePin, model.ReleasePin}, a.Verb) {
		m.steps = append(m.steps, a.Describe())
	}
}

func (m *moveStory) answersAsFound() {
	m.t.Helper()
	m.answers(func(a *model.Answer) {
		a.Primary, a.Following, a.Barred = a.Pod.Name == m.primary, a.Pod.Name != m.primary, m.barred[a.Pod.Name]
	}, m.says)
}

// goesOn carries out each action that is due now, short of one with some verb.
func (m *moveStory) goesOn(until model.Verb) (stopped bool) {
	m.t.Helper()
	for len(m.actions) > 0 {
		switch a := m.actions[0]; {
		case a.Verb == until:
			return true
		case a.Verb == model.Ask:
			m.answersAsFound()
		case m.verify(a) != nil:
			m.finish(a, model.Stale)
		default:
			m.writes(a.Verb, a.Object.Name, m.apply)
		}
	}
	return false
}

// reaches lets the move go on until it is about to make some write.
func (m *moveStory) reaches(verb model.Verb) {
	m.t.Helper()
	for range 30 {
		if m.after(time.Second); m.goesOn(verb) {
			m.steps = nil
			return
		}
	}
	require.FailNow(m.t, "the move never comes to "+string(verb), "%v %s", m.steps, m.describe())
}

// takes lets the move go on for a time, and returns its steps.
func (m *moveStory) takes(span time.Duration) (steps []string) {
	m.t.Helper()
	const looks = 20
	for range looks {
		// A question keeps its distance from the renewal of the lease.
		for _, pause := range []time.Duration{span / looks, 100 * time.Millisecond} {
			m.after(pause)
			m.goesOn("")
		}
	}
	steps, m.steps = m.steps, nil
	return steps
}

func (m *moveStory) endsAsFound(replicas int32) {
	m.t.Helper()
	assert.Nil(m.t, m.cluster().Move)
	assert.True(m.t, m.cluster().Parts[0].Size().Equal(store.Size{Replicas: replicas}))
	assert.Len(m.t, m.pods("a-db-"), int(replicas))
	assert.Empty(m.t, m.workload().Pins)
	for pod, barred := range m.barred {
		assert.False(m.t, barred, pod)
	}
}

const (
	takesOffline = "take pod a-db-1 offline, which deletes its volumes"
	endsTheMove  = "remove the record of the move on Cluster a"
)

func TestOneOfTwoReplicasMovesBesideASpare(t *testing.T) {
	m := ordered(t, "a-db-1", store.Replace, "n1", "n2")

	assert.Equal(t, []string{
		"begin the move of pod a-db-1 off node n2", "add the spare replica a-db-2 on node n3",
		"bar pod a-db-1 from promotion", takesOffline, "bring pod a-db-1 online on node n4",
		"bar pod a-db-2 from promotion", "remove the spare replica a-db-2", endsTheMove,
	}, m.takes(time.Minute))
	assert.Equal(t, model.Done, m.state())
	m.endsAsFound(2)
	m.transcribed("move")
}

func TestAPrimaryHandsOverThroughItsEngineBeforeItGoes(t *testing.T) {
	m := ordered(t, "a-db-0", store.Replace, "n1", "n2", "n3")
	m.reaches(model.HandOver)
	assert.Equal(t, "postgresql-hand-over", m.actions[0].Execs[0].Program, "KubeBlocks's own switchover does not pause writes")

	assert.Equal(t, []string{
		"hand the role of pod a-db-0 over to a-db-1", "bar pod a-db-0 from promotion",
		"take pod a-db-0 offline, which deletes its volumes", "bring pod a-db-0 online on node n4", endsTheMove,
	}, m.takes(time.Minute))
	m.endsAsFound(3)
}

func TestASpareIsNotBarredWhileTheOtherStandbyStillIs(t *testing.T) {
	m := ordered(t, "a-db-1", store.Replace, "n1", "n2")
	m.reaches(model.BringOnline)
	m.writes(model.BringOnline, "a", func(a *model.Action) {
		m.apply(a)
		m.barred["a-db-1"] = true
	})

	m.reaches(model.Bar)
	assert.Equal(t, "a-db-2", m.actions[0].Object.Name)
	assert.False(t, m.barred["a-db-1"], "no standby could be promoted")
}

func TestASpareThatIsReadyAndEmptyIsWaitedForAsLongAsItFills(t *testing.T) {
	m := ordered(t, "a-db-1", store.Replace, "n1", "n2")
	m.reaches(model.AddSpare)
	m.says = of("a-db-2", func(a *model.Answer) { isEmpty(a); a.Copied = uint64(m.now.Sub(epoch).Seconds()) << 20 })

	assert.Equal(t, []string{"add the spare replica a-db-2 on node n3", "bar pod a-db-2 from promotion"}, m.takes(40*time.Minute))
	assert.Contains(t, m.operation().WaitsFor, "GiB so far")

	m.says = func(*model.Answer) {}
	assert.Subset(t, m.takes(time.Minute), []string{"allow pod a-db-2 to be promoted again", takesOffline})
	m.endsAsFound(2)
}

func TestAMoveWhoseSpareNeverFillsIsUndone(t *testing.T) {
	m := ordered(t, "a-db-1", store.Replace, "n1", "n2")
	m.reaches(model.AddSpare)
	m.says = of("a-db-2", isEmpty)

	assert.NotContains(t, m.takes(10*time.Minute), takesOffline)
	assert.Equal(t, model.MoveUndone, m.operation().Diagnosis.Reason)
	m.endsAsFound(2)
}

func TestOnlyASpareThatComesCloserIsWaitedFor(t *testing.T) {
	const ahead = 1 << 20
	for name, c := range map[string]struct {
		says     func(a *model.Answer, seconds uint64)
		waitedOn bool
	}{
		"it catches up":           {func(a *model.Answer, seconds uint64) { a.Position = 11 * seconds }, true},
		"it falls behind":         {func(a *model.Answer, seconds uint64) { a.Position = 9 * seconds }, false},
		"its lag goes to and fro": {func(a *model.Answer, seconds uint64) { a.Position = 10*seconds + min(seconds%300, 200) }, false},
		"its copy restarts once":  {func(a *model.Answer, seconds uint64) { isEmpty(a); a.Copied = seconds % 3000 }, true},
		"its copy keeps failing":  {func(a *model.Answer, seconds uint64) { isEmpty(a); a.Copied = seconds % 120 }, false},
	} {
		m := ordered(t, "a-db-1", store.Replace, "n1", "n2")
		m.reaches(model.AddSpare)
		m.says = func(a *model.Answer) {
			seconds := uint64(m.now.Sub(epoch).Seconds())
			if a.Position = ahead + 10*seconds; a.Pod.Name == "a-db-2" {
				c.says(a, seconds)
			}
		}

		for range 6 {
			assert.NotContains(t, m.takes(10*time.Minute), takesOffline, name)
		}
		if assert.Equal(t, c.waitedOn, m.cluster().Move != nil, name); !c.waitedOn {
			assert.Equal(t, model.MoveUndone, m.operation().Diagnosis.Reason, name)
		}
	}
}

func TestAMoveThatStallsOnAWriteNamesThatWrite(t *testing.T) {
	m := ordered(t, "a-db-1", store.Replace, "n1", "n2", "n3")
	for range 5 {
		m.reaches(model.TakeOffline)
		m.now = m.now.Add(time.Minute)
		m.finish(m.actions[0], model.Stale)
	}
	m.takes(time.Minute)
	assert.Contains(t, m.operation().Diagnosis.Cause, "no progress for a chance to "+takesOffline)
}

func TestAStandbyStaysIfThePrimaryDiesJustBeforeItWouldGo(t *testing.T) {
	m := ordered(t, "a-db-1", store.Replace, "n1", "n2")
	m.reaches(model.TakeOffline)
	m.node("n1").Ready = false

	assert.Equal(t, []string{"allow pod a-db-1 to be promoted again"}, m.takes(time.Minute))
	assert.Contains(t, m.operation().WaitsFor, "no replica says that it is the primary")
}

func TestARequestIsEndedIfItsReplicaIsPromotedAllTheSame(t *testing.T) {
	m := ordered(t, "a-db-1", store.RebuildInPlace, "n1", "n2", "n3")
	m.reaches(model.CreateRequest)
	assert.True(t, m.barred["a-db-1"])
	request := m.actions[0].Request
	m.goesOn("")
	m.primary = "a-db-1"

	m.takes(time.Minute)
	assert.Equal(t, "Aborted", get[*store.Request](m.scenario, request).Phase)
	assert.Contains(t, m.operation().Diagnosis.Cause, "may have become the only copy")
	m.endsAsFound(3)
}

func TestAReplacementWhoseClaimsHaveYetToShowIsNotTakenForTheOldPod(t *testing.T) {
	stuck := func(_ *moveStory, pod *store.Pod) {
		pod.Node, pod.Phase, pod.Ready, pod.Unschedulable = "", corev1.PodPending, false, true
		pod.Spec.NodeSelector = pairs(hostname, "n4")
	}
	for verb, change := range map[model.Verb]func(*moveStory, *store.Pod){
		model.NoteMove:  func(*moveStory, *store.Pod) {},
		model.DeletePod: stuck,
		model.ReleasePin: func(m *moveStory, pod *store.Pod) {
			stuck(m, pod)
			m.workload().Pins = store.Pins{pod.Name: "n4"}
		},
	} {
		t.Run(string(verb), func(t *testing.T) {
			m := ordered(t, "a-db-1", store.RebuildInPlace, "n1", "n2", "n3")
			m.reaches(model.CreateRequest)
			m.pod("a-db-1").UID = "replacement"
			change(m, m.pod("a-db-1"))
			m.finish(m.actions[0], model.Failed)
			m.reaches(verb)
			require.NoError(t, m.verify(m.actions[0]))

			m.claim("data-a-db-1").UID = "renewed"
			assert.ErrorContains(t, m.verify(m.actions[0]), "data-a-db-1 has changed")
		})
	}
}

func TestASpareThatASyncTakesAwayIsAddedAgainBeforeTheReplicaGoes(t *testing.T) {
	m := ordered(t, "a-db-1", store.Replace, "n1", "n2")
	m.reaches(model.TakeOffline)
	m.scale(store.Size{Replicas: 2})

	steps := m.takes(time.Minute)
	added := slices.Index(steps, "add the spare replica a-db-2 on node n3")
	assert.True(t, added >= 0 && added < slices.Index(steps, takesOffline), steps)
	m.endsAsFound(2)
}

func TestASecondMoverWaitsForTheLeaseAndFinishesTheFirstMoveFirst(t *testing.T) {
	m := ordered(t, "a-db-1", store.Replace, "n1", "n2", "n3")
	m.reaches(model.BringOnline)
	m.restart()
	m.settings.Mover = "another"
	m.orders = []model.Order{{Cluster: store.KeyOf(m.cluster()), Pod: "a-db-2", Way: store.Replace, To: "n5"}}

	assert.Empty(t, m.takes(10*time.Second))
	assert.Contains(t, m.operation().WaitsFor, "which me is carrying out")
	assert.Equal(t, []string{
		"take up the unfinished move of pod a-db-1", "bring pod a-db-1 online on node n4", endsTheMove,
		"begin the move of pod a-db-2 off node n3", "bar pod a-db-2 from promotion",
		"take pod a-db-2 offline, which deletes its volumes", "bring pod a-db-2 online on node n5", endsTheMove,
	}, m.takes(time.Minute))
	m.endsAsFound(3)
}

func TestATargetThatIsCordonedMidwayGivesWayToAnother(t *testing.T) {
	for _, before := range []model.Verb{model.TakeOffline, model.BringOnline} {
		m := ordered(t, "a-db-1", store.Replace, "n1", "n2", "n3")
		m.reaches(before)
		m.node("n4").Cordoned = true
		m.finish(m.actions[0], model.Stale)

		assert.Contains(t, m.takes(time.Minute), "bring pod a-db-1 online on node n5", before)
		assert.Equal(t, model.Done, m.state())
	}
}

func TestAReplicaThatRecoveryHasMovedAlreadyIsASuccess(t *testing.T) {
	m := ordered(t, "a-db-1", store.Replace, "n1", "n2")
	m.arrives(1, "n3")

	assert.Empty(t, m.takes(time.Minute))
	assert.Equal(t, model.Done, m.state())
}
