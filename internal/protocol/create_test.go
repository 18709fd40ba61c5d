package protocol

import (
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// lostNode is the API server of a cluster whose standby had its disk on the deleted node n2.
type lostNode struct {
	API
	facts   []store.Fact
	cluster *store.Cluster
	// version is the Cluster's.
	version int
	// afterCharge runs after each write of the ledger, and write answers each other write.
	afterCharge func()
	write       func() error
	writes      int
	// deadline is that of the last write.
	deadline time.Time
	// unreadable fails each read of one request by name.
	unreadable bool
}

func newLostNode() *lostNode {
	meta := func(name string) store.Meta { return store.Meta{Namespace: "shop", Name: name, UID: types.UID(name)} }
	labels := store.LabelsOf(map[string]string{store.LabelCluster: "a", store.LabelComponent: "db", store.LabelManagedBy: "kubeblocks"})
	owner, spec := &store.Owner{Kind: store.KindWorkload, Name: "a-db", UID: "a-db"}, &store.PodSpec{}
	onN2 := []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{"n2"}}}
	return &lostNode{
		cluster:     &store.Cluster{Meta: meta("a"), Phase: "Updating", Recover: true, Parts: []store.Part{{Name: "db", Replicas: 2}}},
		afterCharge: func() {},
		facts: []store.Fact{
			readyNode("n1"), readyNode("n3"),
			&store.StorageClass{Meta: store.Meta{Name: "local"}, Provisioner: "disks.example.com", WaitsForPod: true},
			&store.ComponentDefinition{Meta: store.Meta{Name: "pg"}, Service: store.Service{ServiceKind: "postgresql"}},
			&store.Component{Meta: meta("a-db"), Labels: labels, Phase: "Updating", Replicas: 2, Runtime: store.Runtime{Definition: "pg"}},
			&store.Workload{Meta: meta("a-db"), Labels: labels, Replicas: 2, Pod: spec, PrimaryRoles: []string{"primary"}},
			&store.Volume{
				Meta: store.Meta{Name: "pv", UID: "pv"}, Class: "local",
				Affinity: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: onN2}}},
			},
			&store.Claim{Meta: meta("data-a-db-1"), ClaimSpec: store.ClaimSpec{Class: "local"}, Volume: "pv", Bound: true},
			&store.Pod{
				Meta: meta("a-db-0"), Labels: labels.With(store.LabelRole, "primary"), Owner: owner, Spec: spec,
				Node: "n1", Phase: corev1.PodRunning, Started: true, Ready: true,
			},
			&store.Pod{
				Meta: meta("a-db-1"), Labels: labels, Owner: owner, Spec: spec, Claims: []string{"data-a-db-1"},
				Phase: corev1.PodPending, Unschedulable: true,
			},
		},
	}
}

func readyNode(name string) *store.Node {
	return &store.Node{Meta: store.Meta{Name: name}, Labels: map[string]string{corev1.LabelHostname: name}, Ready: true, MaxPods: 10}
}

func (l *lostNode) all() []store.Fact { return append(slices.Clip(l.facts), l.cluster) }

var afterTheWait = time.Unix(1060, 0)

type stoppedAt struct {
	WallClock
	time time.Time
}

func (s stoppedAt) Now() time.Time { return s.time }

// task has the engine recover the standby, as far as its first action of a verb.
func (l *lostNode) task(t *testing.T, verb model.Verb) *Task {
	settings := model.DefaultSettings()
	settings.RecoverAfter, settings.Mover = time.Minute, "daemon"
	engine, in := fsm.New(settings), model.Input{Now: afterTheWait.Add(-time.Minute), Mode: model.Acting}
	for _, fact := range l.all() {
		in.Changes = append(in.Changes, store.Put(fact))
	}
	engine.Step(in)
	for in = (model.Input{Now: afterTheWait, Mode: model.Acting}); ; {
		decisions := engine.Step(in)
		at := slices.IndexFunc(decisions, func(d model.Decision) bool { return d.Action != nil })
		require.GreaterOrEqual(t, at, 0, "the engine plans no action")
		task := &Task{API: l, Action: decisions[at].Action, Clock: stoppedAt{time: afterTheWait}}
		if l.writes = 0; task.Action.Verb == verb {
			return task
		}
		l.write = func() error { l.store(task.Action); return nil }
		in.Results = []model.Result{finish(t, task)}
		in.Changes = []store.Change{store.Put(l.cluster)}
	}
}

func finish(t *testing.T, task *Task) model.Result {
	for {
		if result, done := task.Try(t.Context()); done {
			return result
		}
	}
}

func (l *lostNode) store(a *model.Action) {
	if a.Verb == model.CreateRequest {
		l.facts = append(l.facts, &store.Request{Meta: store.Meta{Namespace: "shop", Name: a.Request}, Cluster: "a"})
		return
	}
	l.cluster, l.version = new(*l.cluster), l.version+1
	l.cluster.Move = a.Move
}

func (l *lostNode) Survey(_ context.Context, questions []model.Exec) *model.Survey {
	answers := []model.Answer{{Pod: questions[0].Pod, Primary: true}}
	return &model.Survey{First: answers, Second: answers}
}

func (l *lostNode) ReadAhead(ctx context.Context, reads []model.Read) ([]ReadResult, error) {
	return l.Read(ctx, reads)
}

