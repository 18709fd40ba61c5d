// Package admission decides what to change in an object before the API server stores it. It keeps no state, asks the
// guards that the machines ask, and never rejects.
package admission

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/berth/berth/fsm/internal/engine"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// reviewer gathers the answer to one review.
type reviewer struct {
	model.Review
	settings model.Settings
	snap     *store.Snapshot
	machines func() []machine.Runner

	decisions []model.Decision
	reads     []model.Read
}

// operation is what a decision is about.
type operation struct {
	id      model.ID
	machine model.Machine
	scope   machine.Scope
}

// Decide returns the notices for a review, and what must have been read live for them to stand.
func Decide(settings model.Settings, snap *store.Snapshot, review model.Review,
	machines func() []machine.Runner) ([]model.Decision, []model.Read) {
	r := &reviewer{Review: review, settings: settings, snap: snap, machines: machines}
	switch {
	case r.Cluster != nil && r.Stored != nil:
		r.within(r.Cluster, r.updateCluster)
	case r.Cluster != nil:
		r.within(r.Cluster, r.createCluster)
	case r.Request != nil:
		r.within(r.Request, r.createRequest)
	case r.Pod == nil || r.Pod.Node != "":
	case r.Job == nil && kubeblocks.IsDatabasePod(r.Pod):
		r.within(r.Pod, r.pinReplacement)
	default:
		r.within(r.Pod, r.freeHelper)
	}
	return r.decisions, r.reads
}

// within decides about an object only if its namespace is followed.
func (r *reviewer) within(object store.Fact, decide func()) {
	if followed := r.settings.Namespaces; len(followed) == 0 || slices.Contains(followed, object.Metadata().Namespace) {
		decide()
	}
}

// view shows the snapshot as if some facts were stored.
func (r *reviewer) view(id model.ID, facts ...store.Fact) *view.View {
	snap := r.snap
	for _, f := range facts {
		snap = snap.With(store.Put(f))
	}
	v := view.New(snap, r.Now)
	v.Settings, v.ID, v.Done = r.settings, id, r.Done
	return v
}

func (r *reviewer) read(reads ...model.Read) {
	for _, read := range reads {
		if !slices.Contains(r.reads, read) {
			r.reads = append(r.reads, read)
		}
	}
}

// readObjects leaves out what no object can be called. The API server has yet to validate the names in a review.
func (r *reviewer) readObjects(keys ...store.Key) {
	for _, key := range keys {
		valid := len(validation.IsDNS1123Subdomain(key.Name)) == 0
		if key.Kind.Spec().Namespaced {
			valid = valid && len(validation.IsDNS1123Label(key.Namespace)) == 0
		}
		if valid && store.Blank(key.Kind) != nil && !key.Kind.Spec().Optional {
			r.read(model.Read{Key: key})
		}
	}
}

// readClaims asks for claims, which KubeBlocks makes or swaps just before it makes their pod.
func (r *reviewer) readClaims(namespace string, names ...string) {
	for _, name := range names {
		r.readObjects(store.Key{Kind: store.KindClaim, Namespace: namespace, Name: name})
		claim := store.Get[*store.Claim](r.snap, namespace, name)
		if claim != nil && store.Get[*store.Volume](r.snap, "", claim.Volume) == nil {
			r.readObjects(store.Key{Kind: store.KindVolume, Name: claim.Volume})
		}
	}
}

// permitted applies the user's controls to a plan. It tells of a refusal, and reports whether the plan is a repair.
func (r *reviewer) permitted(v *view.View, op operation, p model.Plan) bool {
	p = engine.Permit(v, op.scope, p)
	if p.Refusal != "" {
		r.tell(op, model.Notice{Class: model.Refusal, Reason: p.Refusal, Message: model.Phrases{p.Cause, p.Advice}.String()})
	}
	return p.Repairs()
}

// mutate decides on a change. The deed completes the sentence "At admission, berth …".
func (r *reviewer) mutate(op operation, reason model.Reason, mutation model.Mutation, cause, deed model.Phrase) {
	notice := model.Notice{Class: model.Wrote, Reason: reason, Mutation: &mutation}
	if r.settings.DryRun {
		notice = model.Notice{Class: model.WouldWrite, Reason: model.DryRun}
	}
	notice.Message = wording.AtAdmission{Cause: cause, Deed: deed, DryRun: r.settings.DryRun}.String()
	r.tell(op, notice)
}

func (r *reviewer) caution(op operation, reason model.Reason, finding model.Phrase) {
	r.tell(op, model.Notice{Class: model.Finding, Reason: reason, Message: finding.String()})
}

func (r *reviewer) tell(op operation, notice model.Notice) {
	subject := store.Ref{Key: op.id.Key}
	if len(op.scope.Chain) > 0 {
		subject.Key = op.scope.Chain[0]
	}
	if stored := r.snap.Get(subject.Key); stored != nil {
		subject = store.RefOf(stored)
	}
	r.decisions = append(r.decisions, model.Decision{Operation: op.id, Machine: op.machine, Subject: subject, Notice: &notice})
}
