package daemon

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
)

// leaseServer holds one Lease, and refuses a write on an old version. Any other call panics.
type leaseServer struct {
	kubernetes.Interface
	coordinationclient.LeaseInterface
	stored atomic.Pointer[coordinationv1.Lease]
	down   atomic.Bool
}

type leaseGroup struct {
	coordinationclient.CoordinationV1Interface
	server *leaseServer
}

func (s *leaseServer) CoordinationV1() coordinationclient.CoordinationV1Interface {
	return leaseGroup{server: s}
}

func (g leaseGroup) Leases(string) coordinationclient.LeaseInterface { return g.server }

var errDown = errors.New("connection refused")

func (s *leaseServer) Get(context.Context, string, metav1.GetOptions) (*coordinationv1.Lease, error) {
	if s.down.Load() {
		return nil, errDown
	}
	return s.stored.Load().DeepCopy(), nil
}

func (s *leaseServer) Update(_ context.Context, lease *coordinationv1.Lease, _ metav1.UpdateOptions) (*coordinationv1.Lease, error) {
	switch {
	case s.down.Load():
		return nil, errDown
	case lease.ResourceVersion != s.stored.Load().ResourceVersion:
		return nil, apierrors.NewConflict(coordinationv1.Resource("leases"), lease.Name, errors.New("changed"))
	}
	lease = lease.DeepCopy()
	lease.ResourceVersion += "1"
	s.stored.Store(lease)
	return lease.DeepCopy(), nil
}

func (s *leaseServer) giveTo(holder string) {
	lease := s.stored.Load().DeepCopy()
	lease.Spec.HolderIdentity, lease.Spec.LeaseDurationSeconds = &holder, new(int32(3600))
	lease.ResourceVersion += "1"
	s.stored.Store(lease)
}

func (s *leaseServer) holder() string { return *s.stored.Load().Spec.HolderIdentity }

// candidate is a replica that campaigns on synctest's clock.
type candidate struct {
	*leaseServer
	warm, quiet chan struct{}
	terms       chan context.Context
	stop        func()
}

func campaigning(t *testing.T, duration time.Duration) *candidate {
	c := &candidate{leaseServer: new(leaseServer), warm: make(chan struct{}), quiet: make(chan struct{}), terms: make(chan context.Context, 8)}
	c.stored.Store(new(coordinationv1.Lease))
	c.giveTo("")
	var ctx context.Context
	ctx, c.stop = context.WithCancel(t.Context())
	lease := &Lease{Namespace: "ns", Name: "berth", Duration: duration}
	lead := func(term context.Context) { c.terms <- term }
	go lease.campaign(ctx, c.leaseServer, c.warm, lead, func() { <-c.quiet }, slog.New(slog.DiscardHandler))
	return c
}

func leading(t *testing.T, duration time.Duration) (*candidate, context.Context) {
	c := campaigning(t, duration)
	close(c.warm)
	close(c.quiet)
	term := <-c.terms
	synctest.Wait()
	return c, term
}

func TestAReplicaLeadsOnlyWhenWarmAndReleasesOnlyWhenQuiet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := campaigning(t, 15*time.Second)
		time.Sleep(time.Minute)
		require.Empty(t, c.holder())

		close(c.warm)
		term := <-c.terms
		time.Sleep(time.Minute)
		require.NoError(t, term.Err())

		c.stop()
		synctest.Wait()
		require.Error(t, term.Err())
		assert.NotEmpty(t, c.holder(), "a write is still under way")

		close(c.quiet)
		synctest.Wait()
		assert.Empty(t, c.holder())
	})
}

func TestATermEndsAtTheNextRenewalOnceTheLeaseIsTaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, term := leading(t, time.Hour)
		taken := time.Now()
		c.giveTo("another")

		<-term.Done()

		assert.LessOrEqual(t, time.Since(taken), 2*time.Second)
		time.Sleep(time.Minute)
		require.Equal(t, "another", c.holder())
		c.giveTo("")
		assert.NoError(t, (<-c.terms).Err())
	})
}

func TestATermEndsWellBeforeALeaseThatCannotBeRenewed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, term := leading(t, 15*time.Second)
		c.down.Store(true)

		<-term.Done()

		assert.Equal(t, 10*time.Second, time.Since(c.stored.Load().Spec.RenewTime.Time))
	})
}

func TestAStoppingLeaderLeavesItsSuccessorsLeaseAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _ := leading(t, 15*time.Second)
		c.giveTo("another")

		c.stop()

		synctest.Wait()
		assert.Equal(t, "another", c.holder())
	})
}
