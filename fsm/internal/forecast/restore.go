package forecast

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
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
		return p.Refuse(model.RestoreWouldNotFit,
			model.Textf("berth makes no repair, because the claim %s is to be made from a snapshot of a node's own disk. %s",
				o.localSnapshot.Name, diagnose.LocalSnapshotAdvice))
	case o.Undecided:
		p = p.Refuse(model.ProofTooLarge,
			model.Textf("berth makes no repair, because it cannot tell whether every database pod would then get a node: "+
				"the scheduler has more ways to place the %d replicas than berth can check.", len(o.question.Replicas)))
		p.Verdict = model.Undecided
		return p
	case o.Failure.Kind != DatabaseUnschedulable:
		return p.Refuse(model.RestoreWouldNotFit, model.Textf("berth makes no repair, because %s.", o.Why())).
			Also(model.Textf("%s", o.alternatives()))
	}
	p = p.Refuse(model.DatabaseWouldNotFit, model.Textf("berth makes no repair, because %s.", o.Why())).
		Also(model.Textf("%s", o.alternatives()))
	if tied := o.Failure.Tied; tied != nil && o.question.World.Reach(tied.Class).Evidence.Name != "" {
		p.Verdict = model.CannotFinish
	}
	return p
}

// Why tells, as a clause, how it can end badly.
func (o Outlook) Why() string {
	f := o.Failure
	if f == nil {
		return "berth cannot tell whether every database pod would then get a node"
	}
	namespace, database := f.Pod.Namespace, f.Replica.Database.Name
	switch f.Kind {
	case RestorePodCannotAttach:
		return fmt.Sprintf("the scheduler could then put a restore pod on %s, which %s", f.Node.Node.Name, diagnose.Objection(namespace, f.Node))
	case PopulatorCannotRun:
		return fmt.Sprintf("the scheduler could then put pod %s on %s, where its volume would have to be filled, and that node %s",
			database, f.Node.Node.Name, diagnose.Objection(namespace, f.Node))
	case RestorePodUnschedulable:
		return fmt.Sprintf("the restore pod for %s could still be left with no node: %s", database, diagnose.Obstacles(namespace, o.fits()))
	}
	if f.Tied == nil {
		return fmt.Sprintf("the database pod %s could then be left with no node: %s", database, diagnose.Obstacles(namespace, o.fits()))
	}
	reach := f.World.Reach(f.Tied.Class)
	known := fmt.Sprintf("are %s, as the %s shows", reach.Reach, reach.Evidence)
	if reach.Evidence.Name == "" {
		known = "must be taken to be node-local, since it has made none yet"
	}
	return fmt.Sprintf("the new volumes could be made for %s, and the database pod %s would then have no node: %s. "+
		"The volumes of the StorageClass %s %s",
		model.List(f.VolumeNodes), database, diagnose.NearestObstacle(namespace, o.fits()), f.Tied.Class, known)
}

func (o Outlook) fits() view.Fits { return o.view.Fits(o.Failure.World, o.Failure.Pod) }

const oneReplica = "one replica"

// working names the other ways to restore for which the forecast does succeed.
func (o Outlook) working() []string {
	var working []string
	for _, other := range []struct {
		name   string
		change func(Question) Question
	}{
		{"volumeRestorePolicy Parallel", eachReplica(func(r *FutureReplica) { r.Serial = false })},
		{"volumeRestorePolicy Serial", Serially},
		{"a backup repository that every node can mount", withSharedRepository},
		{"a StorageClass of network volumes", WithNetworkVolumes},
		{oneReplica, withOneReplica},
	} {
		if Ask(o.view, other.change(o.question)).Proven() {
			working = append(working, other.name)
		}
	}
	return working
}

func (o Outlook) alternatives() string {
	sentence := ""
	if working := o.working(); len(working) > 0 {
		sentence = "What would work: restore into a new cluster whose rules name itself, with " + strings.Join(working, ", or with ") + "."
		if slices.Contains(working, oneReplica) {
			sentence += " `berth check backups` prints the steps to restore one replica and then scale out."
		}
	}
	if node := diagnose.ExamineIn(o.view, o.Failure.World, o.Failure.Pod).NewNode(); node != "" && o.Failure.Node.Node == nil {
		sentence = strings.TrimSpace(fmt.Sprintf("That pod would fit %s. %s", node, sentence))
	}
	return sentence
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
