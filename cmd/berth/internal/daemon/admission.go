package daemon

import (
	"context"
	"fmt"
	"net"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/berth/berth/cmd/berth/internal/metrics"
	"github.com/berth/berth/cmd/berth/internal/webhook"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/internal/admit"
	"github.com/berth/berth/internal/loop"
	"github.com/berth/berth/internal/protocol"
	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers"
)

// storedWithin is how long the Event of a new Cluster waits for that Cluster to appear.
const storedWithin = time.Minute

// Webhook says where to serve admission. With no address there is none.
type Webhook struct {
	Listen, CertDir string
}

// serveAdmission answers reviews until stop is called, as a follower too. stop is never nil.
func (c *controller) serveAdmission(ctx context.Context, o Options, live protocol.Getter) (stop func(), err error) {
	if o.Webhook.Listen == "" {
		return func() {}, nil
	}
	certificate := &webhook.Certificate{Folder: o.Webhook.CertDir, Log: o.Log}
	meter := c.meter.TrackAdmission(certificate.Expiry)
	c.countNewPods(meter, o.Settings.Namespaces)
	// A sidecar's Secret may come later.
	if _, err := certificate.Load(); o.doWithout("a certificate for now", err) != nil {
		return func() {}, err
	}
	listener, err := net.Listen("tcp", o.Webhook.Listen)
	if err != nil {
		return func() {}, fmt.Errorf("--webhook-listen: %w", err)
	}
	reviewer := &admit.Reviewer{Settings: o.Settings, Loop: c.Loop}
	reviewer.Read = func(ctx context.Context, reads []model.Read) ([]protocol.ReadResult, error) {
		return protocol.ReadLive(ctx, live, reads)
	}
	handler := webhook.New(webhook.Options{
		Converter: watchers.NewConverter(o.Controllers), Decide: reviewer.Decide, Meter: meter, Log: o.Log,
		OnAnswer: func(reviewed loop.Reviewed) { c.afterReview(ctx, meter, reviewed) },
	})
	return webhook.Serve(listener, certificate, handler, o.Log), nil
}

// afterReview posts an Event only for a change. What stands in the way, the machines tell once it has come to pass.
func (c *controller) afterReview(ctx context.Context, meter *metrics.Admission, reviewed loop.Reviewed) {
	if reviewed.Review.ByMover() && len(reviewed.Decisions) == 0 {
		return // a renewal every few seconds would crowd the event log
	}
	c.Record(reviewed)
	for _, d := range reviewed.Decisions {
		meter.Decisions.WithLabelValues(string(d.Notice.Class), string(d.Notice.Reason)).Inc()
		// The message may quote the object under review.
		c.log.Info("admission", "subject", d.Subject.String(), "class", d.Notice.Class, "reason", d.Notice.Reason)
		switch {
		case d.Notice.Warning():
		case d.Subject.UID == "":
			go c.announceOnceStored(ctx, d)
		default:
			c.executor.Submit(ctx, d)
		}
	}
}

// announceOnceStored waits for a new object's UID, by which kubectl describe finds its Events.
// One that something else rejects after all gets no Event.
func (c *controller) announceOnceStored(ctx context.Context, d model.Decision) {
	stored := func(context.Context) (bool, error) {
		if moment := c.Latest(); moment != nil {
			if fact := moment.Snapshot().Get(d.Subject.Key); fact != nil {
				d.Subject = store.RefOf(fact)
			}
		}
		return d.Subject.UID != "", nil
	}
	if wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, storedWithin, false, stored) == nil {
		c.executor.Submit(ctx, d)
	}
}

// countNewPods counts the pods that the webhook should have been asked about. berth may not read its own registration,
// so this is how an alert can tell that it is not being reached.
func (c *controller) countNewPods(meter *metrics.Admission, namespaces []string) {
	var last *loop.Moment
	next := c.OnStep
	c.OnStep = func(in model.Input, decisions []model.Decision) {
		if last != nil {
			meter.Expected.Add(float64(newPods(last.Snapshot(), in.Changes, namespaces)))
		}
		last = c.Latest()
		next(in, decisions)
	}
}

func newPods(before *store.Snapshot, changes []store.Change, namespaces []string) int {
	arrived := map[store.Ref]bool{}
	for _, change := range changes {
		pod, isPod := change.Fact.(*store.Pod)
		if !isPod || !pod.Labels.ManagedByKubeBlocks() || len(namespaces) > 0 && !slices.Contains(namespaces, pod.Namespace) {
			continue
		}
		if known := before.Get(change.Key); known == nil || known.Metadata().UID != pod.UID {
			arrived[store.RefOf(pod)] = true
		}
	}
	return len(arrived)
}
