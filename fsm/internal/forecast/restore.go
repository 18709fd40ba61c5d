package forecast

import (
	"slices"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// Outlook is the forecast for a restored cluster after a change.
type Outlook struct {
	Prospect
	view     *view.View
	question Question
	// localSnapshot is a claim that is to be made from the snapshot of a node-local volume.
	localSnapshot *store.Claim
}

// Restore foresees how a restore ends after a change.
func Restore(v *view.View, r *kubeblocks.RestoredCluster, change Proposal) Outlook {
	o := Outlook{view: v, question: questionFor(v, r, change)}
	for _, replica := range o.question.Replicas {
		if claim := diagnose.LocalSnapshot(v, replica.Claims); claim != nil {
			o.localSnapshot, o.Undecided = claim, true
			return o
		}
	}
	o.Prospect = Ask(v, o.question)
	return o
}

// Needs lists the further repairs that the proof counts on.
func (o Outlook) Needs() []model.Repair {
	if o.NeedsPlace {
		return []model.Repair{model.Place}
	}
	return nil
}

// Refuse turns a diagnosis into the refusal of a repair that is not proven.
func (o Outlook) Refuse(p model.Plan) model.Plan {
	switch {
	case o.localSnapshot != nil:
		return p.Refuse(model.RestoreWouldNotFit, wording.NoRepairOfSnapshot{Claim: o.localSnapshot}).Also(wording.SnapshotIsLocal)
	case o.Undecided:
		p = p.Refuse(model.ProofTooLarge, wording.ProofTooLarge{Replicas: len(o.question.Replicas)})
		p.Verdict = model.Undecided
		return p
	case o.Failure.Kind != DatabaseUnschedulable:
		return p.Refuse(model.RestoreWouldNotFit, wording.NoRepair{Why: o.Why()}).Also(o.alternatives())
	}
	p = p.Refuse(model.DatabaseWouldNotFit, wording.NoRepair{Why: o.Why()}).Also(o.alternatives())
	if tied := o.Failure.Tied; tied != nil && o.question.World.Reach(tied.Class).Evidence.Name != "" {
		p.Verdict = model.CannotFinish
	}
	return p
}

// Why tells, as a clause, how it can end badly.
func (o Outlook) Why() model.Phrase {
	f := o.Failure
	if f == nil {
		return wording.EndUnknown
	}
	namespace, database := f.Pod.Namespace, f.Replica.Database
	switch f.Kind {
	case RestorePodCannotAttach:
		return wording.RestorePodMisplaced{Node: f.Node.Node, Objection: diagnose.Objection(namespace, f.Node)}
	case PopulatorCannotRun:
		return wording.PopulatorBarred{Database: database, Node: f.Node.Node, Objection: diagnose.Objection(namespace, f.Node)}
	case RestorePodUnschedulable:
		return wording.RestorePodStranded{Database: database, Obstacles: diagnose.Obstacles(namespace, o.fits())}
	}
	if f.Tied == nil {
		return wording.DatabaseStranded{Database: database, Obstacles: diagnose.Obstacles(namespace, o.fits())}
	}
	return wording.VolumesStrand{
		Database: database, Nodes: f.VolumeNodes, Obstacles: diagnose.NearestObstacle(namespace, o.fits()),
		Class: f.Tied.Class, Reach: f.World.Reach(f.Tied.Class),
	}
}

func (o Outlook) fits() view.Fits { return o.view.Fits(o.Failure.World, o.Failure.Pod) }

// working names the other ways to restore for which the forecast does succeed.
func (o Outlook) working() (working wording.OtherWays) {
	for _, other := range []struct {
		name   wording.Fixed
		change func(Question) Question
	}{
		{wording.WithParallel, eachReplica(func(r *FutureReplica) { r.Serial = false })},
		{wording.WithSerial, Serially},
		{wording.WithSharedRepository, withSharedRepository},
		{wording.WithNetworkVolumes, WithNetworkVolumes},
		{wording.WithOneReplica, withOneReplica},
	} {
		if Ask(o.view, other.change(o.question)).Proven() {
			working = append(working, other.name)
		}
	}
	return working
}

func (o Outlook) alternatives() model.Phrase {
	found := wording.WouldWork{Ways: o.working()}
	if node := diagnose.ExamineIn(o.view, o.Failure.World, o.Failure.Pod).NewNode(); o.Failure.Node.Node == nil {
		found.NewNode = node
	}
	return found
}

func eachReplica(change func(*FutureReplica)) func(Question) Question {
	return func(q Question) Question {
		q.Replicas = slices.Clone(q.Replicas)
		for i := range q.Replicas {
			change(&q.Replicas[i])
		}
		return q
	}
}

// keepingClaims returns a copy of a pod with only those of its claims that are, or are not, the replica's own.
func keepingClaims(pod *store.Pod, r *FutureReplica, own bool) *store.Pod {
	if pod == nil {
		return nil
	}
	kept := *pod
	kept.Claims = lists.Filter(pod.Claims, func(name string) bool {
		return own == slices.ContainsFunc(r.Claims, func(claim *store.Claim) bool { return claim.Name == name })
	})
	return &kept
}

func withSharedRepository(q Question) Question {
	q.Populator = nil
	return eachReplica(func(r *FutureReplica) { r.RestorePod = keepingClaims(r.RestorePod, r, true) })(q)
}

// WithNetworkVolumes returns a question as it would be if no volume were tied to a node or a zone.
func WithNetworkVolumes(q Question) Question {
	return eachReplica(func(r *FutureReplica) {
		tied := func(claim *store.Claim) bool { return q.World.Reach(claim.Class).Reach != placement.Free }
		if q.Populator == nil && slices.ContainsFunc(r.Claims, tied) {
			r.RestorePod, r.Database = keepingClaims(r.RestorePod, r, false), keepingClaims(r.Database, r, false)
			r.Claims = nil
		}
	})(q)
}

func withOneReplica(q Question) Question {
	q.Replicas = slices.CompactFunc(slices.Clone(q.Replicas), func(a, b FutureReplica) bool { return a.Component == b.Component })
	return q
}