func (l *lostNode) Read(_ context.Context, reads []model.Read) ([]ReadResult, error) {
	answers := make([]ReadResult, len(reads))
	for i, read := range reads {
		if l.unreadable && read.Key.Kind == store.KindRequest && read.Key.Name != "" {
			return nil, io.ErrUnexpectedEOF
		}
		answers[i].Version = strconv.Itoa(l.version)
		answers[i].Facts = slices.DeleteFunc(l.all(), func(f store.Fact) bool {
			return f.Kind() != read.Key.Kind || read.Key.Name != "" && store.KeyOf(f) != read.Key
		})
	}
	return answers, nil
}

func (l *lostNode) Annotate(_ context.Context, _ LiveObject, changes Annotations) error {
	l.cluster = new(*l.cluster)
	l.cluster.Ledger = store.Ledger{}
	if text := changes[store.AnnotationLedger]; text != nil {
		l.cluster.Ledger = store.ParseLedger(*text)
		l.afterCharge()
	}
	return nil
}

func (l *lostNode) Write(ctx context.Context, _ *model.Action, _ LiveObject) error {
	l.writes++
	l.deadline, _ = ctx.Deadline()
	return l.write()
}

// ending is what the API server does with a write, and what must come of it.
type ending struct {
	// answer is that to each try, and stored is whether the write is made.
	answer                          error
	stored, nodeReturns, unreadable bool
	takes                           time.Duration

	outcome model.Outcome
	writes  int
}

var (
	errForbidden = apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no"))
	errBroken    = apierrors.NewInternalError(errors.New("etcd"))

	endings = map[string]ending{
		"it is made":                       {stored: true, outcome: model.Written, writes: 1},
		"it is forbidden":                  {answer: errForbidden, outcome: model.Rejected, writes: 1},
		"it is throttled":                  {answer: apierrors.NewTooManyRequests("", 1), outcome: model.Rejected, writes: MaxTries},
		"its kind is not served":           {answer: apierrors.NewNotFound(schema.GroupResource{}, ""), outcome: model.Stale, writes: 1},
		"the node returns":                 {nodeReturns: true, outcome: model.Stale},
		"the engine's answers grow old":    {takes: 5 * time.Second, outcome: model.Stale},
		"an error, and it is not made":     {answer: errBroken, outcome: model.Rejected, writes: MaxTries},
		"an error, and it is made":         {answer: errBroken, stored: true, outcome: model.Failed, writes: 1},
		"no answer, and it is made":        {answer: io.ErrUnexpectedEOF, stored: true, outcome: model.Failed, writes: 1},
		"no answer, so it may yet be made": {answer: io.ErrUnexpectedEOF, outcome: model.Failed, writes: MaxTries},
	}
)

func (e ending) befalls(t *testing.T, verb model.Verb) (*lostNode, model.Result) {
	api := newLostNode()
	task := api.task(t, verb)
	api.unreadable, task.Clock = e.unreadable, stoppedAt{time: afterTheWait.Add(e.takes)}
	api.write = func() error {
		if e.stored {
			api.store(task.Action)
		}
		return e.answer
	}
	if e.nodeReturns {
		api.afterCharge = func() { api.facts = append(api.facts, readyNode("n2")) }
	}
	if task.Action.Charge == nil {
		api.afterCharge()
	}

	result := finish(t, task)

	assert.Equal(t, e.outcome, result.Outcome, result.Detail)
	assert.Equal(t, e.writes, api.writes)
	return api, result
}

func TestARecoverySpendsItsAttemptOnlyIfItsMoveMayHaveBegun(t *testing.T) {
	for name, e := range endings {
		t.Run(name, func(t *testing.T) {
			api, result := e.befalls(t, model.BeginMove)
			spent := e.outcome == model.Written || e.outcome == model.Failed
			assert.Equal(t, spent, result.Charged)
			assert.Equal(t, spent, len(api.cluster.Ledger.Operations) > 0, "the ledger")
		})
	}
}

func TestAMoveThatRanAndEndedBetweenTwoTriesIsNotBegunAgain(t *testing.T) {
	api := newLostNode()
	task := api.task(t, model.BeginMove)
	api.write = func() error {
		api.store(task.Action)
		api.store(&model.Action{Verb: model.EndMove})
		return errBroken
	}

	assert.Equal(t, model.Failed, finish(t, task).Outcome)
	assert.Equal(t, 1, api.writes)
}

func TestARequestIsCalledRejectedOnlyIfItCannotExist(t *testing.T) {
	for name, e := range endings {
		t.Run(name, func(t *testing.T) { e.befalls(t, model.CreateRequest) })
	}
	ending{answer: errBroken, unreadable: true, outcome: model.Failed, writes: MaxTries}.befalls(t, model.CreateRequest)
}

func TestARequestIsCalledOffWhenTheEnginesAnswersExpire(t *testing.T) {
	api, _ := ending{answer: context.DeadlineExceeded, outcome: model.Failed, writes: 1}.befalls(t, model.CreateRequest)
	assert.WithinRange(t, api.deadline, afterTheWait.Add(time.Second), afterTheWait.Add(4*time.Second))

	api, _ = endings["it is made"].befalls(t, model.BeginMove)
	assert.Zero(t, api.deadline, "the one attempt of a recovery")

	handOver := &Task{Clock: WallClock{}, Action: &model.Action{Verb: model.HandOver, Expires: afterTheWait, Execs: []model.Exec{{}}}}
	running, stop := handOver.whileProven(t.Context())
	defer stop()
	assert.NoError(t, running.Err(), "a program")
}
