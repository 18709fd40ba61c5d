package fsm

import (
	"errors"
	"fmt"
	"slices"

	"github.com/berth/berth/store"
)

// startedError is a sign that a Restore may have written to a volume, or could not be made again.
// Any other error of neverStarted is proof that is only missing so far.
type startedError struct{ sign string }

func (e *startedError) Error() string { return e.sign }

func started(sign string, args ...any) error { return &startedError{fmt.Sprintf(sign, args...)} }

// neverStarted returns nil only on positive proof that a Restore has touched no volume and that KubeBlocks will make
// another. A missing Job or pod is never proof, since a finished Restore deletes its Jobs.
// Its errors of missing proof read as what is awaited.
func (r *restore) neverStarted(run *restoreRun) error {
	component := run.group.component
	backup, _ := r.snap.Get(run.Backup).(*store.Backup)
	named, restoring := r.cluster.Restoring[component.Part()]
	switch {
	case run.Progressed || run.Phase == "Completed" || run.Phase == "Failed":
		return started("Restore %s has already run some of its Jobs", run.Name)
	case !restoring || named != run.Backup:
		return started("the Cluster's annotation no longer asks for Restore %s", run.Name)
	case backup == nil || backup.Deleting || backup.Phase == "Failed" || backup.Phase == "Deleting":
		return started("Backup %s is going or gone", run.Backup.Name)
	}
	for _, claim := range r.targetsOf(run) {
		class := store.Get[*store.StorageClass](r.snap, "", claim.Class)
		if (class == nil || class.WaitsForPod) && (claim.Bound || claim.Volume != "" || claim.SelectedNode != "") {
			return started("the claim %s has been given a node or a volume", claim.Name)
		}
	}
	if err := run.jobsNeverRan(); err != nil {
		return err
	}
	if run.Phase != "Running" || run.Deleting || component.Deleting {
		return fmt.Errorf("the Restore %s is Running", run.Name)
	}
	return nil
}

func (run *restoreRun) jobsNeverRan() error {
	for _, job := range run.jobs {
		if job.Ended > 0 || job.Finished {
			return started("Job %s has had a pod before", job.Name)
		}
	}
	if pod := find(run.pods, func(p *store.Pod) bool { return p.Node != "" || p.Finished() }); pod != nil {
		return started("pod %s has been on a node", pod.Name)
	}
	expected := run.Targets
	if run.Serial {
		expected = expected[:min(1, len(expected))]
	}
	onePodEach := every(run.jobs, func(job *store.Job) bool {
		pods := filter(run.pods, func(p *store.Pod) bool { return p.Owner.Is(job) })
		return !job.Deleting && len(pods) == 1 && pods[0].Stuck() && pods[0].Nominated == ""
	})
	if len(expected) == 0 || len(run.jobs) != len(expected) || !onePodEach || !every(expected, func(claims []string) bool { return run.podFor(claims) != nil }) {
		return errors.New("each Job of Restore " + run.Name + " has one pod, which the scheduler has judged")
	}
	return nil
}

// podFor returns the pod that fills a group of claims.
func (run *restoreRun) podFor(claims []string) *store.Pod {
	return currentPod(filter(run.pods, func(p *store.Pod) bool {
		return slices.ContainsFunc(claims, func(claim string) bool { return slices.Contains(p.Claims, claim) })
	}))
}

// targetsOf returns those of the claims to be filled that exist.
func (r *restore) targetsOf(run *restoreRun) []*store.Claim {
	return r.claimsOf(&store.Pod{Meta: store.Meta{Namespace: run.Namespace}, Claims: slices.Concat(run.Targets...)})
}

// deleteRestore returns the action that deletes a Restore if all of the proof is still so when read live.
func (r *restore) deleteRestore(run *restoreRun) *Action {
	action := newAction(DeleteRestore, run.Restore).restsOn(r.cluster, run.group.component, r.snap.Get(run.Backup)).
		restsOn(facts(r.targetsOf(run))...).restsOn(facts(run.jobs)...).restsOn(facts(run.pods)...)
	// The label's value may be the Restore's name cut short, so the lists ask for the label alone and go by owner.
	var reads []Read
	for _, kind := range []store.Kind{store.KindJob, store.KindPod} {
		reads = append(reads, Read{Key: store.Key{Kind: kind, Namespace: run.Namespace}, Labels: store.LabelRestore})
	}
	var absent []store.Key
	for _, name := range slices.Concat(run.Targets...) {
		if key := (store.Key{Kind: store.KindClaim, Namespace: run.Namespace, Name: name}); r.snap.Get(key) == nil {
			absent, reads = append(absent, key), append(reads, Read{Key: key})
		}
	}
	return action.rechecking(func(live *store.Snapshot) error {
		if key := find(absent, func(key store.Key) bool { return live.Get(key) != nil }); key.Name != "" {
			return fmt.Errorf("%s has appeared", key)
		}
		if err := gatherRun(live, run.Restore).jobsNeverRan(); err != nil {
			return fmt.Errorf("the Jobs of Restore %s have changed", run.Name)
		}
		return nil
	}, reads...)
}
