package protocol

import (
	"context"
	"errors"
	"io"
	"slices"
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
	// afterCharge runs after each write of the ledger, and create answers each create.
	afterCharge func()
	create      func() error
	creates     int
	// unreadable fails each read of one request by name.
	unreadable bool
}

func newLostNode() *lostNode {
	meta := func(name string) store.Meta { return store.Meta{Namespace: "shop", Name: name, UID: types.UID(name)} }
	labels := store.LabelsOf(map[string]string{store.LabelCluster: "a", store.LabelComponent: "db", store.LabelManagedBy: "kubeblocks"})
	owner, spec := &store.Owner{Kind: store.KindWorkload, Name: "a-db", UID: "a-db"}, &store.PodSpec{}
	onN2 := []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{"n2"}}}
	return &lostNode{
		cluster: &store.Cluster{Meta: meta("a"), Phase: "Updating", Recover: true}, afterCharge: func() {},
		facts: []store.Fact{
			readyNode("n1"), readyNode("n3"),
			&store.StorageClass{Meta: store.Meta{Name: "local"}, Provisioner: "disks.example.com", WaitsForPod: true},
			&store.Component{Meta: meta("a-db"), Labels: labels, Phase: "Updating", Replicas: 2},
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

// action returns the engine's own, once the wait is over.
func (l *lostNode) action(t *testing.T) *model.Action {
	settings := model.DefaultSettings()
	settings.RecoverAfter = time.Minute
	engine, in := fsm.New(settings), model.Input{Now: time.Unix(1000, 0), Mode: model.Acting}
	for _, fact := range l.all() {
		in.Changes = append(in.Changes, store.Put(fact))
	}
	engine.Step(in)
	decisions := engine.Step(model.Input{Now: in.Now.Add(time.Minute), Mode: model.Acting})
	at := slices.IndexFunc(decisions, func(d model.Decision) bool { return d.Action != nil })
	require.GreaterOrEqual(t, at, 0, "the engine plans no action")
	require.Equal(t, model.CreateRequest, decisions[at].Action.Verb)
	return decisions[at].Action
}

func (l *lostNode) ReadAhead(ctx context.Context, reads []model.Read) ([]Answer, error) {
	return l.Read(ctx, reads)
}

func (l *lostNode) Read(_ context.Context, reads []model.Read) ([]Answer, error) {
	answers := make([]Answer, len(reads))
	for i, read := range reads {
		if l.unreadable && read.Key.Kind == store.KindRequest && read.Key.Name != "" {
			return nil, io.ErrUnexpectedEOF
		}
		answers[i].Facts = slices.DeleteFunc(l.all(), func(f store.Fact) bool {
			return f.Kind() != read.Key.Kind || read.Key.Name != "" && store.KeyOf(f) != read.Key
		})
	}
	return answers, nil
}

func (l *lostNode) Annotate(_ context.Context, _ Object, changes Annotations) error {
	l.cluster = new(*l.cluster)
	l.cluster.Ledger = store.Ledger{}
	if text := changes[store.AnnotationLedger]; text != nil {
		l.cluster.Ledger = store.ParseLedger(*text)
		l.afterCharge()
	}
	return nil
}

func (l *lostNode) Write(context.Context, *model.Action, Object) error {
	l.creates++
	return l.create()
}

func TestARecoverySpendsItsAttemptOnlyIfItsRequestMayExist(t *testing.T) {
	forbidden := apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no"))
	broken := apierrors.NewInternalError(errors.New("etcd"))
	for name, test := range map[string]struct {
		// answer is that to each create, and stored is whether the request is made.
		answer                          error
		stored, nodeReturns, unreadable bool

		outcome model.Outcome
		creates int
		charged bool
	}{
		"it is made":                        {stored: true, outcome: model.Written, creates: 1, charged: true},
		"it is forbidden":                   {answer: forbidden, outcome: model.Rejected, creates: 1},
		"it is throttled":                   {answer: apierrors.NewTooManyRequests("", 1), outcome: model.Rejected, creates: MaxTries},
		"its kind is not served":            {answer: apierrors.NewNotFound(schema.GroupResource{}, ""), outcome: model.Stale, creates: 1},
		"the node returns after the charge": {nodeReturns: true, outcome: model.Stale},
		"an error, and no request":          {answer: broken, outcome: model.Rejected, creates: MaxTries},
		"an error, and the request exists":  {answer: broken, stored: true, outcome: model.Failed, creates: 1, charged: true},
		"an error, and it cannot be read":   {answer: broken, unreadable: true, outcome: model.Failed, creates: MaxTries, charged: true},
		"no answer, and the request exists": {answer: io.ErrUnexpectedEOF, stored: true, outcome: model.Failed, creates: 1, charged: true},
		"no answer, so it may yet be made":  {answer: io.ErrUnexpectedEOF, outcome: model.Failed, creates: MaxTries, charged: true},
	} {
		t.Run(name, func(t *testing.T) {
			api := newLostNode()
			task := &Task{API: api, Action: api.action(t)}
			api.unreadable = test.unreadable
			api.create = func() error {
				if test.stored {
					api.facts = append(api.facts, &store.Request{Meta: store.Meta{Namespace: "shop", Name: task.Action.Request}, Cluster: "a"})
				}
				return test.answer
			}
			if test.nodeReturns {
				api.afterCharge = func() { api.facts = append(api.facts, readyNode("n2")) }
			}

			result, done := task.Try(t.Context())
			for !done {
				result, done = task.Try(t.Context())
			}

			assert.Equal(t, test.outcome, result.Outcome, result.Detail)
			assert.Equal(t, test.creates, api.creates)
			assert.Equal(t, test.charged, result.Charged)
			assert.Equal(t, test.charged, len(api.cluster.Ledger.Operations) > 0, "the ledger")
		})
	}
}
