package restore

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/internal/repair"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// obstacle is the most pressing thing that is seen to be in a restore's way.
type obstacle int

const (
	none obstacle = iota
	annotationMalformed
	restoreFailed
	inheritedRule
	restorePodUnschedulable
	// strayUnschedulable is a restore pod whose Job and Restore are not to be seen, as in a partial dump.
	strayUnschedulable
	strayStalled
	jobStalled
	heldOpen
	backupUnusable
	backupMisfit
	standingStill
	// neverRestored is a database that runs although no Restore was made.
	neverRestored
	// replicasTogether is replicas on one node, which an inherited rule was meant to keep apart.
	replicasTogether
)

type observation struct {
	machine.Scope
	*kubeblocks.RestoredCluster
	// pods are those that progress rests on: the restore pods, or once they are gone the database pods.
	pods     []*store.Pod
	obstacle obstacle
	rewrite  repair.Rewrite
	// sourcesClean is whether the Cluster's policies for the blocked pods name the source nowhere.
	sourcesClean bool
	// staleEdits would rename the inherited rules of a cluster that has pods on nodes.
	staleEdits []model.Edit
	// together are replicas of one component that share a node.
	together []*store.Pod
	// failedClaims are those that a failed Restore was to fill.
	failedClaims []*store.Claim
	// repairing is whether berth has written, and has yet to see the effect.
	repairing bool
}

func opens(snap *store.Snapshot, f store.Fact) []model.ID {
	cluster := ""
	switch f := f.(type) {
	case *store.Cluster:
		if kubeblocks.AsksForRestore(f) || len(store.OfCluster[*store.Restore](snap, f.Namespace, f.Name)) > 0 {
			cluster = f.Name
		}
	case *store.Restore:
		cluster = f.Labels.Get(store.LabelCluster)
	case *store.Pod:
		if f.Stuck() && kubeblocks.IsDatabasePod(f) {
			cluster = f.Cluster()
		}
	}
	if cluster == "" {
		return nil
	}
	return []model.ID{model.IDOf(store.KindCluster, f.Metadata().Namespace, cluster)}
}

func observe(v *view.View) observation {
	r := kubeblocks.GatherRestore(v.Snap, v.ID.Namespace, v.ID.Name)
	if r == nil || v.ID.Part != "" {
		return observation{}
	}
	o := observation{RestoredCluster: r, pods: progressPods(r), repairing: v.History.Repairing}
	o.Scope = machine.Scope{Interest: machine.Followed, LedgerOn: r.Cluster, Entry: store.Entry{Request: r.Cluster.UID}}
	for _, request := range store.OfCluster[*store.Request](v.Snap, v.ID.Namespace, v.ID.Name) {
		if request.Type == "Restore" && !request.Ended() {
			o.Link(store.KindRequest, request.Namespace, request.Name)
		}
	}
	o.Link(store.KindCluster, v.ID.Namespace, v.ID.Name)
	if len(o.pods) > 0 {
		o.Pod = cmp.Or(lists.Find(o.pods, func(p *store.Pod) bool { return p.Node == "" }), o.pods[0])
	}
	if r.Cluster.Deleting {
		return o
	}
	o.rewrite = repair.DraftRewrite(v, r)
	o.sourcesClean = lists.Every(o.rewrite.Blocked, func(b repair.BlockedPod) bool {
		return lists.Every(b.Group.Sources, func(source *store.PlacedPolicy) bool { return len(b.Group.Lineage.Mentions(source.Policy)) == 0 })
	})
	o.staleEdits, o.together = staleEdits(r), replicasOnOneNode(v, r)
	o.failedClaims = claimsOfFailedRuns(v, r)
	o.Wait, o.obstacle = o.awaited(), obstacleOf(v, o)
	return o
}

func progressPods(r *kubeblocks.RestoredCluster) []*store.Pod {
	var pods []*store.Pod
	for _, run := range r.Runs {
		pods = append(pods, lists.Filter(run.Pods, func(p *store.Pod) bool { return p.Phase != corev1.PodFailed })...)
	}
	if len(pods) == 0 {
		return r.Databases
	}
	return pods
}

func obstacleOf(v *view.View, o observation) obstacle {
	switch _, stalled := o.stalledJob(v); {
	case o.Cluster.RestoreUnreadable:
		return annotationMalformed
	case o.failedRun() != nil, o.Cluster.Populates != nil && o.Cluster.Populated == "False":
		return restoreFailed
	case len(o.rewrite.Blocked) > 0:
		return inheritedRule
	case slices.ContainsFunc(o.Runs, func(run *kubeblocks.Run) bool { return stuckPodOf(run) != nil }):
		return restorePodUnschedulable
	case len(o.Runs) == 0 && o.UnderWay() && !o.repairing && slices.ContainsFunc(o.Strays, (*store.Pod).Stuck):
		return strayUnschedulable
	case stalled != nil:
		return jobStalled
	case o.stalledStray(v) != nil:
		return strayStalled
	case o.heldOpenRun(v) != nil:
		return heldOpen
	case runsUnrestored(v, o):
		return neverRestored
	case o.unusableBackup(v).Name != "":
		return backupUnusable
	case o.misfit(v) != nil:
		return backupMisfit
	case o.standsStill(v) && !o.held(v):
		return standingStill
	case len(o.staleEdits) > 0 && len(o.together) > 0 && !o.UnderWay():
		return replicasTogether
	}
	return none
}

func stuckPodOf(run *kubeblocks.Run) *store.Pod {
	if run.Deleting {
		return nil
	}
	return lists.Find(run.Pods, (*store.Pod).Stuck)
}

func (o observation) readyDatabase() *store.Pod {
	return lists.Find(o.Databases, func(p *store.Pod) bool { return p.Ready })
}

func runsUnrestored(v *view.View, o observation) bool {
	ready := o.readyDatabase()
	if len(o.Cluster.Restoring) == 0 || o.Cluster.Phase != kubeblocks.Running || ready == nil {
		return false
	}
	if len(store.OfCluster[*store.Restore](v.Snap, o.Cluster.Namespace, o.Cluster.Name)) > 0 {
		return false
	}
	// A Backup with no volumes is restored into the running database, perhaps much later.
	lineage := o.LineageOf("")
	return lineage != nil && lineage.Backup.HasVolumes || v.Elapsed(ready.Created, model.StallAfter)
}

func staleEdits(r *kubeblocks.RestoredCluster) []model.Edit {
	if !slices.ContainsFunc(r.OwnPods(), view.Bound) {
		return nil
	}
	var edits []model.Edit
	for i := range r.Cluster.Policies {
		placed := &r.Cluster.Policies[i]
		_, more := r.LineageOf(placed.Part).CleanedInPlace(placed)
		edits = append(edits, more...)
	}
	return edits
}
