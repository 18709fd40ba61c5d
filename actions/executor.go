// Package actions is the only code in berth that writes to the API server.
//
// It carries out the engine's actions off the loop. Each try reads the proof's facts live, checks that the proof still
// holds, and writes under a precondition, so a retry is never a blind repeat.
package actions

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/store"
)

const (
	workers = 4
	// With pauses that double from firstPause, the tries of one action span about 1.3 s. The rest of the cluster is
	// not read again, so past that the engine must prove the action afresh.
	maxTries   = 9
	firstPause = 5 * time.Millisecond
	tryTimeout = 10 * time.Second
)

// Live reads from the API server, past any cache.
type Live interface {
	// Get returns a nil fact for an object that is absent.
	Get(ctx context.Context, key store.Key) (fact store.Fact, resourceVersion string, err error)
	List(ctx context.Context, kind store.Kind, namespace string, options metav1.ListOptions) ([]store.Fact, error)
	Resource(kind store.Kind) (schema.GroupVersionResource, bool)
}

// Executor carries out actions and posts Events.
type Executor struct {
	live    Live
	client  rest.Interface
	log     *slog.Logger
	actions workqueue.TypedRateLimitingInterface[*task]
	events  workqueue.TypedRateLimitingInterface[*announcement]
	// writing is held for reading by each try, so that Quiesce can wait for them.
	writing sync.RWMutex
}

// task is an action under way.
type task struct {
	// term ends when berth may no longer write.
	term   context.Context
	action *fsm.Action
	// charging and unsure are set while a write of the ledger, or of the action, may have been made unbeknown to us.
	charged, charging, unsure bool
}

// New returns an executor. It makes no request.
func New(config *rest.Config, live Live, log *slog.Logger) (*Executor, error) {
	client, err := corev1client.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &Executor{
		live: live, client: client.RESTClient(), log: log,
		actions: workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[*task](firstPause, time.Second)),
		events:  workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[*announcement](100*time.Millisecond, time.Minute)),
	}, nil
}

// Submit queues the action or the notice of a decision, and never blocks. Nothing is written once term has ended.
func (x *Executor) Submit(term context.Context, d fsm.Decision) {
	switch {
	case d.Action != nil:
		x.actions.Add(&task{term: term, action: d.Action})
	case d.Notice != nil:
		x.announce(term, d)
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
func (x *Executor) Run(ctx context.Context, report func(fsm.Result)) {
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

func (x *Executor) work(t *task, report func(fsm.Result)) (done bool) {
	err := x.try(t)
	if transient(err) && t.term.Err() == nil && x.actions.NumRequeues(t)+1 < maxTries {
		x.log.Debug("trying again", "action", t.action.Describe(), "because", describe(err))
		return false
	}
	result := fsm.Result{Serial: t.action.Serial, Outcome: fsm.Failed, Charged: t.charged, Detail: describe(err)}
	switch {
	case err == nil:
		result.Outcome = fsm.Written
	case t.unsure || t.charging && !t.charged:
		result.Detail = "the API server did not confirm the write, which may have been made"
	case forbiddenByBudget(err):
		result.Outcome = fsm.Deferred
	case errors.As(err, new(finalError)):
	case errors.As(err, new(staleError)) || apierrors.IsConflict(err) || apierrors.IsNotFound(err) || t.term.Err() != nil:
		result.Outcome = fsm.Stale
	}
	report(result)
	return true
}

// try makes one try at an action. The charge comes between two looks, so that the last is just before the write.
func (x *Executor) try(t *task) error {
	x.writing.RLock()
	defer x.writing.RUnlock()
	ctx, cancel := context.WithTimeout(t.term, tryTimeout)
	defer cancel()

	seen, err := x.look(ctx, t.action)
	if err != nil {
		return err
	}
	if t.action.Charge != nil && !t.charged {
		if wrote, err := x.charge(ctx, t, seen); wrote || err != nil {
			return err
		}
		if seen, err = x.look(ctx, t.action); err != nil {
			return err
		}
	}
	err = x.write(ctx, t.action, seen[t.action.Object.Key])
	t.unsure = t.unsure || unconfirmed(err)
	return err
}
