package kubeblocks

import (
	"reflect"
	"slices"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Doubt is why a Restore is not proven never to have started. The zero Doubt is none.
type Doubt struct {
	// Sign says, as a clause, why it may have written to a volume or could not be made again.
	Sign model.Phrase
	// Awaited says, as a clause, what proof is only missing so far.
	Awaited model.Phrase
}

// None reports whether the proof is complete.
func (d Doubt) None() bool { return d.Sign == nil && d.Awaited == nil }

func started(sign model.Phrase) Doubt { return Doubt{Sign: sign} }

// NeverStarted has no doubt only on positive proof that a Restore has touched no volume and that KubeBlocks will make
// another. A missing Job or pod is never proof, since a finished Restore deletes its Jobs.
func (r *RestoredCluster) NeverStarted(v *view.View, run *Run) Doubt {
	component := run.Group.Component
	backup, _ := r.snap.Get(run.Backup).(*store.Backup)
	named, restoring := r.Cluster.Restoring[component.Part()]
	switch {
	case run.Progressed || run.Phase == Completed || run.Phase == Failed:
		return started(wording.RestoreProgressed{Restore: run.Restore})
	case !restoring || named != run.Backup:
		return started(wording.RestoreUnwanted{Restore: run.Restore})
	case backup == nil || backup.Deleting || backup.Phase == "Deleting":
		return started(wording.SourceBackupDeleted{Backup: run.Backup})
	case backup.Phase == Failed && !backup.Continuous:
		return started(wording.SourceBackupFailed{Backup: run.Backup})
	}
	for _, claim := range run.TargetClaims(v) {
		class := store.Get[*store.StorageClass](r.snap, "", claim.Class)
		given := claim.Bound || claim.Volume != "" || claim.SelectedNode != ""
		if given && (class == nil || class.WaitsForPod) {
			return started(wording.ClaimGiven{Claim: claim})
		}
	}
	if doubt := run.JobsNeverRan(); !doubt.None() {
		return doubt
	}
	if run.Phase != Running || run.Deleting || component.Deleting {
		return Doubt{Awaited: wording.UntilRestoreRuns{Restore: run.Restore}}
	}
	return Doubt{}
}

// JobsNeverRan is the part of NeverStarted that rests on the Jobs and their pods.
func (run *Run) JobsNeverRan() Doubt {
	for _, job := range run.Jobs {
		if job.Ended > 0 || job.Finished {
			return started(wording.JobHadPod{Job: job})
		}
	}
	if pod := lists.Find(run.Pods, func(p *store.Pod) bool { return p.Node != "" || p.Finished() }); pod != nil {
		return started(wording.PodHadNode{Pod: pod})
	}
	expected := run.Targets
	if run.Serial {
		expected = lists.First(expected, 1)
	}
	onePodEach := lists.Every(run.Jobs, func(job *store.Job) bool {
		pods := lists.Filter(run.Pods, func(p *store.Pod) bool { return p.Owner.Is(job) })
		return !job.Deleting && len(pods) == 1 && pods[0].Stuck() && pods[0].Nominated == ""
	})
	allFilled := lists.Every(expected, func(claims []string) bool { return run.PodFor(claims) != nil })
	if len(expected) == 0 || len(run.Jobs) != len(expected) || !onePodEach || !allFilled {
		return Doubt{Awaited: wording.UntilJobsTried{Restore: run.Restore}}
	}
	return Doubt{}
}

// TargetClaims returns those of the claims to be filled that exist.
func (run *Run) TargetClaims(v *view.View) []*store.Claim {
	return v.Claims(run.Namespace, slices.Concat(run.Targets...))
}

// NextPolicy returns the policy that KubeBlocks would give the successor of a Restore. Before 1.0.1 that is the
// component's even for a template that has its own, and the present Restore shows which it is.
func (run *Run) NextPolicy() store.Policy {
	g := run.Group
	same := func(a, b store.Policy) bool {
		a, b = g.Lineage.Renamed(a), g.Lineage.Renamed(b)
		return reflect.DeepEqual(a.Affinity, b.Affinity) && reflect.DeepEqual(a.Spread, b.Spread)
	}
	if !same(run.Policy, g.Policy) && same(run.Policy, g.Component.Policy) {
		return g.Component.Policy
	}
	return g.Policy
}
