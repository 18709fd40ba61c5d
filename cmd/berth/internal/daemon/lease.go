package daemon

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"sync"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// Lease names the Lease that the replicas compete for.
type Lease struct {
	Namespace, Name string
	Duration        time.Duration
}

// The proportions are those of Kubernetes's own controllers: 15 s, 10 s and 2 s.
func (l *Lease) renewDeadline() time.Duration { return l.Duration * 2 / 3 }

// retryPeriod does not grow with a long lease: it bounds a hand-over, and the time to notice that the lease was taken.
func (l *Lease) retryPeriod() time.Duration { return min(l.Duration*2/15, 2*time.Second) }

func (l *Lease) rights() []authorizationv1.ResourceAttributes {
	right := func(verb, name string) authorizationv1.ResourceAttributes {
		return authorizationv1.ResourceAttributes{
			Verb: verb, Group: coordinationv1.GroupName, Resource: "leases", Namespace: l.Namespace, Name: name,
		}
	}
	return []authorizationv1.ResourceAttributes{right("create", ""), right("get", l.Name), right("update", l.Name)}
}

// campaign competes for the lease until ctx ends, from the moment that the store is warm. It calls lead with each term
// that it wins. When a term ends it calls quiesce, and only then gives up the lease.
func (l *Lease) campaign(ctx context.Context, client kubernetes.Interface, warm <-chan struct{},
	lead func(term context.Context), quiesce func(), log *slog.Logger,
) {
	select {
	case <-warm:
	case <-ctx.Done():
	}
	host, _ := os.Hostname() // only a help to whoever reads the Lease; the UUID makes the identity unique
	identity := host + "_" + string(uuid.NewUUID())
	for ctx.Err() == nil {
		term, endTerm := context.WithCancel(ctx)
		election, endElection := context.WithCancel(context.WithoutCancel(ctx))
		context.AfterFunc(term, func() {
			quiesce()
			endElection()
		})
		lock := &vigilantLock{deadline: l.renewDeadline(), lost: endTerm, Interface: &resourcelock.LeaseLock{
			LeaseMeta: metav1.ObjectMeta{Namespace: l.Namespace, Name: l.Name}, Client: client.CoordinationV1(),
			LockConfig: resourcelock.ResourceLockConfig{Identity: identity},
		}}
		leaderelection.RunOrDie(election, leaderelection.LeaderElectionConfig{
			Lock: lock, Name: l.Name, ReleaseOnCancel: true,
			LeaseDuration: l.Duration, RenewDeadline: l.renewDeadline(), RetryPeriod: l.retryPeriod(),
			Callbacks: leaderelection.LeaderCallbacks{
				OnStartedLeading: func(context.Context) {
					log.Info("won the lease", "lease", lock.Describe(), "identity", identity)
					context.AfterFunc(term, func() { log.Info("no longer leading", "lease", lock.Describe()) })
					lead(term)
				},
				OnStoppedLeading: endTerm,
			},
		})
		<-election.Done()
	}
}

// vigilantLock ends a term sooner than client-go would. That keeps trying to renew until its deadline even after it has
// read another holder's name, and counts the deadline from the start of its tries, not from the last success.
type vigilantLock struct {
	resourcelock.Interface
	deadline time.Duration
	lost     func()

	mu sync.Mutex
	// expiry is nil until the lease has been held.
	expiry *time.Timer
	// taken is whether another holder has been read since then.
	taken bool
}

var errTaken = errors.New("another replica holds the lease")

func (v *vigilantLock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := v.Interface.Get(ctx)
	v.mu.Lock()
	defer v.mu.Unlock()
	if err == nil && v.expiry != nil && record.HolderIdentity != v.Identity() {
		v.taken = true
		v.lost()
	}
	return record, raw, err
}

func (v *vigilantLock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return v.renew(func() error { return v.Interface.Create(ctx, record) })
}

// Update never writes over a successor. client-go releases the lease if it last knew itself the holder, whatever it
// reads then, and that would let a third replica lead beside the second.
func (v *vigilantLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	v.mu.Lock()
	taken := v.taken
	v.mu.Unlock()
	if taken {
		return errTaken
	}
	return v.renew(func() error { return v.Interface.Update(ctx, record) })
}

func (v *vigilantLock) renew(write func() error) error {
	began := time.Now()
	if err := write(); err != nil {
		return err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.expiry != nil {
		v.expiry.Stop()
	}
	v.expiry = time.AfterFunc(time.Until(began.Add(v.deadline)), v.lost)
	return nil
}
