// Package actions is the only code in berth that writes to the API server.
//
// It carries out the engine's actions off the loop. Each try reads the proof's facts live, checks that the proof still
// holds, and writes under a precondition, so a retry is never a blind repeat.
package actions

import (
	"context"
	"log/slog"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/lru"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/internal/protocol"
	"github.com/berth/berth/store"
)

// workers is enough for repairs to go on while some wait for database engines.
const workers = 8

// Live reads from the API server, past any cache.
type Live interface {
	// Get returns a nil fact for an object that is absent.
	Get(ctx context.Context, key store.Key) (fact store.Fact, resourceVersion string, err error)
	List(ctx context.Context, kind store.Kind, namespace string, options metav1.ListOptions) ([]store.Fact, error)
	Resource(kind store.Kind) (schema.GroupVersionResource, bool)
}

// Executor carries out actions and posts Events.
type Executor struct {
	api       *apiServer
	onFailure func(model.Machine)
	log       *slog.Logger
	actions   workqueue.TypedRateLimitingInterface[*task]
	events    workqueue.TypedRateLimitingInterface[*announcement]
	// writing is held for reading by each try, so that Quiesce can wait for them.
	writing sync.RWMutex
}

// task is an action under way.
type task struct {
	protocol.Task
	// term ends when berth may no longer write.
	term context.Context
}

// New returns an executor. It makes no request.
func New(config *rest.Config, live Live, log *slog.Logger) (*Executor, error) {
	client, err := corev1client.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &Executor{
		api: &apiServer{live: live, config: config, client: client.RESTClient(), lastBound: lru.New(rememberedNodes)}, log: log,
		actions:   newQueue[*task](protocol.FirstPause, time.Second),
		events:    newQueue[*announcement](100*time.Millisecond, time.Minute),
		onFailure: func(model.Machine) {},
	}, nil
}

func newQueue[T comparable](firstPause, lastPause time.Duration) workqueue.TypedRateLimitingInterface[T] {
	return workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[T](firstPause, lastPause))
}

// OnFailure has count called, from any goroutine, for each request of an action that the API server refuses or does
// not answer. Call it before Run.
func (x *Executor) OnFailure(count func(model.Machine)) { x.onFailure = count }

// Submit queues the action or the notice of a decision, and never blocks. Nothing is written once term has ended.
func (x *Executor) Submit(term context.Context, d model.Decision) {
	switch {
	case d.Action != nil:
		failed := func(detail string) {
			x.log.Debug("a request failed", "action", d.Action.Describe(), "because", detail)
			x.onFailure(d.Machine)
		}
		x.actions.Add(&task{Task: protocol.Task{API: x.api, Action: d.Action, OnFailure: failed, Clock: protocol.WallClock{}}, term: term})
	case d.Notice != nil:
		x.announce(term, d)
		for _, node := range d.Notice.Nodes {
			onNode, notice := d, *d.Notice
			notice.Message = d.Subject.String() + ": " + notice.Message
			onNode.Subject, onNode.Notice = node, &notice
			x.announce(term, onNode)
		}
	}
}

// PendingActions is the number of actions that wait for a worker.
func (x *Executor) PendingActions() int { return x.actions.Len() }

// PendingEvents is the number of Events that wait to be posted.
func (x *Executor) PendingEvents() int { return x.events.Len() }

// Quiesce returns once every request that was under way has ended. After the term has, none follows.
func (x *Executor) Quiesce() {
	x.writing.Lock()
	defer x.writing.Unlock()
}

// Run works until ctx ends, and reports one result for each action that it finishes, from any goroutine.
func (x *Executor) Run(ctx context.Context, report func(model.Result)) {
	var running sync.WaitGroup
	for range workers {
		running.Go(func() { drain(x.actions, func(t *task) bool { return x.work(t, report) }) })
	}
	running.Go(func() { drain(x.events, x.post) })
	<-ctx.Done()
	x.actions.ShutDown()
	x.events.ShutDown()
	running.Wait()
}

// drain handles a queue's items until it shuts down. An item that is not done comes again after a pause.
func drain[T comparable](queue workqueue.TypedRateLimitingInterface[T], handle func(T) (done bool)) {
	for {
		item, shutDown := queue.Get()
		if shutDown {
			return
		}
		if handle(item) {
			queue.Forget(item)
		} else {
			queue.AddRateLimited(item)
		}
		queue.Done(item)
	}
}

func (x *Executor) work(t *task, report func(model.Result)) (done bool) {
	x.writing.RLock()
	result, done := t.Try(t.term)
	x.writing.RUnlock()
	if done {
		report(result)
	}
	return done
}
